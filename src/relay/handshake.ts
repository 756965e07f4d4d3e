import { type Manifest, parseManifest } from '../caps/manifest.js';
import { readWhole } from '../values/item-stream.js';
import { ItemBatch } from '../values/item-batch.js';
import { Item } from '../values/item.js';
import { ignore } from '../async/waiting.js';
import { type Frame, protocolError } from '../wire/frame.js';
import type { LinkSession } from '../wire/session.js';

const NONCE = Buffer.from('fbifaci');

function jsonIn(frame: Frame, key: string): unknown {
  const bytes = frame.meta?.[key];
  if (!(bytes instanceof Uint8Array)) throw protocolError(`its ${key} is missing from a frame`);
  try {
    return JSON.parse(Buffer.from(bytes).toString());
  } catch (thrown) {
    throw protocolError(`its ${key} is not JSON: ${(thrown as Error).message}`);
  }
}

/** Refuses a HELLO whose manifest is invalid, or lacks a cap that the plan was made with. */
export function checkManifest(hello: Frame, expected: Manifest): void {
  const bytes = hello.meta?.manifest;
  const known = Buffer.from(JSON.stringify(expected.definition));
  if (bytes instanceof Uint8Array && known.equals(bytes)) return;
  const { caps } = parseManifest(jsonIn(hello, 'manifest'));
  const announced = new Set(caps.map(({ urn }) => urn.toString()));
  const missing = expected.caps.find(({ urn }) => !announced.has(urn.toString()));
  if (missing) throw protocolError(`it no longer serves ${missing.urn.toString()}`);
}

/** The effective capacity of each pool, from a HELLO or a heartbeat. */
export function capacitiesIn(frame: Frame): Map<string, number> {
  const pools = jsonIn(frame, 'pools');
  if (typeof pools !== 'object' || pools === null) throw protocolError('its pools are no object');
  const states = Object.entries(pools as Record<string, Record<string, unknown> | null>);
  return new Map(
    states.map(([name, state]) => {
      const limits = [state?.configured, state?.available].map(Number).filter((n) => n > 0);
      return [name, limits.length === 0 ? 0 : Math.min(...limits)];
    }),
  );
}

/** Proves that data can go through the cartridge and back. */
export async function checkIdentity(session: LinkSession): Promise<void> {
  const request = session.request({ cap: 'cap:effect=none', routingId: 0 });
  const echoes: Promise<Buffer[]>[] = [];
  request.onStream = (stream) => {
    echoes.push(readWhole(stream));
    echoes.at(-1)?.catch(ignore);
  };
  const header = { label: 'media:', isSequence: false, unbounded: false };
  const stream = request.openStream(header, 'identity-verify');
  await stream.write(ItemBatch.of([new Item(NONCE)]));
  stream.end();
  request.endInput();
  await request.ended;
  if (!Buffer.concat((await Promise.all(echoes)).flat()).equals(NONCE)) {
    throw protocolError('its identity cap did not echo what it was sent');
  }
}
