import OpenAI from 'openai';

import { inputSchemaOf } from '../tools/tool.js';
import { type ModelEndpoint, failureAt } from './endpoint.js';
import {
  argumentsOf,
  estimatedTokens,
  type Instructions,
  type Model,
  NO_TEXT,
  type Reply,
  type ReplyOptions,
  type ModelInput,
} from './model.js';

const ENDINGS: Partial<Record<string, Reply['ending']>> = {
  length: 'truncated',
  content_filter: 'refused',
};

/** A conversation over Chat Completions, which local servers speak too. */
export class OpenAiModel implements Model {
  private readonly client: OpenAI;
  private readonly messages: OpenAI.ChatCompletionMessageParam[];

  constructor(
    private readonly endpoint: ModelEndpoint,
    private readonly instructions: Instructions,
  ) {
    const { url, key } = endpoint;
    this.client = new OpenAI({ baseURL: url, apiKey: key?.value ?? 'none', logLevel: 'off' });
    this.messages = [{ role: 'system', content: instructions.system }];
  }

  async reply(turn: ModelInput, options: ReplyOptions): Promise<Reply> {
    const { messages } = this;
    for (const { id, text, isError } of turn.results) {
      // This protocol has no field that marks a failure.
      const content = isError && !/^error\b/i.test(text) ? `error: ${text}` : text;
      messages.push({ role: 'tool', tool_call_id: id, content });
    }
    if (turn.text !== undefined) messages.push({ role: 'user', content: turn.text });

    const { choices, usage } = await this.stream(options);
    if (choices[0] === undefined) throw failureAt(this.endpoint, 'it has no message', true);
    const { message, finish_reason: reason } = choices[0];
    const ending = message.refusal ? 'refused' : (ENDINGS[reason] ?? 'complete');
    const text = message.refusal || (message.content ?? '');
    // Some servers end with `stop` although they have called a tool.
    const calls = (ending === 'complete' ? (message.tool_calls ?? []) : []).flatMap((call) =>
      call.type === 'function'
        ? { id: call.id, name: call.function.name, arguments: call.function.arguments }
        : [],
    );
    const tokens = {
      input: usage?.prompt_tokens || estimatedTokens(messages),
      output: usage?.completion_tokens || estimatedTokens(message),
    };
    const called = calls.map((call): OpenAI.ChatCompletionMessageToolCall => ({
      id: call.id,
      type: 'function',
      // A local server parses the history, and would refuse it for a call that is not JSON.
      function: { name: call.name, arguments: JSON.stringify(argumentsOf(call) ?? {}) },
    }));
    messages.push(
      called.length > 0
        ? { role: 'assistant', content: text, tool_calls: called }
        : { role: 'assistant', content: text || NO_TEXT },
    );
    return { text, calls, ending, tokens };
  }

  private async stream({
    maxTokens,
    signal,
    onText,
  }: ReplyOptions): Promise<OpenAI.ChatCompletion> {
    const tools = this.instructions.tools.map((tool) => ({
      type: 'function' as const,
      function: { name: tool.name, description: tool.description, parameters: inputSchemaOf(tool) },
    }));
    const request = {
      model: this.endpoint.model,
      max_completion_tokens: maxTokens,
      stream_options: { include_usage: true },
      messages: this.messages,
      tools,
    };
    try {
      return await this.client.chat.completions
        .stream(request, { signal })
        .on('content', (text) => onText(text))
        .finalChatCompletion();
    } catch (thrown) {
      signal.throwIfAborted();
      throw failureAt(this.endpoint, thrown, !(thrown instanceof OpenAI.APIConnectionError));
    }
  }
}
