import { withoutSecrets } from '../../events/credentials.js';
import { escapeJson } from '../../events/escape.js';
import { maskStrings } from '../../events/secrets.js';
import type { OutputStream } from '../../io/output-stream.js';
import type { HostOptions } from '../../project/host.js';
import { systemClock } from '../../async/clock.js';
import { frameName } from '../../wire/frame.js';

/** `--trace-frames`: a line of JSON for each frame. Payloads are private, so only sizes are written. */
export function frameWriter(file: OutputStream): NonNullable<HostOptions['onFrame']> {
  return (cartridge, direction, { type, id, routingId, payload, ...rest }) => {
    const record = {
      ms: Number(systemClock.now().toFixed(3)),
      cartridge,
      direction,
      type: frameName(type),
      id: shownId(id),
      routingId: shownId(routingId),
      bytes: payload?.length,
      ...rest,
    };
    file.write(`${escapeJson(JSON.stringify(record, plain))}\n`);
  };
}

function shownId(id: unknown): unknown {
  return typeof id === 'string' ? Buffer.from(id, 'latin1').toString('hex') : id;
}

/** A Buffer has been through its own `toJSON` by now, so it is looked up in its holder. */
function plain(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const original = this[key];
  if (original instanceof Uint8Array) return { bytes: original.length };
  if (key === 'message' && typeof value === 'string') return withoutSecrets(value);
  return typeof value === 'bigint' ? String(value) : maskStrings(key, value);
}
