import type { Cap, CapArg } from '../caps/cap.js';
import type { CapUrn } from '../caps/cap-urn.js';
import { MediaUrn } from '../caps/media-urn.js';
import { Failure } from '../events/failure.js';
import { materialize } from '../values/builders.js';
import { drain } from '../values/item-stream.js';
import { Item } from '../values/item.js';
import { Scope } from '../async/scope.js';
import { Sequence, type Value, type WholeValue } from '../values/value.js';
import type { IncomingRequest } from '../wire/incoming.js';
import type { InStream } from '../wire/streams.js';
import type { Invocation } from './invocation.js';
import { aliasOf } from './lease.js';

/**
 * Carries a peer call over to the request that serves it, and the response back. The two links
 * may have agreed on different options, so it passes on values and not frames.
 */
export async function bridge(
  asked: CapUrn,
  caller: IncomingRequest,
  callee: Invocation,
): Promise<void> {
  const scope = new Scope(caller.scope);
  scope.onCancel((reason) => callee.request.cancel(reason));
  callee.onOutput = (output, stream) => {
    // A caller that used an alias is told if the result has its input's type: the label cannot say.
    const isSame = asked.toString().startsWith('cap:alias=') && callee.cap.urn.effect === 'none';
    const { label, isSequence, unbounded, output: name, meta } = stream;
    const header = { label, isSequence, unbounded, output: name };
    const back = caller.openStream({
      ...header,
      meta: isSame ? { ...meta, capdag_same: true } : meta,
    });
    const carried = drain(callee.output(output), (items) => back.write(items));
    scope.spawn(carried.then(() => back.end()));
  };
  scope.spawn(callee.request.ended);
  // A callee may finish without its input, so this is not waited for.
  carryInput(asked, caller, callee).catch((thrown) => scope.fail(thrown));
  await scope.join();
}

/** The main input is set aside until the arguments have come, unless it may never end. */
async function carryInput(
  asked: CapUrn,
  caller: IncomingRequest,
  callee: Invocation,
): Promise<void> {
  const { cap } = callee;
  const given = new Map<CapArg, Promise<Value> | Value>();
  for (let stream; (stream = await caller.nextStream());) {
    const arg = argumentFor(stream, asked, cap);
    if (arg === undefined) continue;
    const isLast = given.size === cap.args.length - 1 || stream.unbounded;
    if (arg === cap.mainArg && isLast && stream.isSequence === arg.isSequence) {
      given.set(arg, stream);
      break;
    }
    const whole = materialize(stream, caller.folder).then((value) => shaped(value, arg, caller));
    caller.scope.spawn(whole);
    given.set(arg, whole);
  }
  const values = new Map<CapArg, Value>();
  for (const [arg, value] of given) values.set(arg, await value);
  await callee.input.sendAll(cap, (arg) => values.get(arg));
  for (let late; (late = await caller.nextStream());) await callee.input.send(late.label, late);
  callee.request.endInput();
}

function shaped(value: WholeValue, arg: CapArg, { scope }: IncomingRequest): WholeValue {
  scope.onCancel(() => value.release());
  return arg.isSequence && value instanceof Item ? new Sequence([value]) : value;
}

/** A caller labels by the URN that it asked for, or by name if it asked for an alias. */
function argumentFor({ label: text }: InStream, asked: CapUrn, cap: Cap): CapArg | undefined {
  const label = MediaUrn.parse(text);
  const arg =
    cap.args.find((each) => each.label.equivalentTo(label)) ??
    cap.args.find((each) => each.name === label.value('arg')) ??
    (label.equivalentTo(asked.in) ? cap.mainArg : undefined);
  if (arg !== undefined || label.isVoid) return arg;
  const message = `${aliasOf(cap)} has no argument ${label.value('arg') ?? text}`;
  throw new Failure({ kind: 'HostError', class: 'internal', code: 'INVALID_REQUEST', message });
}
