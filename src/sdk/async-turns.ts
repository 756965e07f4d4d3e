import type { CallContext } from './call.js';
import type { DeclaredCap } from './declare.js';
import { RequestMutex } from './remote.js';

/*
 * The batches of an async function that never waits would run interleaved. Each would then take as
 * long as all together, and the host would shrink them to single calls. So they take turns, and one
 * gives its turn up as soon as the event loop goes round without it.
 */

/** A batch that makes fewer calls in two rounds of the event loop is waiting, or gains nothing. */
const MIN_CALLS = 8;

const threads = new WeakMap<DeclaredCap, RequestMutex>();

export function noteAsync(cap: DeclaredCap): void {
  if (!threads.has(cap)) threads.set(cap, new RequestMutex());
}

/** Resolves to a function that ends the turn. Undefined if the batch need not wait for one. */
export function takeTurn(
  cap: DeclaredCap,
  context: CallContext,
  calls: { readonly begun: number; readonly limit: number },
): Promise<() => void> | undefined {
  const { clock } = context.slicer;
  const thread = calls.limit < MIN_CALLS ? undefined : threads.get(cap);
  return thread?.take(context).then((endTurn) => {
    const watch = (before: number): void =>
      clock.soon(() =>
        clock.soon(() => (calls.begun - before < MIN_CALLS ? endTurn() : watch(calls.begun))),
      );
    watch(0);
    return endTurn;
  });
}
