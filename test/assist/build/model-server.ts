import type { IncomingHttpHeaders, ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import type { TestContext } from 'node:test';

import { listen } from '../../support/http.js';

export const PROVIDERS = ['anthropic', 'openai'] as const;
export type Provider = (typeof PROVIDERS)[number];

/** One answer of the server. Arguments that are a string are sent as they are. */
export interface Scripted {
  readonly text?: string;
  readonly calls?: readonly (readonly [name: string, input: object | string])[];
  readonly end?: 'truncated' | 'refused' | 'overflowed' | 'paused' | 'error' | 'dropped' | 'hangs';
  readonly status?: number;
  readonly hasNoUsage?: boolean;
  /** Runs after the text has been sent, and holds back the rest. */
  readonly midway?: () => unknown;
}

export const THINKING = { type: 'thinking', thinking: 'Hm.', signature: 'c2lnbmVk' };

/** A server on loopback that streams a script in the events that each SDK reads. */
export async function modelServer(t: TestContext, provider: Provider, script: readonly Scripted[]) {
  const requests: { path?: string; headers: IncomingHttpHeaders; body }[] = [];
  const { host } = await listen(t, async (request, response) => {
    const { url: path, headers } = request;
    const reply = script[requests.length] ?? { status: 400, text: 'the script has ended' };
    requests.push({ path, headers, body: await json(request) });
    if (reply.status) {
      response.writeHead(reply.status, { 'content-type': 'application/json', 'retry-after-ms': 1 });
      return response.end(JSON.stringify(errorOf(reply.text)));
    }
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    await (provider === 'openai' ? chunks : events)(reply, response, `call_${requests.length}`);
  });
  const baseUrl = `http://${host}${provider === 'openai' ? '/v1' : ''}`;
  const flags = ['--provider', provider, '--base-url', baseUrl, '--model', 'toy'];
  /** The last message of a request, as JSON. */
  const told = (at: number) => JSON.stringify(requests.at(at)!.body.messages.at(-1));
  return { requests, baseUrl, flags, told };
}

const errorOf = (message?: string) => ({ type: 'error', error: { type: 'api_error', message } });
const piecesOf = (value: object | string = '') =>
  (typeof value === 'string' ? value : JSON.stringify(value)).match(/.{1,7}/gsu) ?? [];

/** Ends the stream before its time, if the script says so. */
async function breaksOff({ end, midway }: Scripted, response: ServerResponse) {
  await midway?.();
  if (end === 'error')
    response.end(`event: error\ndata: ${JSON.stringify(errorOf('Overloaded'))}\n\n`);
  if (end === 'dropped') response.end();
  return end === 'error' || end === 'dropped' || end === 'hangs';
}

async function events(reply: Scripted, response: ServerResponse, id: string) {
  const { text, calls = [], end } = reply;
  const send = (type: string, rest: object = {}) =>
    response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...rest })}\n\n`);
  let index = 0;
  const block = (start: object, deltas: object[]) => {
    send('content_block_start', { index, content_block: start });
    for (const delta of deltas) send('content_block_delta', { index, delta });
    send('content_block_stop', { index: index++ });
  };
  const usage = { input_tokens: 60, cache_read_input_tokens: 40, output_tokens: 0 };
  const message = { id, type: 'message', role: 'assistant', model: 'toy', content: [] };
  send('message_start', {
    message: { ...message, usage: reply.hasNoUsage ? { input_tokens: 0 } : usage },
  });
  send('ping');
  block({ type: 'thinking', thinking: '', signature: '' }, [
    { type: 'thinking_delta', thinking: THINKING.thinking },
    { type: 'signature_delta', signature: THINKING.signature },
  ]);
  if (text && end !== 'refused') {
    const deltas = piecesOf(text).map((piece) => ({ type: 'text_delta', text: piece }));
    block({ type: 'text', text: '' }, deltas);
  }
  if (await breaksOff(reply, response)) return;
  for (const [at, [name, input]] of calls.entries()) {
    const deltas = piecesOf(input).map((part) => ({
      type: 'input_json_delta',
      partial_json: part,
    }));
    block({ type: 'tool_use', id: `${id}_${at}`, name, input: {} }, deltas);
  }
  const reasons = {
    truncated: 'max_tokens',
    refused: 'refusal',
    overflowed: 'model_context_window_exceeded',
    paused: 'pause_turn',
  };
  const delta = {
    stop_reason: reasons[end] ?? (calls.length > 0 ? 'tool_use' : 'end_turn'),
    stop_details: end === 'refused' ? { type: 'refusal', explanation: text } : null,
  };
  send('message_delta', { delta, usage: { output_tokens: reply.hasNoUsage ? 0 : 10 } });
  send('message_stop');
  response.end();
}

async function chunks(reply: Scripted, response: ServerResponse, id: string) {
  const { text, calls = [], end } = reply;
  const chunk = (rest: object) =>
    response.write(`data: ${JSON.stringify({ id, object: 'chat.completion.chunk', ...rest })}\n\n`);
  const send = (delta: object, reason: string | null = null) =>
    chunk({ choices: [{ index: 0, delta, finish_reason: reason }] });
  send({ role: 'assistant', content: null });
  for (const piece of piecesOf(text)) send({ [end === 'refused' ? 'refusal' : 'content']: piece });
  if (await breaksOff(reply, response)) return;
  for (const [index, [name, input]] of calls.entries()) {
    const start = { index, id: `${id}_${index}`, type: 'function' };
    send({ tool_calls: [{ ...start, function: { name, arguments: '' } }] });
    for (const piece of piecesOf(input))
      send({ tool_calls: [{ index, function: { arguments: piece } }] });
  }
  const reasons = { truncated: 'length', refused: text ? 'stop' : 'content_filter' };
  send({}, reasons[end] ?? (calls.length > 0 ? 'tool_calls' : 'stop'));
  if (!reply.hasNoUsage)
    chunk({ choices: [], usage: { prompt_tokens: 100, completion_tokens: 10 } });
  response.end('data: [DONE]\n\n');
}

/** The replies of a model that writes `shout.machine`, tries it and saves its test. */
export function writes(machine: string, files: Record<string, string> = {}): Scripted[] {
  const written = Object.entries({ ...files, 'shout.machine': machine });
  const calls = [
    ...written.map(([path, text]) => ['write_file', { path, text }] as const),
    ['try_sample', { machine: 'shout.machine', sample: 'samples/words.txt' }],
    ['save_test', { name: 'shout' }],
  ] as const;
  return [{ text: 'One step will do.', calls }, { text: 'It shouts.' }];
}
