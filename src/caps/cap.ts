import type { CapUrn } from './cap-urn.js';
import type { MediaUrn } from './media-urn.js';

export interface CapArg {
  readonly name: string;
  /** `media_urn`: the argument's identity. */
  readonly urn: MediaUrn;
  /** The label of its stream on the wire. */
  readonly label: MediaUrn;
  /** The type that a bound value must fit. */
  readonly accepts: MediaUrn;
  readonly required: boolean;
  /** An example should set it, though it is optional. */
  readonly suggested: boolean;
  readonly isSequence: boolean;
  readonly streaming: boolean;
  /** The default as a cap receives it: a string bare, null empty, the rest as JSON. */
  readonly defaultText: string | undefined;
  readonly description: string | undefined;
}

export interface CapOutput {
  readonly name: string;
  readonly urn: MediaUrn;
  readonly optional: boolean;
  readonly carriesInput: boolean;
  readonly isSequence: boolean;
  readonly streaming: boolean;
  readonly description: string;
}

/** A cap definition that has passed every rule. */
export interface Cap {
  readonly urn: CapUrn;
  readonly title: string;
  readonly aliases: readonly string[];
  readonly description: string | undefined;
  readonly args: readonly CapArg[];
  readonly outputs: readonly CapOutput[];
  readonly mainArg: CapArg | undefined;
  readonly mainOutput: CapOutput | undefined;
  readonly metadata: Readonly<Record<string, string>>;
  /** The JSON that the cap was parsed from. */
  readonly definition: unknown;
}

/** A job's readers wait for its success. Once begun, only a failure or an abort ends it early. */
export function isJob({ metadata }: Cap): boolean {
  return metadata.job === 'true';
}

/** A pure cap has no side effects, and its output ends when its input does. */
export function isPure({ metadata }: Cap): boolean {
  return metadata.pure === 'true';
}

/**
 * Whether a cap enforces `timeout=` itself. It never blocks its thread, reports when a call starts,
 * and ends the call at `call.timeout`.
 */
export function timesItself({ metadata }: Pick<Cap, 'metadata'>): boolean {
  return metadata.timing === 'own';
}

/** The pools that hold a step with `rate=`. A cap may let the rate replace its own `concurrency`. */
export function poolsUnderRate<Pool extends { readonly name: string }>(
  { urn, metadata }: Pick<Cap, 'urn' | 'metadata'>,
  pools: readonly Pool[],
): readonly Pool[] {
  if (metadata.concurrency !== 'unless rated') return pools;
  return pools.filter(({ name }) => name !== urn.toString());
}

/** How many items its function takes at once. */
export function itemsAtOnce({ metadata }: Cap): number {
  return Math.max(1, Math.floor(Number(metadata.batch)) || 1);
}

export const DEFAULT_LIMIT_MS = 120_000;

/** How long a cartridge may work on a request in silence; `undefined` for no limit. */
export function activityLimitMs(cap: Cap, carriesFeed: boolean): number | undefined {
  const asked = Number(cap.metadata.activity_timeout_secs);
  if (asked > 0) return asked * 1000;
  const exempt = carriesFeed || cap.metadata.activity_timeout === 'none';
  return exempt ? undefined : DEFAULT_LIMIT_MS;
}

/** A cap with no input whose output streams. */
export function isLiveSource(cap: Cap): boolean {
  return cap.mainArg === undefined && cap.outputs.some((output) => output.streaming);
}

/** The cap, unless it is a newer bundled one, whose name a pinned or installed cap may have had first. */
export function unlessYielding(cap: Cap | undefined): Cap | undefined {
  return cap?.metadata.yields_name === 'true' ? undefined : cap;
}

/** Whether a cap's calls are told which file their item came from. */
export function wantsSource({ metadata }: Cap): boolean {
  return metadata.source !== undefined;
}

/** Whether the cap gives the path of a file, which the engine then opens. */
export function opensFiles({ metadata }: Cap): boolean {
  return metadata.opens_files === 'true';
}
