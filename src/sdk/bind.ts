import { MediaUrn } from '../caps/media-urn.js';
import { materialize } from '../values/builders.js';
import { type ItemStream, readWhole } from '../values/item-stream.js';
import { Item } from '../values/item.js';
import { LiveReference } from '../values/live-selector.js';
import { Sequence, streamOf } from '../values/value.js';
import type { InputMeta } from '../wire/extension-meta.js';
import { protocolError } from '../wire/frame.js';
import type { IncomingRequest } from '../wire/incoming.js';
import type { InStream } from '../wire/streams.js';
import { isExtended } from '../wire/protocol-options.js';
import { BatchInput } from './batch-values.js';
import type { DeclaredArg } from './declare-arg.js';
import type { DeclaredCap } from './declare.js';
import { CapError } from './errors.js';
import { decodeArgument } from './input.js';
import { SharedValues } from './shared-values.js';
import type { Args } from './spec.js';

export interface BoundStage {
  readonly cap: DeclaredCap;
  readonly args: Args;
  /** In a batch: the arguments that have a value for each call. */
  readonly varying: readonly (readonly [DeclaredArg, BatchInput])[];
}

interface BoundRequest {
  readonly input: ItemStream | LiveReference | undefined;
  readonly args: Args;
}

/** Gives every argument that did not come its default. */
export function withDefaults(cap: DeclaredCap, given: ReadonlyMap<string, unknown>): Args {
  const valueOf = ({ name, required, fallback }: DeclaredArg): unknown => {
    if (given.has(name) || !required) return given.has(name) ? given.get(name) : fallback;
    throw new CapError(`the argument \`${name}\` is missing`, { code: 'MISSING_ARGUMENT' });
  };
  return Object.fromEntries(cap.args.map((arg) => [arg.name, valueOf(arg)]));
}

/**
 * Reads a request's arguments, and as little of its main input as it must. Our host sends the
 * arguments of a streaming cap first. Another may send them last, so its input is set aside
 * until they have come, unless it may never end.
 */
export async function bindRequest(
  cap: DeclaredCap,
  request: IncomingRequest,
  shared: SharedValues,
): Promise<BoundRequest> {
  const given = new Map<string, unknown>();
  let input: BoundRequest['input'];
  for (let stream; (stream = await request.nextStream());) {
    const arg = argumentFor(cap, stream);
    if (arg !== undefined) {
      if (given.has(arg.name)) throw protocolError(`the argument \`${arg.name}\` came twice`);
      given.set(arg.name, await readArgument(arg, stream, request, shared));
    } else if (input !== undefined || cap.input === undefined) {
      if (!labelOf(stream, cap).isVoid) throw protocolError(`no argument takes ${stream.label}`);
    } else if (labelOf(stream, cap).has('live')) {
      if (!cap.input.sequence) throw protocolError('a live feed needs a cap that takes a sequence');
      const reference = new LiveReference(
        labelOf(stream, cap),
        String((await readWhole(stream))[0]),
      );
      if (reference.selector) input = reference;
      // A function that names a source as its input opens it itself, from the selector.
      else if (reference.urn.equivalentTo(cap.input.type))
        input = streamOf(new Sequence([new Item(reference.selectorText)]));
      else throw protocolError(`this cartridge cannot open ${stream.label}`);
    } else if (mayStart(cap, stream, given, request)) {
      if (request.hasMoreStreams) request.scope.spawn(refuseLateArguments(cap, request, given));
      return { input: checkedMain(cap, stream), args: withDefaults(cap, given) };
    } else {
      const whole = await materialize(checkedMain(cap, stream), request.folder);
      request.scope.onCancel(() => whole.release());
      input = streamOf(whole);
    }
  }
  if (cap.input !== undefined && input === undefined) {
    throw new CapError('the main input is missing', { code: 'MISSING_ARGUMENT' });
  }
  return { input, args: withDefaults(cap, given) };
}

/** Reads the arguments of a request for several caps in a row. They all come before the input. */
export async function bindStages(
  caps: readonly DeclaredCap[],
  request: IncomingRequest,
  shared: SharedValues,
): Promise<{ stages: BoundStage[]; input: InStream }> {
  const given = caps.map(() => new Map<string, unknown>());
  const varying: [DeclaredArg, BatchInput][] = [];
  for (let stream; (stream = await request.nextStream());) {
    const { stage, each } = (stream.meta ?? {}) as InputMeta;
    if (typeof stage !== 'number') {
      const stages = caps.map((cap, at) => ({
        cap,
        args: withDefaults(cap, given[at]!),
        varying: at === 0 ? varying : [],
      }));
      return { stages, input: stream };
    }
    const arg = caps[stage] && argumentFor(caps[stage], stream);
    if (arg === undefined || (each && stage > 0))
      throw protocolError(`no argument takes ${stream.label}`);
    if (each) varying.push([arg, await BatchInput.read(stream, arg.sequence, request.scope)]);
    given[stage]!.set(
      arg.name,
      each ? arg.fallback : await readArgument(arg, stream, request, shared),
    );
  }
  throw protocolError('the main input is missing');
}

function labelOf({ label }: InStream, { input }: DeclaredCap): MediaUrn {
  return label === input?.type.toString() ? input.type : MediaUrn.parse(label);
}

function argumentFor(cap: DeclaredCap, stream: InStream): DeclaredArg | undefined {
  if (stream.label === cap.input?.type.toString()) return undefined;
  return (
    cap.args.find(({ urn }) => urn.toString() === stream.label) ??
    cap.args.find(({ urn }) => urn.equivalentTo(labelOf(stream, cap)))
  );
}

function mayStart(
  cap: DeclaredCap,
  stream: InStream,
  given: ReadonlyMap<string, unknown>,
  request: IncomingRequest,
): boolean {
  if (given.size === cap.args.length) return true;
  if (!cap.input?.streaming) return false;
  const lacksRequired = cap.args.some((arg) => arg.required && !given.has(arg.name));
  return isExtended(request.link.protocol) || (stream.unbounded && !lacksRequired);
}

function checkedMain({ input }: DeclaredCap, stream: InStream): InStream {
  if (stream.unbounded && !input?.streaming) {
    throw protocolError('an unbounded stream came for an input that is read whole');
  }
  if (stream.isSequence && !input?.sequence) throw protocolError('a sequence came for one value');
  if (stream.statedSequence === false && input?.sequence) {
    throw protocolError('one value came for a sequence');
  }
  stream.isSequence = input?.sequence ?? false;
  return stream;
}

function readArgument(
  arg: DeclaredArg,
  stream: InStream,
  request: IncomingRequest,
  shared: SharedValues,
): Promise<unknown> {
  const id = stream.meta?.shared;
  if (typeof id !== 'number') return decodeArgument(arg, stream, request);
  stream.close();
  return request.scope.race(shared.argument(id, arg, request.folder));
}

/** A result that ignored an argument would be wrong in silence. */
async function refuseLateArguments(
  cap: DeclaredCap,
  request: IncomingRequest,
  given: ReadonlyMap<string, unknown>,
): Promise<void> {
  for (let stream; (stream = await request.nextStream());) {
    const arg = argumentFor(cap, stream);
    if (arg === undefined || given.has(arg.name)) {
      throw protocolError(`no argument takes another ${stream.label}`);
    }
    const value = await decodeArgument(arg, stream, request);
    if (JSON.stringify(value) !== JSON.stringify(arg.fallback)) {
      throw protocolError(`the argument \`${arg.name}\` came after the items that it governs`);
    }
  }
}
