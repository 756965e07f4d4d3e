import { relative } from 'node:path';
import { fileURLToPath } from 'node:url';

import {
  Failure,
  FAILURE_CLASSES,
  type FailureClass,
  isExhaustion,
  toFailure,
} from '../events/failure.js';
import type { Form } from './spec.js';

export interface CapErrorOptions {
  /** The default is `input`, which is never retried; with `retryAfter`, it is `environment`. */
  readonly class?: FailureClass;
  /** The default is `INVALID_INPUT` for the class `input`, and `HANDLER_ERROR` for any other. */
  readonly code?: string;
  /** Further lines on why. */
  readonly context?: readonly string[];
  readonly hint?: string;
  /** Seconds for which a step with `retry=` starts no attempt, on any item. */
  readonly retryAfter?: number | undefined;
}

/** A failure that a cap throws on purpose. Any error with a `class` property counts as one. */
export class CapError extends Failure {
  constructor(message: string, options: CapErrorOptions = {}) {
    const retryAfter = secondsIn(options.retryAfter);
    const blame = options.class ?? (retryAfter === undefined ? 'input' : 'environment');
    const code = options.code ?? (blame === 'input' ? 'INVALID_INPUT' : 'HANDLER_ERROR');
    super({
      kind: 'CartridgeExecutionFailed',
      message,
      ...options,
      class: blame,
      code,
      retryAfter,
    });
  }
}

/** Plain JavaScript may pass the text of a header, or its absence as null. */
function secondsIn(value: unknown): number | undefined {
  const seconds = typeof value === 'string' ? Number(value) : value;
  return typeof seconds === 'number' && seconds >= 0 ? seconds : undefined;
}

export function invalidArgument(message: string): CapError {
  return new CapError(message, { code: 'INVALID_ARGUMENT' });
}

export function defect(message: string, hint?: string): CapError {
  return new CapError(message, { class: 'internal', code: 'HANDLER_ERROR', hint });
}

/** Turns whatever a function threw into a failure that points at the user's own line. */
export function failureOf(thrown: unknown): Failure {
  if (thrown instanceof Failure) return thrown;
  const facts = (thrown ?? {}) as Record<string, unknown>;
  const { class: claimed, code, context, hint, retryAfter } = facts;
  const blame = FAILURE_CLASSES.find((known) => known === claimed);
  const failure = toFailure(thrown);
  const named = thrown instanceof Error && blame === undefined && thrown.name !== 'Error';
  const place = thrown instanceof Error && blame === undefined ? usersLine(thrown) : undefined;
  const keepsCode = blame !== undefined || isExhaustion(failure);
  return failure.with({
    message: named ? `${thrown.name}: ${failure.message}` : failure.message,
    class: blame ?? failure.class,
    code: keepsCode && typeof code === 'string' ? code : 'HANDLER_ERROR',
    context: place ? [`thrown from ${place}`] : Array.isArray(context) ? context.map(String) : [],
    hint: typeof hint === 'string' ? hint : undefined,
    retryAfter: blame && secondsIn(retryAfter),
  });
}

/** As `failureOf`, with a hint for a function that treats its text input as a record. */
export function failureOfCall(thrown: unknown, form: Form | undefined): Failure {
  const failure = failureOf(thrown);
  const readsUndefined = thrown instanceof TypeError && thrown.message.includes('of undefined');
  if (form !== 'text' || !readsUndefined) return failure;
  const hint = "its input is a string; to get JSON parsed, export `{ in: 'json', run }`";
  return failure.with({ hint });
}

/** The innermost frame that is in neither Node, a dependency nor this runtime. */
export function usersLine({ stack = '' }: Error): string | undefined {
  const frames = /^\s+at (?:.*? \()?(?:async )?((?:file:\/\/)?\/.+):(\d+:\d+)\)?$/gm;
  for (const [, location = '', position] of stack.matchAll(frames)) {
    const path = location.startsWith('file:') ? fileURLToPath(location) : location;
    if (path.startsWith(`${import.meta.dirname}/`) || path.includes('/node_modules/')) continue;
    const near = relative(process.cwd(), path);
    return `${near.startsWith('..') ? path : near}:${position}`;
  }
  return undefined;
}
