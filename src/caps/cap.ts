import type { CapUrn } from './cap-urn.js';
import type { MediaUrn } from './media-urn.js';

export interface CapArg {
  readonly name: string;
  /** `media_urn`: the argument's identity. */
  readonly urn: MediaUrn;
  /** What its stream is called on the wire. */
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
  /** The JSON that it was read from. */
  readonly definition: unknown;
}

/** Its readers wait for it to succeed, and once it has begun only a failure or an abort cuts it short. */
export function isJob({ metadata }: Cap): boolean {
  return metadata.job === 'true';
}
