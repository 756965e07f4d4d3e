import { Item } from '../values/item.js';
import type { BatchReporter, BoundBatch } from './batch-reporter.js';
import type { BatchInput } from './batch-values.js';
import { ActiveCall, type TargetsOnDemand } from './call.js';
import type { DeclaredCap } from './declare.js';
import { type Decode, encode, isTextual } from './forms.js';
import { remoteOf } from './remote.js';
import type { Args, Form, RunCap } from './spec.js';

interface DirectStage {
  readonly handler: Pick<RunCap<unknown, Args>, 'run'>;
  readonly decode: Decode;
  readonly args: () => Args;
  readonly form: Form;
  readonly optional: boolean;
  readonly sequence: boolean;
  readonly tally: Tally;
}

export type Tally = [busyMs: number, itemsOut: number, bytesOut: number];

/** A call that the caller must see to its end, from this stage on. */
type UnfinishedCall = { readonly stage: number } & ({ readonly input: string } | BegunCall);

/** The stage's function has been called. */
export interface BegunCall {
  readonly call: ActiveCall;
  /** When the stage began, if it is timed. */
  readonly since: number | undefined;
  /** Gives what the function returned, or throws what it threw. */
  readonly outcome: () => unknown;
}

/** Reading the clock costs as much as a cheap function, so stages are timed on a sample. */
const TIMED_EVERY = 16;
/** Every call of a batch this small is timed, since the host sends cheap calls in larger ones. */
const ALL_TIMED_UP_TO = 256;

export function isSampled(position: number, calls: number): boolean {
  return calls <= ALL_TIMED_UP_TO || position % TIMED_EVERY === 0;
}

/** The results are handed on once they are this long. */
const MAX_CHARACTERS = 1 << 15;
/** A longer list may have to go to disk, or on as it comes. */
const MAX_LISTED = 1 << 10;

/**
 * The usual call of a map takes a text and returns one. A short loop makes such calls in half the
 * time, and leaves any that emits, waits or fails to its caller.
 */
export class DirectCalls {
  private constructor(
    private readonly stages: readonly DirectStage[],
    private readonly batch: BoundBatch,
    private readonly reporter: BatchReporter,
    private readonly targets: TargetsOnDemand,
  ) {}

  /** Undefined unless each cap takes one text or JSON value, and gives one, or at the end a list. */
  static for(
    batch: BoundBatch,
    reporter: BatchReporter,
    { args, tallies }: { args: readonly (() => Args)[]; tallies: readonly Tally[] },
    targets: TargetsOnDemand,
  ): DirectCalls | undefined {
    const { meta, stages } = batch;
    if (meta.reportsEach || meta.announcesStart || stages[0]!.varying.length > 0) return undefined;
    if (!stages.every(({ cap }, at) => isDirect(cap, at === stages.length - 1))) return undefined;
    const direct = stages.map(({ cap: { handler, input, outputs } }, at) => ({
      handler: 'run' in handler ? handler : { run: handler.whole! },
      decode: input!.decode,
      args: args[at]!,
      form: outputs[0]!.form,
      optional: outputs[0]!.optional,
      sequence: outputs[0]!.sequence,
      tally: tallies[at]!,
    }));
    return new DirectCalls(direct, batch, reporter, targets);
  }

  /** Makes calls until the deadline, the end of the texts at hand, or one that it cannot end. */
  make(inputs: BatchInput, deadline: number): UnfinishedCall | undefined {
    const { reporter } = this;
    const { slicer } = this.batch.context;
    const { ended } = reporter;
    const output = ended.outputs[0]!;
    for (let characters = 0; characters < MAX_CHARACTERS && reporter.begun < reporter.limit;) {
      const text = inputs.nextIfText();
      if (text === undefined) break;
      ended.bytesIn += text.length;
      const result = this.pass(text, reporter.begun++);
      if (typeof result === 'object' && !Array.isArray(result)) return result;
      ended.done++;
      output.add(result);
      const size = typeof result === 'string' ? result.length : sizeOf(result);
      characters += size + 1;
      slicer.madeBytes += size;
      if (slicer.clock.now() > deadline) break;
    }
  }

