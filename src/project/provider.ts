import type { Cap } from '../caps/cap.js';
import { Failure } from '../events/failure.js';
import type { Code } from '../execute/resume/code.js';
import type { FilesUsed } from '../module-host/greeting.js';
import type { Member } from '../plan/machine.js';
import type { Provider } from '../relay/provider.js';

export type { Code };

/** As much of a step as its provider is told. */
export interface ExpectedStep {
  readonly cap: Cap;
  readonly bindings: readonly { readonly members: readonly Pick<Member, 'kind'>[] }[];
}

/** A provider that can be asked about its code. */
export interface CartridgeProvider extends Provider {
  /** The aliases of all its caps, for a provider that parses its manifest lazily. */
  readonly aliases?: readonly string[];
  /** Set for `dev install` and `--dev-bin`, whose programs may be copies of a pinned cartridge. */
  readonly isProgram?: boolean;
  /** The files that a module imported or read while it loaded. */
  readonly filesUsed?: FilesUsed;
  codeOf(cap: Cap, args: Readonly<Record<string, string>>): Promise<Code>;
  /** Receives the steps that it will serve, and throws if it already knows that it cannot. */
  expect?(steps: readonly ExpectedStep[]): void;
  /** Throws if those steps need a variable that is not set. Only a run asks, and `check` does not. */
  requireVariables?(): void;
  /** Has the prewarmed process load this cartridge before its launch. False if it has no use for that. */
  warmUp?(): boolean;
  /** Ends any process that was started for the manifest and never launched. */
  close?(): Promise<void>;
}

const refuseToRun = (): Promise<never> =>
  Promise.reject(new Failure({ kind: 'CartridgeNotFound', message: 'the cap was not loaded' }));

/** Serves the steps whose caps were not seen, in a plan that is only looked at. */
export const UNSEEN: CartridgeProvider = {
  manifest: {
    name: 'an unseen cap',
    version: '',
    description: '',
    channel: 'release',
    registryUrl: null,
    caps: [],
    pools: [],
    definition: {},
  },
  origin: 'not loaded',
  launch: refuseToRun,
  codeOf: refuseToRun,
};
