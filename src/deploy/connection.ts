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

/** A driver's connection to one group, for one run. */
export interface GroupConnection {
  /** What the group announced, in its own order of precedence. */
  readonly cartridges: readonly CartridgeProvider[];
  /** Tells the group its steps, each with the group's own cap. Rejects if it cannot serve one. */
  expect(steps: readonly Step[]): Promise<void>;
  /** Only for a fleet, whose workers start a step's processes and must be told how many. */
  setWorkers?(step: Step, workers: number): void;
  /** Called once, after the cartridges have ended. Never rejects, and takes seconds at most. */
  close(verdict: Verdict): Promise<void>;
}

export interface GroupContext {
  readonly file: DeployFile;
  /** Cancelled to abort the work. */
  readonly scope: Scope;
  readonly emit: Emit<CommandEvent>;
}

export interface JoinOptions extends GroupContext {
  /** `look` is for `check`: it waits for no group, and does not use up a group's one run. */
  readonly purpose: 'run' | 'look';
  readonly folder: SpoolFolder;
  /** For a group that was launched: settles if its process is seen to end. */
  readonly deathOf?: (group: Group) => Promise<Failure> | undefined;
}

export interface DismissOptions extends GroupContext {
  /** How long to wait for the group. With 0 it is tried once. */
  readonly connectMs: number;
}

export interface ServeOptions extends GroupContext {
  /** Loads this host's caps afresh. The caller closes the result. */
  readonly openHost: () => Promise<Host>;
  /** Called once, when the group can take work. */
  readonly onReady: () => void;
  /** Serve only one run, which must arrive within `connect_timeout`. */
  readonly once: boolean;
  /** Its cartridges must not use the network, whatever a driver allows. */
  readonly offline?: boolean;
}

/** One worker of a fleet, as `capdag status` lists it. */
export interface WorkerStatus {
  readonly host: string;
  readonly pid: number;
  /** How many runs it takes part in. */
  readonly runs: number;
  /** Why it could not serve a run from here. */
  readonly problem?: string;
}
