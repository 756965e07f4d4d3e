import type { Flow } from '../stream/flow.js';
import { deferred, ignore } from '../stream/waiting.js';
import type { ActiveCall } from './call.js';
import type { DeclaredCap, DeclaredInput } from './declare.js';
import { defect, failureOf } from './errors.js';
import { DECODERS } from './forms.js';
import { batchesOf, iterate, readValue, StreamDecoder } from './input.js';
import type { Args, Consumer } from './spec.js';

/** Runs a cap's function over its input, to the end of its outputs. Throws a Failure. */
export async function perform(
  cap: DeclaredCap,
  flow: Flow | undefined,
  args: Args,
  call: ActiveCall,
): Promise<void> {
  const { handler, input } = cap;
  try {
    if ('start' in handler) {
      await consume(handler.start(args, call), flow, input, call);
    } else {
      const value = flow && input && (await inputValue(flow, input, call));
      await turn(call);
      await deliver(await handler.run(value, args, call), call, input === undefined);
    }
    for (const outbox of call.outboxes) await outbox.finish();
  } catch (thrown) {
    // What a stream gave before it failed is not lost.
    for (const outbox of call.outboxes) if (outbox.output.streaming) await outbox.flushed();
    throw failureOf(thrown);
  } finally {
    flow?.close();
    call.cleanUp();
  }
}

function inputValue(flow: Flow, input: DeclaredInput, call: ActiveCall): unknown {
  return input.streaming
    ? iterate(flow, input)
    : readValue(flow, DECODERS[input.form], call.setting);
}

async function turn({ setting: { pacer, scope } }: ActiveCall): Promise<void> {
  while (pacer.overdue) await pacer.rest();
  scope.throwIfCancelled();
}

async function consume(
  consumer: Consumer<unknown>,
  flow: Flow | undefined,
  input: DeclaredInput | undefined,
  call: ActiveCall,
): Promise<void> {
  if (flow && input && call.wantsInput) {
    const decoder = new StreamDecoder(input);
    for await (const items of batchesOf(flow)) {
      for (const item of items) {
        const pending = consumer.item(decoder.decode(item));
        if (pending instanceof Promise) await pending;
        if (!call.wantsInput) break;
      }
      if (!call.wantsInput) break;
      for (const outbox of call.outboxes) await outbox.room();
      await turn(call);
    }
    if (call.wantsInput) decoder.end();
  }
  await consumer.end?.();
}

async function deliver(result: unknown, call: ActiveCall, isSource: boolean): Promise<void> {
  const { main } = call;
  if (result === undefined) {
    if (main === undefined || main.used || main.output.optional) return;
    throw defect('the function returned nothing', 'is a `return` missing?');
  }
  const iterator = iteratorOf(result, main?.output.sequence ?? false);
  if (iterator === undefined) {
    if (main?.output.sequence) throw defect('the function must give an iterable for a sequence');
    return main && call.emit(result);
  }
  if (Array.isArray(result)) main?.begin();
  await pump(iterator, call, isSource);
}

type AnyIterator = Iterator<unknown, unknown> | AsyncIterator<unknown, unknown>;

/** An array is a sequence's items, but for one value it is the value. */
function iteratorOf(result: unknown, sequence: boolean): AnyIterator | undefined {
  if (typeof result !== 'object' || result === null || result instanceof Uint8Array) return;
  if (Symbol.asyncIterator in result) {
    return (result as AsyncIterable<unknown>)[Symbol.asyncIterator]();
  }
  if (Symbol.iterator in result && (sequence || 'next' in result)) {
    return (result as Iterable<unknown>)[Symbol.iterator]();
  }
}

const ENDED = { done: true, value: undefined } as const;

async function pump(iterator: AnyIterator, call: ActiveCall, isSource: boolean): Promise<void> {
  const { pacer } = call.setting;
  const ends = isSource && call.main?.output.streaming === true;
  const stopped = (): boolean => ends && call.stopped && !call.heedsStop;
  try {
    while (!stopped()) {
      let next = iterator.next();
      if (next instanceof Promise) next = await (ends ? unlessStopped(next, call, stopped) : next);
      if (next.done === true) return;
      const pause = call.main && call.emit(next.value);
      if (pause !== undefined) await pause;
      if (pause !== undefined || pacer.overdue) await turn(call);
      else call.setting.scope.throwIfCancelled();
    }
  } finally {
    // Not awaited: a generator that waits for its next event would hold the stop up for ever.
    Promise.resolve(iterator.return?.()).catch(ignore);
  }
}

function unlessStopped(
  next: Promise<IteratorResult<unknown, unknown>>,
  call: ActiveCall,
  stopped: () => boolean,
): Promise<IteratorResult<unknown, unknown>> {
  const first = deferred<IteratorResult<unknown, unknown>>();
  call.onStop = () => {
    if (stopped()) first.resolve(ENDED);
  };
  next.then(
    (result) => first.resolve(result),
    (thrown) => first.reject(thrown),
  );
  return first.promise;
}
