import { once } from 'node:events';
import { closeSync, constants, existsSync, openSync, writeSync } from 'node:fs';
import type { Readable, Writable } from 'node:stream';

import { ignore } from '../async/waiting.js';

/*
 * What Node calls a pipe to a child is a socket, and Linux opens no socket as /dev/stdin,
 * /dev/stdout or /dev/stderr. A FIFO would not do: opening one hangs once its writer has left. So a
 * shell makes true pipes, and they are taken from it through /proc. An O_PATH descriptor keeps a
 * pipe without being one of its ends, and ends can be opened from it for one child after another.
 */
const SCRIPT = `exec 3<&0
: | { : | { : | { cd -P /proc/self && pwd && read -r _ <&3; } 4<&0; } 5<&0; } 6<&0`;
const MADE_FDS = [4, 5, 6];
const O_PATH = 0o10000000;
const { O_RDONLY, O_WRONLY } = constants;

export interface Streams {
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly stderr: Readable;
}

/** The three pipes of one child. */
export interface Pipes extends Streams {
  /** Settles when all three streams have closed. */
  readonly closed: Promise<unknown>;
  /** Returns the pipes to the pool. Call it once they have closed and the child has exited. */
  release(): void;
}

interface LentPipes extends Pipes {
  /** The child's ends. The caller closes them after starting it. */
  readonly childEnds: readonly number[];
}

/** Opens this process's ends of pipes that another has made. An empty path is a closed stdin. */
export function takePipes(paths: readonly string[]): Pipes {
  const wanted = paths.map((path, fd) => [path, fd === 0 ? O_WRONLY : O_RDONLY] as const);
  const ends = openAll(wanted.filter(([path]) => path !== ''));
  return { ...streamsOf(paths[0] === '' ? [undefined, ...ends] : ends), release: ignore };
}

function streamsOf(ends: readonly (number | undefined)[]): Omit<Pipes, 'release'> {
  const { Socket } = process.getBuiltinModule('node:net');
  const ours = [0, 1, 2].map(
    (fd) => new Socket({ fd: ends[fd], readable: fd > 0, writable: fd === 0 }),
  );
  const closed = Promise.all(ours.map((end) => new Promise((done) => end.once('close', done))));
  if (ends[0] === undefined) ours[0]!.destroy();
  return { stdin: ours[0]!, stdout: ours[1]!, stderr: ours[2]!, closed };
}

/** Lends pipes to children. Making them takes longer than a small program runs, so they are reused. */
export class PipePool {
  /** Elsewhere /dev/stdin is a copy of the descriptor, which works for a socket too. */
  private readonly isNeeded = existsSync('/proc/self/fd');
  private readonly idle: number[][] = [];

  async lend(): Promise<LentPipes | undefined> {
    if (!this.isNeeded) return undefined;
    const handles = this.idle.pop() ?? (await makePipes());
    let ends: number[];
    try {
      ends = openAll([
        ...handles.map((handle, fd) => [pathOf(handle), fd === 0 ? O_WRONLY : O_RDONLY] as const),
        ...handles.map((handle, fd) => [pathOf(handle), fd === 0 ? O_RDONLY : O_WRONLY] as const),
      ]);
    } catch (thrown) {
      this.idle.push(handles);
      throw thrown;
    }
    const { stdin, stdout, stderr, closed } = streamsOf(ends);
    const release = (): void => {
      // A daemon may still hold an end, and must not get the next child's data.
      const isFree = stdout.readableEnded && stderr.readableEnded && hasNoReader(handles[0]!);
      if (isFree) this.idle.push(handles);
      else for (const handle of handles) closeSync(handle);
    };
    return { stdin, stdout, stderr, childEnds: ends.slice(3), closed, release };
  }
}

async function makePipes(): Promise<number[]> {
  const { spawn } = process.getBuiltinModule('node:child_process');
  const shell = spawn('/bin/sh', ['-c', SCRIPT], { env: {} });
  if (shell.pid === undefined) throw (await once(shell, 'error'))[0];
  const gone = once(shell, 'close');
  try {
    const folder: unknown = (await Promise.race([once(shell.stdout, 'data'), gone]))[0];
    if (!Buffer.isBuffer(folder)) throw new Error('/bin/sh could not make its pipes');
    return openAll(MADE_FDS.map((fd) => [`${folder.toString().trim()}/fd/${fd}`, O_PATH]));
  } finally {
    shell.stdin.destroy();
    await gone;
  }
}

function pathOf(handle: number): string {
  return `/proc/self/fd/${handle}`;
}

/** Opens all of them, or none. */
function openAll(files: readonly (readonly [path: string, flags: number])[]): number[] {
  const opened: number[] = [];
  try {
    for (const [path, flags] of files) opened.push(openSync(path, flags));
    return opened;
  } catch (thrown) {
    for (const descriptor of opened) closeSync(descriptor);
    throw thrown;
  }
}

/** Once its last end is closed, a pipe is also empty, and so is safe to reuse. */
function hasNoReader(handle: number): boolean {
  let writer: number | undefined;
  try {
    writer = openSync(pathOf(handle), O_WRONLY | constants.O_NONBLOCK);
    writeSync(writer, '\n');
    return false;
  } catch (thrown) {
    return (thrown as NodeJS.ErrnoException).code === 'EPIPE';
  } finally {
    if (writer !== undefined) closeSync(writer);
  }
}
