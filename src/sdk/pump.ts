import { deferred, type Pending } from '../async/waiting.js';
import type { ActiveCall } from './call.js';
import { ThreadWait } from './thread-wait.js';

type ResultIterator = Iterator<unknown, unknown> | AsyncIterator<unknown, unknown>;

/** An array is a sequence's items, but for one value it is the value. */
export function iteratorOf(result: unknown, sequence: boolean): ResultIterator | undefined {
  if (typeof result !== 'object' || result === null || result instanceof Uint8Array) return;
  if (Symbol.asyncIterator in result) {
    return (result as AsyncIterable<unknown>)[Symbol.asyncIterator]();
  }
  if (Symbol.iterator in result && (sequence || 'next' in result)) {
    return (result as Iterable<unknown>)[Symbol.iterator]();
  }
}

const CLOSING_MS = 500;

/**
 * Sends an iterator's items. It returns no promise unless it has to wait, so that a batch of short
 * generators runs as one of plain functions does. A feed `ends` at a stop.
 */
export function pump(iterator: ResultIterator, call: ActiveCall, ends: boolean): Pending {
  const since = call.context.slicer.clock.now();
  let wait: Promise<boolean> | undefined;
  try {
    wait = pumpUntilWait(iterator, call, ends, since);
  } catch (thrown) {
    close(iterator, call);
    throw thrown;
  }
  return wait && pumpAfterWaits(wait, iterator, call, ends, since);
}

/** Returns a promise if the iterator may have more. It resolves to true if it had none after all. */
function pumpUntilWait(
  iterator: ResultIterator,
  call: ActiveCall,
  ends: boolean,
  since: number,
): Promise<boolean> | undefined {
  const { slicer, scope } = call.context;
  while (!(ends && isEndedByStop(call))) {
    const next = iterator.next();
    if (next instanceof Promise) return sendLater(ends ? unlessStopped(next, call) : next, call);
    if (next.done === true) return undefined;
    const pause = call.main && call.send(next.value);
    if (pause !== undefined || slicer.isOverdueFor(since)) return rest(pause, call);
    scope.throwIfCancelled();
  }
  close(iterator, call);
}

async function pumpAfterWaits(
  first: Promise<boolean>,
  iterator: ResultIterator,
  call: ActiveCall,
  ends: boolean,
  since: number,
): Promise<void> {
  try {
    let wait: Promise<boolean> | undefined = first;
    while (wait && !(await wait)) wait = pumpUntilWait(iterator, call, ends, since);
  } catch (thrown) {
    close(iterator, call);
    throw thrown;
  }
}

/** `undefined` stands for a stop that came first. */
async function sendLater(
  coming: Promise<IteratorResult<unknown, unknown> | undefined>,
  call: ActiveCall,
): Promise<boolean> {
  const next = await coming;
  if (next === undefined || next.done === true) return next !== undefined;
  const pause = call.main && call.send(next.value);
  if (pause !== undefined || call.context.slicer.overdue) return rest(pause, call);
  call.context.scope.throwIfCancelled();
  return false;
}

async function rest(pause: Pending, call: ActiveCall): Promise<boolean> {
  if (pause !== undefined) await pause;
  await yieldThread(call);
  return false;
}

function isEndedByStop(call: ActiveCall): boolean {
  return call.stopped === true && !call.handlesStop;
}

/** Not awaited: a generator that waits for its next event would hold the stop up for ever. */
function close(iterator: ResultIterator, call: ActiveCall): void {
  const closing: unknown = iterator.return?.();
  if (closing instanceof Promise)
    call.context.awaitAtExit(Promise.race([closing, closingTimeout()]));
}

/** Bounds how long a generator that waits for its next event can delay the exit. */
function closingTimeout(): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, CLOSING_MS).unref());
}

function unlessStopped(
  next: Promise<IteratorResult<unknown, unknown>>,
  call: ActiveCall,
): Promise<IteratorResult<unknown, unknown> | undefined> {
  const first = deferred<IteratorResult<unknown, unknown> | undefined>();
  call.onStop = () => {
    if (isEndedByStop(call)) first.resolve(undefined);
  };
  next.then(
    (result) => first.resolve(result),
    (thrown) => first.reject(thrown),
  );
  return first.promise;
}

async function yieldThread({ context, stopwatch }: ActiveCall): Promise<void> {
  stopwatch?.stop();
  for (let wait = ThreadWait.next(context), pause; (pause = wait.pause());) await pause;
  stopwatch?.start();
  context.scope.throwIfCancelled();
}
