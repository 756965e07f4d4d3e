import type { ChildProcessWithoutNullStreams, SpawnOptions } from 'node:child_process';
import { type EventEmitter, once } from 'node:events';
import { closeSync } from 'node:fs';
import type { Socket } from 'node:net';

import { ignore } from '../async/waiting.js';
import type { Pipes, PipePool, Streams } from './pipes.js';
import type { Reaper } from './reaper.js';
import { withoutSecret } from './secret.js';
import type { PrewarmedProcess } from './prewarmed.js';
import { Tail } from './tail.js';

export interface Command {
  readonly program: string;
  readonly args: readonly string[];
  readonly cwd?: string;
  readonly env?: NodeJS.ProcessEnv;
  /** For a child that is Node: opens its message channel. */
  readonly messages?: boolean;
  /** For a child that may open /dev/stdin, /dev/stdout or /dev/stderr. */
  readonly pipes?: PipePool;
  /** For Node started without options: a process that is already booting, to use if it fits. */
  readonly prewarmed?: PrewarmedProcess | undefined;
}

export type Ending =
  | { readonly how: 'exited'; readonly status: number }
  | { readonly how: 'signalled'; readonly signal: string };

export function describeEnding(ending: Ending): string {
  return ending.how === 'exited'
    ? `exited with status ${ending.status}`
    : `was ended by ${ending.signal}`;
}

export function signalGroup(leader: number, name: NodeJS.Signals): void {
  try {
    process.kill(-leader, name);
  } catch {
    // The group is already empty.
  }
}

/** A group's first process. It emits `exit` and `close` as a ChildProcess does. */
export type Leader = EventEmitter & Streams;

const LINGER_MS = 500;

/**
 * A child in a process group of its own, so that the terminal's Ctrl-C does not reach it.
 * Its own children end when it does, and all of them end if this process is killed.
 */
export class ProcessGroup<Child extends Leader = ChildProcessWithoutNullStreams> {
  /** Settles when the child has exited and its pipes have closed. */
  readonly closed: Promise<Ending>;
  private readonly tail = new Tail();
  hasExited = false;
  private linger: NodeJS.Timeout | undefined;

  constructor(
    readonly child: Child,
    private readonly pid: number,
    /** Unset if a launcher has started it, and so guards it. */
    reaper: Reaper | undefined,
    pipes: Pipes | undefined,
  ) {
    const unguard = reaper?.killIfKilled(pid);
    child.stdin.on('error', ignore);
    child.stderr.on('data', (bytes: Buffer) => this.tail.add(bytes));
    child.once('exit', () => {
      this.signal('SIGKILL');
      this.hasExited = true;
      unguard?.();
      pipes?.stdin.destroy();
      this.dropPipesWhenIdle();
    });
    const ended = new Promise<Ending>((resolve) => {
      child.once('close', (status: number | null, signal: string | null) =>
        resolve(signal ? { how: 'signalled', signal } : { how: 'exited', status: status ?? 0 }),
      );
    });
    this.closed = Promise.all([ended, pipes?.closed]).then(([ending]) => {
      clearTimeout(this.linger);
      pipes?.release();
      return ending;
    });
  }

  /** Rejects with the system's error if the program cannot be started. */
  static async start(command: Command, reaper: Reaper): Promise<ProcessGroup> {
    reaper.start();
    const { program, args, cwd } = command;
    const env = withoutSecret(command.env);
    const { spawn } = process.getBuiltinModule('node:child_process');
    const pipes = command.pipes && (await command.pipes.lend());
    const ends = pipes?.childEnds ?? (['pipe', 'pipe', 'pipe'] as const);
    const channel: SpawnOptions = command.messages
      ? { stdio: [...ends, 'ipc'], serialization: 'advanced' }
      : { stdio: [...ends] };
    let unguard: (() => void) | undefined;
    try {
      // The program is already running by the time `spawn` gives its id.
      unguard = pipes && (await reaper.killHoldersIfKilled(pipes.childEnds));
      const early = command.prewarmed?.takeFor(args);
      const child = early ?? spawn(program, args, { cwd, env, detached: true, ...channel });
      if (child.pid === undefined) throw (await once(child, 'error'))[0];
      const piped = child as ChildProcessWithoutNullStreams;
      const { stdin, stdout, stderr } = pipes ?? piped;
      Object.assign(child, { stdin, stdout, stderr });
      const group = new ProcessGroup(piped, child.pid, reaper, pipes);
      if (early) command.prewarmed?.become(args);
      return group;
    } catch (thrown) {
      for (const stream of [pipes?.stdin, pipes?.stdout, pipes?.stderr]) stream?.destroy();
      pipes?.release();
      throw thrown;
    } finally {
      unguard?.();
      for (const end of pipes?.childEnds ?? []) closeSync(end);
    }
  }

  signal(name: NodeJS.Signals): void {
    if (!this.hasExited) signalGroup(this.pid, name);
  }

  /** The last lines that it wrote to stderr. */
  stderrTail(): string[] {
    return this.tail.lines();
  }

  /** A daemon that left the group may hold the pipes for ever. Output still unread is kept. */
  private dropPipesWhenIdle(): void {
    const { stdout, stderr } = this.child;
    const before = (stdout as Socket).bytesRead;
    this.linger = setTimeout(() => {
      setImmediate(() => {
        if (stdout.readableLength > 0 || (stdout as Socket).bytesRead > before) {
          return stdout.destroyed ? stderr.destroy() : this.dropPipesWhenIdle();
        }
        stdout.destroy();
        stderr.destroy();
      });
    }, LINGER_MS);
  }
}
