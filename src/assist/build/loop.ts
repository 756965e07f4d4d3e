import { Failure } from '../../events/failure.js';
import {
  argumentsOf,
  type Model,
  type Reply,
  type ToolCall,
  type ModelInput,
} from '../models/model.js';
import { concealed } from '../secrets.js';
import type { Tool, ToolResult } from '../tools/tool.js';
import type { Proof } from '../workspace.js';
import type { Bounds } from './bounds.js';
import type { BuildEvent } from './events.js';
import type { Review } from './review.js';

/** How often in a row a model may be cut off, or stop with no passing test, and be asked again. */
const MAX_REMINDERS = 2;
/** From this many rounds before the bound, the model is told how many are left. */
const LAST_ROUNDS = 3;

export interface Conversation {
  readonly model: Model;
  readonly tools: readonly Tool[];
  readonly review: Review;
  readonly bounds: Bounds;
  readonly emit: (event: BuildEvent) => void;
}

/** Has the model work on a request, until it stops calling tools and a test of its work passes. */
export async function work(
  conversation: Conversation,
  request: string,
): Promise<Proof & { isProven: true }> {
  const { model, review, bounds, emit } = conversation;
  const { signal } = bounds;
  const onText = (text: string): void => emit({ type: 'text', text });
  let turn: ModelInput = { results: [], text: request };
  let reminders = 0;
  for (let round = 1; ; round++) {
    const reply = await model.reply(turn, { maxTokens: bounds.allowance(round), signal, onText });
    bounds.spend(reply.tokens);
    emit({ type: 'reply', reply });
    refuseDeadEnd(reply);
    if (reply.calls.length > 0 || reply.ending === 'paused') {
      const results = [];
      for (const call of reply.calls)
        results.push({ id: call.id, ...(await answer(call, conversation)) });
      const left = bounds.maxRounds - round;
      const isLate = left <= LAST_ROUNDS && results.length > 0;
      turn = { results, text: isLate ? `Replies left, with your last word: ${left}.` : undefined };
      reminders = 0;
      continue;
    }
    const proof = reply.ending === 'truncated' ? undefined : await review.proof(signal);
    signal.throwIfAborted();
    if (proof?.isProven) return proof;
    const { problem, reminder, hint } = proof ? unproven(proof) : CUT_OFF;
    // A reply that the last of the tokens has cut short is that bound's doing.
    if (!proof) bounds.allowance(round);
    if (++reminders > MAX_REMINDERS) throw modelFailure(problem, hint);
    emit({ type: 'notice', message: problem });
    turn = { results: [], text: reminder };
  }
}

const CUT_OFF = {
  problem: "the model's reply was cut off at its limit of tokens",
  reminder:
    'Your reply was cut off, and none of its calls ran. Say less, and write one short file at a time.',
  hint: 'ask for less at once; a local server may need a larger context',
};

function unproven({ problem, reason }: Proof & { isProven: false }): typeof CUT_OFF {
  return {
    problem: `the model stopped without a passing test: ${problem}`,
    reminder: `You have not finished. ${concealed(reason)}\nNobody can answer a question now: assume what is likeliest, try the machine, and call save_test.`,
    hint: 'describe the job more exactly, give a sample, or try another --model',
  };
}

function refuseDeadEnd({ ending, text }: Reply): void {
  if (ending === 'refused') {
    const why = text.trim() && `: ${text.trim().replace(/\s+/g, ' ').slice(0, 500)}`;
    throw modelFailure(`the model refused${why}`, 'reword the description, or try another --model');
  }
  if (ending === 'overflowed')
    throw modelFailure("the model's context is full", 'ask for less, or try another --model');
}

async function answer(call: ToolCall, { tools, bounds, emit }: Conversation): Promise<ToolResult> {
  bounds.signal.throwIfAborted();
  emit({ type: 'call', call });
  const tool = tools.find(({ name }) => name === call.name);
  const input = argumentsOf(call);
  const mistake = tool
    ? `error: the arguments of ${call.name} are not a JSON object, so it did not run`
    : `error: there is no tool ${call.name}; there are ${tools.map(({ name }) => name).join(', ')}`;
  const { text, isError } =
    tool && input ? await tool.call(input, bounds.signal) : { text: mistake, isError: true };
  bounds.signal.throwIfAborted();
  const result = { text: concealed(text), isError };
  emit({ type: 'result', call, result });
  return result;
}

function modelFailure(message: string, hint: string): Failure {
  return new Failure({ kind: 'ModelError', class: 'environment', message, hint });
}
