import type { Tool, ToolResult } from '../tools/tool.js';

export interface ToolCall {
  readonly id: string;
  readonly name: string;
  /** As the model wrote them, which need not be JSON. */
  readonly arguments: string;
}

/** A reply is `truncated` at its own limit of tokens, and `overflowed` at that of the context. */
export const REPLY_ENDINGS = ['complete', 'paused', 'truncated', 'overflowed', 'refused'] as const;

export interface Reply {
  readonly text: string;
  /** Empty unless the reply is complete, since half a call must never run. */
  readonly calls: readonly ToolCall[];
  readonly ending: (typeof REPLY_ENDINGS)[number];
  /** Cached tokens count as input. */
  readonly tokens: Tokens;
}

export interface Tokens {
  readonly input: number;
  readonly output: number;
}

/** What a model is told next: a result for each of its last calls, and then any text. */
export interface ModelInput {
  readonly results: readonly (ToolResult & { readonly id: string })[];
  readonly text?: string | undefined;
}

export interface ReplyOptions {
  readonly maxTokens: number;
  readonly signal: AbortSignal;
  readonly onText: (text: string) => void;
}

/** One conversation. It keeps the history itself, as each provider wants its own form back. */
export interface Model {
  reply(turn: ModelInput, options: ReplyOptions): Promise<Reply>;
}

/** What stays the same throughout a conversation. */
export interface Instructions {
  readonly system: string;
  readonly tools: readonly Tool[];
}

/** Stands in the history for a reply with no text, since providers refuse an empty message. */
export const NO_TEXT = '(no reply)';

/** Undefined if they are not a JSON object. Some servers send no text for no arguments. */
export function argumentsOf(call: Pick<ToolCall, 'arguments'>): object | undefined {
  try {
    const value: unknown = JSON.parse(call.arguments.trim() || '{}');
    return typeof value === 'object' && value && !Array.isArray(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** For a server that reports no usage, so that the bound on tokens still holds. */
export function estimatedTokens(value: unknown): number {
  return Math.ceil(JSON.stringify(value).length / 4);
}
