import type { Pending } from '../async/waiting.js';
import { isInMemory } from '../values/column.js';
import { ItemBatch } from '../values/item-batch.js';
import type { ItemStream } from '../values/item-stream.js';
import { Item, itemOf, type Meta, type TextOrItem } from '../values/item.js';
import { sourceRestorer } from '../values/source-marks.js';
import { changed, Sequence, streamOf } from '../values/value.js';
import { ActiveCall, type CallContext } from './call.js';
import type { DeclaredCap, DeclaredInput, DeclaredOutput } from './declare.js';
import type { BegunCall } from './direct-calls.js';
import { defect, failureOfCall } from './errors.js';
import type { Decode } from './forms.js';
import { batchesOf, iterate, readValue, StreamDecoder } from './input.js';
import { type CallValue, wholeOf } from './output-buffer.js';
import { OutputSender, type Sink } from './output-sender.js';
import type { Args, BatchConsumer, Consumer, ConsumerCap } from './spec.js';
import { iteratorOf, pump } from './pump.js';
import { ThreadWait } from './thread-wait.js';

/** One call whose outputs are sent as they are emitted. */
export class StreamingCall extends ActiveCall {
  private readonly senders: readonly OutputSender[];

  constructor(
    private readonly cap: DeclaredCap,
    private readonly stream: ItemStream | undefined,
    context: CallContext,
    open: (output: DeclaredOutput, meta?: Meta) => Sink,
    stage = 0,
  ) {
    const senders = cap.outputs.map((output) => new OutputSender(output, open, context));
    super(context, senders, stream, stage);
    this.senders = senders;
  }

  /** Runs the function to the end of its outputs. Throws a Failure. The caller cleans up. */
  async perform(args: Args): Promise<void> {
    try {
      try {
        const { cap, stream } = this;
        await start(
          cap,
          stream && cap.passesSources ? changed(stream, sourceRestorer) : stream,
          args,
          this,
        );
      } catch (thrown) {
        if (!this.isStop(thrown)) throw thrown;
      }
      for (const sender of this.senders) await sender.finish();
    } catch (thrown) {
      // What a stream gave before it failed is not lost.
      for (const sender of this.senders) if (sender.output.streaming) await sender.flushed();
      throw failureOfCall(thrown, this.cap.input?.form);
    } finally {
      this.stream?.close();
    }
  }
}

/*
 * The code below runs once for each item of a map. Closures are kept in separate functions, since
 * V8 allocates a function's captured variables even on paths that create no closure.
 */

/** Runs the function on a whole value, and takes ownership of that. */
export function invoke(cap: DeclaredCap, input: CallValue, args: Args, call: ActiveCall): Pending {
  let pending: Pending;
  try {
    const isAtHand = !(input instanceof Sequence || input instanceof Item) || isInMemory(input);
    pending = isAtHand ? startOn(cap, input, args, call) : start(cap, streamOf(input), args, call);
  } finally {
    if (pending === undefined) call.cleanUp();
  }
  return pending && cleanUpAfter(pending, input, call);
}

/** Does what is left of a call once its function has returned or thrown. */
export function conclude({ call, outcome }: BegunCall): Pending {
  let pending: Pending;
  try {
    pending = deliver(outcome(), call, false);
  } finally {
    if (pending === undefined) call.cleanUp();
  }
  return pending && cleanUpAfter(pending, '', call);
}

function cleanUpAfter(work: Promise<void>, input: CallValue, call: ActiveCall): Promise<void> {
  return work.finally(() => {
    if (input instanceof Sequence || input instanceof Item) input.release();
    call.cleanUp();
  });
}

function start(
  { handler, input }: DeclaredCap,
  stream: ItemStream | undefined,
  args: Args,
  call: ActiveCall,
): Promise<void> {
  return 'start' in handler
    ? consume(consumerOf(handler, args, call), stream, input, call)
    : readAndRun(handler, stream, input, args, call);
}

/** For a value in memory. It waits only if the function does. */
function startOn(cap: DeclaredCap, value: CallValue, args: Args, call: ActiveCall): Pending {
  const { handler } = cap;
  const { decode, streaming } = cap.input!;
  const items = value instanceof Sequence ? value.store.items! : value;
  if ('start' in handler) {
    const consumer = consumerOf(handler, args, call);
    const all = isList(items) ? items : [items];
    const fed = takesBatches(consumer)
      ? feedAll(consumer, ItemBatch.of(all.map(itemOf)), call)
      : feed(consumer, all, decode, call);
    return fed ? fed.then(end.bind(undefined, consumer, call)) : end(consumer, call);
  }
  if (streaming) return start(cap, streamOf(wholeOf(value)), args, call);
  const decoded = isList(items) ? items.map(decode) : decode(items);
  return deliver(handler.run(decoded, args, call), call, false);
}

const isList: (value: unknown) => value is readonly TextOrItem[] = Array.isArray;

