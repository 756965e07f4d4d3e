import { SKIP } from '../types.js';
import type { Actor } from './actor.js';

export const ENDED = Symbol('ended');

export type Yielded = IteratorResult<unknown, unknown>;
export type AnyIterator = Iterator<unknown> | AsyncIterator<unknown>;

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof value === 'object' && typeof (value as PromiseLike<unknown>)?.then === 'function';
}

export function isGenerator(value: unknown): value is AnyIterator {
  if (typeof value !== 'object' || value === null) return false;
  const tag = (value as { [Symbol.toStringTag]?: unknown })[Symbol.toStringTag];
  return tag === 'Generator' || tag === 'AsyncGenerator';
}

/** The hot loop of a source with no `ctx`: it sends as one array all that there is room for. */
export function drawn(
  iterator: AnyIterator,
  actor: Actor,
): PromiseLike<unknown> | typeof ENDED | undefined {
  const items: unknown[] = [];
  const count = Math.min(actor.left, actor.outbox.space);
  let outcome: ReturnType<typeof drawn>;
  let asked = 0;
  for (; asked < count; asked++) {
    const step = iterator.next() as Yielded & Partial<PromiseLike<unknown>>;
    if (step.done || step.then) {
      outcome = step.done ? ENDED : (step as PromiseLike<unknown>);
      break;
    }
    if (step.value !== SKIP) items.push(step.value);
  }
  actor.left -= asked;
  actor.outbox.sendEach(items);
  return outcome;
}
