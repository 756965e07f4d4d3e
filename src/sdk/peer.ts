import { CapUrn } from '../caps/cap-urn.js';
import { MediaUrn } from '../caps/media-urn.js';
import { toFailure } from '../events/failure.js';
import { itemOf } from '../values/item.js';
import { ItemBatch } from '../values/item-batch.js';
import { Item } from '../values/item.js';
import { ignore } from '../async/waiting.js';
import type { IncomingRequest } from '../wire/incoming.js';
import type { OutgoingRequest } from '../wire/outgoing.js';
import type { LinkSession } from '../wire/session.js';
import { argumentUrn } from './declare-arg.js';
import { DECODERS, encode, formOf } from './forms.js';
import { readValue } from './input.js';
import type { Form, PeerOptions } from './spec.js';

/**
 * Calls another cap through the host. A cartridge knows no other's URNs, so our host also takes
 * `cap:alias=NAME`, with the arguments labelled by name.
 */
export async function callPeer(
  session: LinkSession,
  parent: IncomingRequest,
  cap: string,
  input: unknown,
  { args = {} }: PeerOptions,
): Promise<unknown> {
  const byUrn = cap.includes(':');
  const urn = CapUrn.parse(byUrn ? cap : `cap:alias=${JSON.stringify(cap)}`);
  const parentRid = typeof parent.id === 'string' ? Buffer.from(parent.id, 'latin1') : parent.id;
  parent.scope.throwIfCancelled();
  const request = session.request({ cap: urn.toString(), meta: { parent_rid: parentRid } });
  const forget = parent.scope.onCancel((reason) => request.cancel(reason));
  let answer: Promise<unknown> | undefined;
  request.onStream = (stream) => {
    if (stream.output !== undefined) return stream.close();
    const isSame = byUrn ? urn.effect === 'none' : stream.meta?.capdag_same === true;
    const form = isSame ? formOfValue([input].flat()[0]) : formOf(MediaUrn.parse(stream.label));
    answer = readValue(stream, DECODERS[form], parent);
    answer.catch(ignore).then(() => stream.close(), ignore);
  };
  try {
    for (const [key, value] of Object.entries(args)) {
      await send(request, byUrn ? key : argumentUrn(key).toString(), value);
    }
    if (input !== undefined) await send(request, urn.in.toString(), input);
    request.endInput();
    await request.ended;
    return await answer;
  } catch (thrown) {
    request.cancel(toFailure(thrown));
    throw thrown;
  } finally {
    forget();
  }
}

async function send(request: OutgoingRequest, label: string, value: unknown): Promise<void> {
  const isSequence = Array.isArray(value);
  const values: unknown[] = isSequence ? value : [value];
  const items = ItemBatch.of(values.map((each) => itemOf(encode(each, formOfValue(each)))));
  const stream = request.openStream({ label, isSequence, unbounded: false });
  await stream.write(items);
  items.release();
  stream.end();
}

function formOfValue(value: unknown): Form {
  if (value instanceof Item || value instanceof Uint8Array) return 'bytes';
  return typeof value === 'string' ? 'text' : 'json';
}
