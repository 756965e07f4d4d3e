import type { MediaUrn } from '../caps/media-urn.js';
import { Failure } from '../events/failure.js';
import { didYouMean } from '../events/suggest.js';

export interface Selector {
  readonly items: number;
  readonly intervalMs: number;
  readonly itemBytes: number;
  readonly ring: number;
  readonly durationMs: number | undefined;
  readonly maxItems: number | undefined;
  readonly onOverrun: 'drop-oldest' | 'fail';
}

/** A feed by name, as it travels to whoever will open it. */
export class LiveReference {
  readonly selector: Selector;

  constructor(
    readonly urn: MediaUrn,
    readonly selectorText: string,
  ) {
    if (!urn.has('live') || !urn.has('synthetic')) {
      throw refusal(`no live source is called ${urn.toString()}`, 'try media:live;synthetic');
    }
    this.selector = parseSelector(selectorText);
  }
}

/** The type of the synthetic feed's items. */
export const FEED_CONTENT = 'media:feed-frames';

const MAX_RING_BYTES = 1 << 28;

type Fields = Record<string, unknown>;

function parseSelector(text: string): Selector {
  let json: unknown;
  try {
    json = text.trim() === '' ? {} : JSON.parse(text);
  } catch (thrown) {
    throw refusal(`the selector is not JSON: ${(thrown as Error).message}`);
  }
  const top = fields(json, 'the selector', ['device', 'params', 'stop', 'on_overrun']);
  const stop = fields(top.stop ?? {}, "the selector's stop", ['duration_ms', 'max_items']);
  const params = fields(top.params ?? {}, "the selector's params");
  const onOverrun = top.on_overrun ?? 'drop-oldest';
  if (onOverrun !== 'drop-oldest' && onOverrun !== 'fail') {
    throw refusal(`the selector's on_overrun must be "drop-oldest" or "fail"`);
  }
  if (typeof (top.device ?? '') !== 'string') throw refusal("the selector's device must be text");
  const itemBytes = Math.max(1, count(params, 'item_bytes') ?? 32);
  const ring = Math.max(1, count(params, 'ring') ?? 64);
  const items = count(params, 'items') ?? 10;
  if (itemBytes * Math.min(ring, items) > MAX_RING_BYTES) {
    throw refusal("the selector's ring would hold more than 256 MiB", 'lower ring or item_bytes');
  }
  return {
    items,
    intervalMs: count(params, 'interval_ms') ?? 10,
    itemBytes,
    ring,
    durationMs: count(stop, 'duration_ms'),
    maxItems: count(stop, 'max_items'),
    onOverrun,
  };
}

function fields(json: unknown, what: string, known?: readonly string[]): Fields {
  if (typeof json !== 'object' || json === null || Array.isArray(json)) {
    throw refusal(`${what} must be a JSON object`);
  }
  const stray = known && Object.keys(json).find((key) => !known.includes(key));
  if (known && stray !== undefined) {
    const hint = didYouMean(stray, known, `its keys are ${known.join(', ')}`);
    throw refusal(`${what} has no key \`${stray}\``, hint);
  }
  return json as Fields;
}

function count(from: Fields, key: string): number | undefined {
  const value = from[key] ?? undefined;
  if (value === undefined) return undefined;
  if (typeof value === 'number' && Number.isSafeInteger(value) && value >= 0) return value;
  throw refusal(`the selector's ${key} must be a whole number, not ${JSON.stringify(value)}`);
}

function refusal(message: string, hint?: string): Failure {
  return new Failure({ kind: 'Usage', code: 'INVALID_SELECTOR', message, hint });
}
