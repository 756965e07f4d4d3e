import type { RegistryAddress } from './address.js';
import type { PublicKey } from './minisign.js';

export const CHANNELS = ['release', 'nightly'] as const;
export type ReleaseChannel = (typeof CHANNELS)[number];

export interface FabricSettings {
  readonly fabric: RegistryAddress;
  /** The default is the latest. */
  readonly fabricVersion: number | undefined;
  /** For how many seconds a transfer may stall. */
  readonly timeout: number;
}

/** What a `[registry]` table says. */
export interface RegistrySettings extends FabricSettings {
  readonly url: RegistryAddress;
  readonly channel: ReleaseChannel;
  /** With none, signatures are not looked at. */
  readonly roots: readonly PublicKey[];
}
