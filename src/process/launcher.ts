import type { ChildProcess } from 'node:child_process';
import { EventEmitter } from 'node:events';
import { closeSync, openSync, readFileSync } from 'node:fs';
import type { Socket } from 'node:net';
import { constants } from 'node:os';

import { type Deferred, deferred, ignore } from '../async/waiting.js';
import { type Ending, type Leader, ProcessGroup, signalGroup } from './group.js';
import { onMessage, send } from './launcher-link.js';
import { takePipes } from './pipes.js';

/**
 * The folder and the variables of a program. Pass the same object each time, since it is sent only
 * when it changes.
 */
export interface ProgramEnvironment {
  readonly cwd: string;
  readonly env: NodeJS.ProcessEnv;
}

export interface SpawnRequest {
  readonly program: string;
  readonly args: readonly string[];
  readonly environment: ProgramEnvironment;
  /** The start of its input, or all of it. */
  readonly stdin: Buffer;
  readonly isAllInput: boolean;
  /** How long to wait for its end, during which it is not read and cannot be signalled. */
  readonly waitMs: number;
}

/** A program that has ended, with its whole group. */
export interface Finished {
  readonly ending: Ending;
  readonly stdout: Buffer;
  readonly stderr: Buffer;
}

export interface Running {
  /** It may already have exited. */
  readonly group: ProcessGroup<Leader>;
  /** How many bytes of `stdin` it has been given. */
  readonly written: number;
}

type Answer = Deferred<Finished | Running | undefined>;

const KILLED: Ending = { how: 'signalled', signal: 'SIGKILL' };
const WAKE_MS = 1000;
const NOTHING = Buffer.alloc(0);

/**
 * A small process that starts programs. Forking Node and making streams for three pipes costs more
 * than a small program does, and a launcher needs neither for one that ends soon.
 */
export class Launcher {
  /** Undefined until it is ready or gone. */
  isUsable: boolean | undefined;
  /** Resolves once `isUsable` is known. */
  readonly settled: Promise<void>;
  private readonly starting = new Map<number, Answer>();
  private readonly running = new Map<number, Leader>();
  private child: ChildProcess | undefined;
  private waker: NodeJS.Timeout | undefined;
  private link: Socket | undefined;
  private environment: ProgramEnvironment | undefined;
  private count = 0;
  /** Where its descriptors can be opened. */
  private folder = '';
  private pidFile: number | undefined;

  constructor([program, ...args]: readonly string[]) {
    this.settled = new Promise<void>((resolve) => {
      const { spawn } = process.getBuiltinModule('node:child_process');
      const stdio = ['ignore', 'ignore', 'ignore', 'pipe'] as const;
      const child = (this.child = spawn(program!, args, { stdio: [...stdio], cwd: '/' }));
      child.on('error', ignore).unref();
      if (child.pid === undefined) return resolve();
      const link = (this.link = child.stdio[3] as Socket);
      link.on('error', ignore).on('close', resolve);
      link.on('close', () => this.lost());
      onMessage(link, (fields) => {
        if (this.isUsable) return this.hear(fields);
        this.greet(fields);
        resolve();
      });
    })
      .catch(ignore)
      .then(() => void (this.isUsable ??= false));
  }

  /** The programs that it has been asked for, and has not reported on. */
  get load(): number {
    return this.starting.size;
  }

  /** Gives undefined if it could not start the program, for whatever reason. */
  start(launch: SpawnRequest): Promise<Finished | Running | undefined> {
    const { program, args, environment, stdin, isAllInput, waitMs } = launch;
    const link = this.link!.ref();
    if (environment !== this.environment) {
      const variables = Object.entries(environment.env).filter(([, value]) => value !== undefined);
      send(link, ['place', environment.cwd, ...(variables.flat() as string[])]);
      this.environment = environment;
    }
    const [id, answer] = [this.count++, deferred<Finished | Running | undefined>()];
    this.starting.set(id, answer);
    send(link, ['start', `${id}`, `${waitMs}`, stdin, isAllInput ? '1' : '', program, ...args]);
    this.keepAwake();
    return answer.promise;
  }

  private get isBusy(): boolean {
    return this.starting.size + this.running.size > 0;
  }

  /** If something stopped the launcher alone, no program's end would be heard of, even after a timeout. */
  private keepAwake(): void {
    this.waker ??= setTimeout(() => {
      this.waker = undefined;
      if (this.isBusy && this.child!.kill('SIGCONT')) this.keepAwake();
    }, WAKE_MS).unref();
  }

  private greet([, pid, pidFile]: Buffer[]): void {
    this.folder = `/proc/${String(pid)}/fd`;
    try {
      this.pidFile = openSync(`${this.folder}/${String(pidFile)}`, 'r');
      this.isUsable = true;
      this.link!.unref();
    } catch {
      // Its pipes could not be taken either.
      this.link!.destroy();
    }
  }

  private hear(fields: Buffer[]): void {
    const [kind, id] = [fields[0]!.toString(), numberIn(fields[1])];
    const answer = this.starting.get(id);
    this.starting.delete(id);
    if (kind === 'refused') answer!.resolve(undefined);
    else if (kind === 'exited') this.exited(id, endingOf(numberIn(fields[2])));
    else if (kind === 'running') this.takeOver(id, fields, answer!);
    else {
      const ending = endingOf(numberIn(fields[2]));
      answer!.resolve({ ending, stdout: fields[3]!, stderr: fields[4]! });
    }
    // An idle launcher must not keep this process alive.
    if (!this.isBusy) this.link!.unref();
  }

  private takeOver(id: number, fields: Buffer[], answer: Answer): void {
    const [pid, written] = [numberIn(fields[2]), numberIn(fields[3])];
    const paths = fields
      .slice(4)
      .map((fd) => (numberIn(fd) < 0 ? '' : `${this.folder}/${String(fd)}`));
    try {
      const pipes = takePipes(paths);
      const { stdin, stdout, stderr } = pipes;
      const leader = Object.assign(new EventEmitter(), { stdin, stdout, stderr });
      this.running.set(id, leader);
      answer.resolve({ group: new ProcessGroup<Leader>(leader, pid, undefined, pipes), written });
    } catch (thrown) {
      signalGroup(pid, 'SIGKILL');
      answer.reject(thrown);
    }
    send(this.link!, ['taken', `${id}`]);
  }

  private exited(id: number, ending: Ending): void {
    const leader = this.running.get(id);
    const how = ending.how === 'exited' ? [ending.status, null] : [null, ending.signal];
    this.running.delete(id);
    leader?.emit('exit', ...how);
    leader?.emit('close', ...how);
  }

  /** The launcher has been killed, so its programs are too. */
  private lost(): void {
    this.isUsable = false;
    if (this.pidFile === undefined) return;
    const [line] = readFileSync(this.pidFile, 'latin1').split('\n');
    closeSync(this.pidFile);
    for (const pid of line!.match(/\d+/g) ?? []) signalGroup(Number(pid), 'SIGKILL');
    for (const id of this.running.keys()) this.exited(id, KILLED);
    for (const answer of this.starting.values())
      answer.resolve({ ending: KILLED, stdout: NOTHING, stderr: NOTHING });
  }
}

function numberIn(field: Buffer | undefined): number {
  return Number(field!.toString());
}

function endingOf(waitStatus: number): Ending {
  const number = waitStatus & 127;
  if (number === 0) return { how: 'exited', status: waitStatus >> 8 };
  const [name] = Object.entries(constants.signals).find(([, each]) => each === number) ?? [];
  return { how: 'signalled', signal: name ?? `signal ${number}` };
}