type AnyConsumer = Consumer<unknown> | BatchConsumer;

/** A consumer of single items may well keep them in a property named `items`. */
function takesBatches(consumer: AnyConsumer): consumer is BatchConsumer {
  return !('item' in consumer) && 'items' in consumer;
}

function consumerOf(
  handler: ConsumerCap<unknown, Args>,
  args: Args,
  call: ActiveCall,
): AnyConsumer {
  if (!call.context.timesItself) call.context.announceStart?.();
  return handler.start(args, call);
}

/** It waits only if the consumer does. */
function feed(
  consumer: Consumer<unknown>,
  items: readonly TextOrItem[],
  decode: Decode,
  call: ActiveCall,
  from = 0,
): Pending {
  for (let at = from; at < items.length && !call.hasEnough; at++) {
    const fed = consumer.item(decode(items[at]!));
    if (fed instanceof Promise)
      return fed.then(feed.bind(undefined, consumer, items, decode, call, at + 1));
  }
}

function feedAll(consumer: BatchConsumer, items: ItemBatch, call: ActiveCall): Pending {
  const fed = !call.hasEnough && items.length > 0 ? consumer.items(items) : undefined;
  return fed instanceof Promise ? fed : undefined;
}

function end(consumer: AnyConsumer, call: ActiveCall): Pending {
  const returned = consumer.end?.();
  return returned instanceof Promise
    ? returned.then(refuseReturnedValue.bind(undefined, call))
    : refuseReturnedValue(call, returned);
}

/** Refuses a value that `end` returns without having emitted one: it was meant as the result. */
function refuseReturnedValue({ main }: ActiveCall, returned: unknown): undefined {
  const isValue = returned !== undefined && returned !== null && returned !== false;
  if (!isValue || main?.used !== false || main.output.sequence) return;
  // `count && emit(count)` gives an optional output nothing.
  if (main.output.optional && !returned) return;
  throw defect('`end` returned a value, which is not a result', 'pass it to `emit`');
}

async function readAndRun(
  handler: Extract<DeclaredCap['handler'], { run: unknown }>,
  stream: ItemStream | undefined,
  input: DeclaredInput | undefined,
  args: Args,
  call: ActiveCall,
): Promise<void> {
  const { context } = call;
  let decoded: unknown;
  if (stream && input) {
    decoded = input.streaming
      ? iterate(stream, input, call)
      : await readValue(stream, input.decode, context);
  }
  for (let wait = ThreadWait.onInput(context), pause; (pause = wait.pause());) await pause;
  context.scope.throwIfCancelled();
  call.stopwatch?.start();
  const pending = deliver(handler.run(decoded, args, call), call, !input);
  // An `await` would let other calls' work into the time of a function that has already returned.
  if (pending) await pending;
  call.stopwatch?.stop();
}

async function consume(
  consumer: AnyConsumer,
  stream: ItemStream | undefined,
  input: DeclaredInput | undefined,
  call: ActiveCall,
): Promise<void> {
  if (stream && input && !call.hasEnough) {
    const decoder = new StreamDecoder(input);
    const { context } = call;
    for await (const items of batchesOf(stream)) {
      for (let wait = ThreadWait.onInput(context), pause; (pause = wait.pause());) await pause;
      context.scope.throwIfCancelled();
      call.stopwatch?.start();
      call.itemSource = items.length > 0 ? items.sourceAt(0) : undefined;
      const pending = takesBatches(consumer)
        ? feedAll(consumer, items, call)
        : feed(consumer, decoder.partsOf(items), decoder.decode, call);
      if (pending) await pending;
      call.stopwatch?.stop();
      if (call.hasEnough) break;
      for (const target of call.targets) await target.room();
    }
    context.scope.throwIfCancelled();
    call.itemSource = undefined;
    if (!call.hasEnough) decoder.end();
  }
  call.stopwatch?.start();
  const ended = end(consumer, call);
  if (ended) await ended;
  call.stopwatch?.stop();
}

function deliver(result: unknown, call: ActiveCall, isSource: boolean): Pending {
  if (typeof (result as PromiseLike<unknown> | undefined)?.then === 'function') {
    return deliverLater(result, call, isSource);
  }
  const { main } = call;
  if (result === undefined) {
    if (main === undefined || main.used || main.output.optional) return;
    throw defect('the function returned nothing', 'is a `return` missing?');
  }
  const iterator = iteratorOf(result, main?.output.sequence ?? false);
  if (iterator === undefined) {
    if (main?.output.sequence) throw defect('the function must give an iterable for a sequence');
    return main && call.send(result);
  }
  if (Array.isArray(result)) main?.begin();
  return pump(iterator, call, isSource && main?.output.streaming === true);
}

async function deliverLater(result: unknown, call: ActiveCall, isSource: boolean): Promise<void> {
  await deliver(await result, call, isSource);
}
