import { UrnError } from '../caps/errors.js';
import { withoutSecrets } from './credentials.js';
import { masked } from './secrets.js';

export const FAILURE_CLASSES = ['input', 'user', 'resource', 'environment', 'internal'] as const;

/** Whose fault a failure is. It decides whether `retry=` applies. */
export type FailureClass = (typeof FAILURE_CLASSES)[number];

/** A text that a user wrote, under the name that messages give it. */
export interface SourceText {
  readonly name: string;
  readonly text: string;
}

/** A stretch of a text, in UTF-16 offsets. */
export interface Span {
  readonly source: SourceText;
  readonly start: number;
  readonly end: number;
}

/** The part of a run's input that a failed item came from. */
export type FailedInput =
  { readonly path: string } | { readonly line: string; readonly index: number };

export interface FailureFacts {
  /** The cause in one CamelCase word. `Usage` means that the command line is wrong. */
  readonly kind: string;
  /** A more exact word, where `kind` is one that upstream's hosts know. */
  readonly finerKind?: string | undefined;
  /** What failed, in one sentence. */
  readonly message: string;
  readonly class?: FailureClass;
  /** The code that travels in ERR and CANCEL frames. */
  readonly code?: string;
  /** Further lines on why, such as the tail of a process's stderr. */
  readonly context?: readonly string[];
  /** What to do about it. */
  readonly hint?: string;
  /** Seconds that must pass before another attempt. */
  readonly retryAfter?: number | undefined;
  readonly at?: Span;
  readonly step?: string;
  /** The index of the map item, from 0. */
  readonly item?: number;
  /** The item's file, or the start of its text. */
  readonly source?: string;
  /** @internal It is for running the item again, and is never shown. */
  readonly input?: FailedInput | undefined;
  /** An earlier step, whose stored result has led to the failed step's input. */
  readonly reused?: { readonly step: string; readonly canRerunFailed: boolean } | undefined;
  /** The failure hit several items at once, and any of them may be at fault. */
  readonly shared?: boolean;
  /** Further errors that the same check found, each with a cause of its own. */
  readonly others?: readonly Failure[];
  readonly cause?: unknown;
}

/** Every expected way to go wrong. Anything else that is thrown is a defect. */
export class Failure extends Error implements FailureFacts {
  override readonly name = 'Failure';
  readonly kind: string;
  readonly finerKind: string | undefined;
  readonly class: FailureClass;
  readonly code: string | undefined;
  readonly context: readonly string[];
  readonly hint: string | undefined;
  readonly retryAfter: number | undefined;
  readonly at: Span | undefined;
  readonly step: string | undefined;
  readonly item: number | undefined;
  readonly source: string | undefined;
  /** @internal */
  readonly input: FailedInput | undefined;
  readonly reused: FailureFacts['reused'];
  readonly shared: boolean;
  readonly others: readonly Failure[];

  constructor(facts: FailureFacts) {
    // A failure with a code arose in a step or in the system, and a cause has its own stack. Ours
    // would say nothing more, and would be half the cost of a tolerated failure.
    const { stackTraceLimit } = Error;
    if (facts.code !== undefined || facts.cause instanceof Error) Error.stackTraceLimit = 0;
    super(masked(facts.message), { cause: facts.cause });
    Error.stackTraceLimit = stackTraceLimit;
    this.kind = facts.kind;
    this.finerKind = facts.finerKind;
    this.class = facts.class ?? 'input';
    this.code = facts.code;
    this.context = Array.from(facts.context ?? [], masked);
    this.hint = facts.hint && masked(facts.hint);
    this.retryAfter = facts.retryAfter;
    this.at = facts.at;
    this.step = facts.step;
    this.item = facts.item;
    this.source = facts.source && masked(facts.source);
    this.input = facts.input;
    this.reused = facts.reused;
    this.shared = facts.shared ?? false;
    this.others = facts.others ?? [];
  }

  get retryable(): boolean {
    return this.class !== 'input' && this.class !== 'user';
  }

  with(changes: Partial<FailureFacts>): Failure {
    return new Failure({ ...this, message: this.message, cause: this.cause, ...changes });
  }
}

export function usage(message: string, hint?: string): Failure {
  // A URL may have been typed in the wrong place. Without one, a `?` is more likely a glob's.
  const shown = message.includes('://') ? withoutSecrets(message) : message;
  return new Failure({ kind: 'Usage', message: shown, hint });
}

/** Turns a malformed URN into a usage error. `origin` names where it was typed, such as a flag. */
export function parsingUrn<T>(parse: () => T, origin?: string): T {
  try {
    return parse();
  } catch (thrown) {
    if (!(thrown instanceof UrnError)) throw thrown;
    throw usage(origin ? `${origin}: ${thrown.message}` : thrown.message);
  }
}

const EXHAUSTED = new Set(['ENOSPC', 'EDQUOT', 'EFBIG', 'EMFILE', 'ENFILE', 'ENOMEM']);

/** The system has run out of something, which is no item's fault. */
export function isExhaustion({ class: blame, code = '' }: Failure): boolean {
  return blame === 'resource' && EXHAUSTED.has(code);
}

/** Converts whatever was thrown. `doing` leads a system error's message: "cannot read a.txt". */
export function toFailure(thrown: unknown, doing?: string): Failure {
  if (thrown instanceof Failure) return thrown;
  const reason = thrown instanceof Error ? thrown.message : String(thrown);
  const message = doing === undefined ? reason : `${doing}: ${reason}`;
  const { code, syscall } = (thrown ?? {}) as NodeJS.ErrnoException;
  if (syscall === undefined || code === undefined) {
    return new Failure({ kind: 'HostError', class: 'internal', message, cause: thrown });
  }
  const blame = EXHAUSTED.has(code) ? 'resource' : 'environment';
  return new Failure({ kind: 'IoError', class: blame, code, message, cause: thrown });
}
