import { availableParallelism } from 'node:os';

import { ProcessGroup } from './group.js';
import {
  type Finished,
  type SpawnRequest,
  Launcher,
  type ProgramEnvironment,
  type Running,
} from './launcher.js';
import { PipePool } from './pipes.js';
import type { Reaper } from './reaper.js';
import { withoutSecret } from './secret.js';

/** A launcher waits while a program is being loaded, so each core gets one, up to this many. */
const MAX_LAUNCHERS = 4;

/** Starts many programs: by launchers where it can, and otherwise by forking this process. */
export class ProgramStarter {
  private launchers: Launcher[] = [];
  private readonly pipes = new PipePool();
  /** A launcher that fails or is killed is not replaced. */
  private width = Math.min(availableParallelism(), MAX_LAUNCHERS);
  /**
   * The environments of programs that only a fork can start, such as a script without a `#!` line.
   */
  private readonly forked = new WeakSet<ProgramEnvironment>();

  /** `launcherWords` start a launcher. */
  constructor(
    private readonly reaper: Reaper,
    private readonly launcherWords?: readonly string[],
  ) {}

  static environment(cwd: string, env: NodeJS.ProcessEnv): ProgramEnvironment {
    return { cwd, env: withoutSecret(env) };
  }

  /** Rejects with the system's error if the program cannot be started. */
  async start(launch: SpawnRequest, onStart: () => void): Promise<Finished | Running> {
    const { program, args, environment } = launch;
    const launcher = this.forked.has(environment) ? undefined : this.pick();
    if (launcher && launcher.isUsable === undefined) {
      await launcher.settled;
      return this.start(launch, onStart);
    }
    if (launcher) {
      onStart();
      const started = await launcher.start(launch);
      if (started) return started;
    }
    // After a launcher's refusal, this either works or says why not.
    const command = { program, args, ...environment, pipes: this.pipes };
    const group = await ProcessGroup.start(command, this.reaper);
    this.forked.add(environment);
    onStart();
    return { group, written: 0 };
  }

  /** The least loaded of those that are ready, or else one that is starting. */
  private pick(): Launcher | undefined {
    if (this.launchers.some(({ isUsable }) => isUsable === false)) {
      this.launchers = this.launchers.filter(({ isUsable }) => isUsable !== false);
      this.width--;
    }
    const { launchers, launcherWords } = this;
    let best: Launcher | undefined;
    for (const each of launchers)
      if (each.isUsable && each.load < (best?.load ?? Infinity)) best = each;
    const isWanted = best ? best.load > 0 : launchers.length === 0;
    if (isWanted && launcherWords && launchers.length < this.width)
      launchers.push(new Launcher(launcherWords));
    return best ?? launchers[0];
  }
}
