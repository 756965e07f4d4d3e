import type { Scope } from '../async/scope.js';
import type { CommandEvent } from '../events/command-events.js';
import type { Emit } from '../events/events.js';
import type { Failure } from '../events/failure.js';
import type { Verdict } from '../events/verdict.js';
import type { Step } from '../plan/machine.js';
import type { Host } from '../project/host.js';
import type { CartridgeProvider } from '../project/provider.js';
import type { SpoolFolder } from '../values/spool-folder.js';
import type { DeployFile } from './deploy-file.js';
import type { Group } from './groups.js';

/** A group as its driver has it for one run. */
export interface Site {
  /** What the group announced, in its own order of precedence. */
  readonly cartridges: readonly CartridgeProvider[];
  /** Is told its steps, each with the group's own cap, and rejects if it could not serve one. */
  expect(steps: readonly Step[]): Promise<void>;
  /** Given if it starts a step's processes itself, and so must be told how many. */
  widen?(step: Step, workers: number): void;
  /** Called once, after the cartridges have ended. It never rejects, and is over in seconds. */
  close(verdict: Verdict): Promise<void>;
}

export interface GroupContext {
  readonly file: DeployFile;
  /** Cancelled when the work is to be broken off. */
  readonly scope: Scope;
  readonly emit: Emit<CommandEvent>;
}

export interface Joining extends GroupContext {
  /** `check` only looks: it waits for no group that is away, and is not a group's one run. */
  readonly purpose: 'run' | 'look';
  readonly folder: SpoolFolder;
  /** For a group that was launched: settles if its process is seen to end. */
  readonly deathOf?: (group: Group) => Promise<Failure> | undefined;
}

export interface Parting extends GroupContext {
  /** How long the group may take to come. With 0 it is tried once. */
  readonly connectMs: number;
}

export interface Serving extends GroupContext {
  /** The caps of this host as they are now. The caller closes it. */
  readonly openHost: () => Promise<Host>;
  /** To be called once, when it can take work. */
  readonly onReady: () => void;
  /** It serves one run, which must come within the time to connect. */
  readonly once: boolean;
  /** Its cartridges must not use the network, whatever a driver allows. */
  readonly offline?: boolean;
}
