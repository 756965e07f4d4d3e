import type { MediaUrn } from '../caps/media-urn.js';
import { Failure } from '../events/failure.js';
import { didYouMean } from '../events/suggest.js';

export interface CaptureLimits {
  readonly ring: number;
  readonly durationMs: number | undefined;
  readonly maxItems: number | undefined;
  readonly onOverrun: 'drop-oldest' | 'fail';
}

/** The settings of the synthetic feed. */
export interface Selector extends CaptureLimits {
  readonly items: number;
  readonly intervalMs: number;
  readonly itemBytes: number;
}

export type Device = CaptureLimits & { readonly name: string | undefined } & (
    | { readonly kind: 'microphone'; readonly sampleRate: number; readonly channels: number }
    | {
        readonly kind: 'webcam';
        readonly size: string | undefined;
        readonly framerate: number | undefined;
      }
  );

/** The type of the items of each source that capdag can open. */
const CONTENTS = {
  synthetic: 'media:feed-frames',
  microphone: 'media:audio;audio-frames;pcm',
  webcam: 'media:ext=png;image;video-frame',
};

export const LIVE_SOURCES =
  'capdag opens media:audio;live;microphone, media:image;live;webcam and media:live;synthetic';

/** A feed by name, as it travels to whoever will open it. */
export class LiveReference {
  /** Given for the synthetic feed. */
  readonly selector: Selector | undefined;
  readonly device: Device | undefined;
  /** The type of its items. Undefined for a source that only a cartridge can open. */
  readonly content: string | undefined;

  constructor(
    readonly urn: MediaUrn,
    readonly selectorText: string,
  ) {
    if (!urn.has('live')) throw refusal(`${urn.toString()} has no tag \`live\``, LIVE_SOURCES);
    const kind = (['synthetic', 'microphone', 'webcam'] as const).find((tag) => urn.has(tag));
    const { name, params, limits } = parseSelector(selectorText);
    this.content = kind && CONTENTS[kind];
    if (kind === 'synthetic') this.selector = syntheticOf(params, limits);
    else if (kind) this.device = deviceOf(kind, name, params, limits);
  }
}

export const MAX_RING_BYTES = 1 << 28;

type Fields = Record<string, unknown>;

function parseSelector(text: string): {
  name: string | undefined;
  params: Fields;
  limits: CaptureLimits;
} {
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
  const name = top.device ?? '';
  if (typeof name !== 'string') throw refusal("the selector's device must be text");
  const ring = Math.max(1, count(params, 'ring') ?? 64);
  const [durationMs, maxItems] = [count(stop, 'duration_ms'), count(stop, 'max_items')];
  return { name: name || undefined, params, limits: { ring, durationMs, maxItems, onOverrun } };
}

function syntheticOf(params: Fields, limits: CaptureLimits): Selector {
  const itemBytes = Math.max(1, count(params, 'item_bytes') ?? 32);
  const items = count(params, 'items') ?? 10;
  if (itemBytes * Math.min(limits.ring, items) > MAX_RING_BYTES) {
    throw refusal("the selector's ring would hold more than 256 MiB", 'lower ring or item_bytes');
  }
  return { ...limits, items, intervalMs: count(params, 'interval_ms') ?? 10, itemBytes };
}

function deviceOf(
  kind: Device['kind'],
  name: string | undefined,
  params: Fields,
  limits: CaptureLimits,
): Device {
  const own =
    kind === 'microphone' ? ['sample_rate', 'channels'] : ['width', 'height', 'framerate'];
  fields(params, `the ${kind}'s params`, [...own, 'ring']);
  const [first, second, framerate] = own.map((key) => {
    const value = params[key] ?? undefined;
    const number = key === 'framerate' && typeof value === 'number' ? value : count(params, key);
    if (number !== undefined && number <= 0) throw refusal(`the selector's ${key} must be above 0`);
    return number;
  });
  if (kind === 'microphone')
    return { ...limits, kind, name, sampleRate: first ?? 48_000, channels: second ?? 1 };
  if ((first === undefined) !== (second === undefined))
    throw refusal("the selector's width and height must be given together");
  const size = first === undefined ? undefined : `${first}x${second}`;
  return { ...limits, kind, name, size, framerate };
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