  private pass(text: string, position: number): string | string[] | undefined | UnfinishedCall {
    const { stages, targets } = this;
    const { context } = this.batch;
    const { clock } = context.slicer;
    const isTimed = stages.length > 1 && isSampled(position, this.reporter.limit);
    let value: string | string[] = text;
    for (let at = 0; at < stages.length; at++) {
      const { handler, decode, args, form, optional, sequence, tally } = stages[at]!;
      // A long text may give more than should be in memory at once.
      if (value.length > MAX_CHARACTERS) return { stage: at, input: value as string };
      const call = new ActiveCall(context, targets, undefined, at, position);
      const since = isTimed ? clock.now() : undefined;
      let result: unknown;
      try {
        result = handler.run(decode(value as string), args(), call);
        if (call.hasTargets) return { stage: at, ...returned(call, since, result) };
        if (result === undefined && optional) return void call.cleanUp();
        const encoded = sequence ? textsFor(result, form) : textFor(result, form);
        if (encoded === undefined) return { stage: at, ...returned(call, since, result) };
        value = encoded;
      } catch (thrown) {
        return { stage: at, ...threw(call, since, thrown) };
      }
      call.cleanUp();
      if (since !== undefined) tally[0] += clock.now() - since;
      tally[1] += sequence ? value.length : 1;
      tally[2] += typeof value === 'string' ? value.length : sizeOf(value);
    }
    return value;
  }
}

function isDirect(cap: DeclaredCap, isLast: boolean): boolean {
  const { handler, input, outputs } = cap;
  const takesWhole = 'run' in handler ? !input!.streaming : handler.whole !== undefined;
  const [main, ...further] = outputs;
  const generates = 'run' in handler && main?.streaming;
  const givesOne = main?.isMain && further.length === 0 && !generates && (isLast || !main.sequence);
  const takesText = !input!.sequence && isTextual(input!.form);
  return takesWhole && takesText && givesOne === true && remoteOf(cap) === undefined;
}

/** Nothing unless the result is a plain text once it is encoded. */
function textFor(result: unknown, form: Form): string | undefined {
  let encoded: unknown;
  if (typeof result === 'string' || isPlainData(result)) encoded = encode(result, form);
  else if (result instanceof Item && !result.meta && !result.source) encoded = result.content;
  return typeof encoded === 'string' ? encoded : undefined;
}

function textsFor(result: unknown, form: Form): string[] | undefined {
  if (!Array.isArray(result) || result.length > MAX_LISTED) return undefined;
  const texts = new Array<string>(result.length);
  for (let at = 0; at < texts.length; at++) {
    const text = textFor(result[at], form);
    if (text === undefined) return undefined;
    texts[at] = text;
  }
  return sizeOf(texts) > MAX_CHARACTERS ? undefined : texts;
}

function sizeOf(texts: readonly string[] = []): number {
  let size = 0;
  for (let at = 0; at < texts.length; at++) size += texts[at]!.length;
  return size;
}

/** What is encoded as a text, and is neither a promise nor an iterator. */
function isPlainData(value: unknown): boolean {
  if (typeof value !== 'object') return typeof value === 'number' || typeof value === 'boolean';
  if (value === null || Array.isArray(value)) return value !== null;
  const isPlain = Object.getPrototypeOf(value) === Object.prototype;
  return isPlain && !('then' in value || Symbol.iterator in value || Symbol.asyncIterator in value);
}

function returned(call: ActiveCall, since: number | undefined, result: unknown): BegunCall {
  return { call, since, outcome: () => result };
}

function threw(call: ActiveCall, since: number | undefined, thrown: unknown): BegunCall {
  const outcome = (): never => {
    throw thrown;
  };
  return { call, since, outcome };
}
