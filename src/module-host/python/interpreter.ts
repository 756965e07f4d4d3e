import { type ChildProcess, spawn } from 'node:child_process';
import { constants } from 'node:os';
import { join, relative } from 'node:path';
import type { Duplex } from 'node:stream';

import { deferred, ignore } from '../../async/waiting.js';
import type { Failure } from '../../events/failure.js';
import { CapError, failureOf } from '../../sdk/errors.js';
import { ItemBatch } from '../../values/item-batch.js';
import type { Ask, Loaded, PythonError, PythonReply } from './messages.js';

const LENGTHS_BYTES = 8;
const WHICH_PYTHON =
  'the interpreter is `python` in capdag.toml, else the `.venv` beside that, else `python3`';

export interface PythonMessage<Head> {
  readonly head: Head;
  readonly values: ItemBatch;
}

/**
 * One Python process with the module loaded. It is in this process's group, and so ends with it.
 * If it dies, so does this process, since the engine knows whom to blame and what to run again.
 */
export class Interpreter {
  readonly loaded: Promise<PythonMessage<Loaded>>;
  /** Who gets the replies to each open job. */
  readonly jobs = new Map<number, (reply: PythonMessage<PythonReply>) => void>();
  /** For each cap and argument, the value that was sent last. */
  readonly sentArgs = new Map<string, unknown>();
  private readonly child: ChildProcess;
  private readonly socket: Duplex;
  private readonly greeting = deferred<PythonMessage<Loaded>>();
  private readonly gone = deferred();
  private state: 'loading' | 'serving' | 'ending' = 'loading';
  private unread: Buffer[] = [];
  private missing = LENGTHS_BYTES;

  constructor(program: string, module: string) {
    const shim = join(import.meta.dirname, 'python');
    this.loaded = this.greeting.promise;
    this.child = spawn(program, ['-u', shim, module], { stdio: ['ignore', 2, 2, 'pipe'] });
    this.socket = this.child.stdio[3] as Duplex;
    this.socket.on('data', (bytes: Buffer) => this.receive(bytes)).on('error', ignore);
    this.child.on('error', ({ code }: NodeJS.ErrnoException) => {
      const why = code === 'ENOENT' ? 'was not found' : `cannot be started (${code})`;
      this.greeting.reject(new CapError(`its Python, ${program}, ${why}`, { hint: WHICH_PYTHON }));
    });
    // What it said last is read first.
    this.child.on('exit', (status, signal) => setImmediate(() => this.exited(status, signal)));
  }

  send(ask: Ask, values = ItemBatch.EMPTY): void {
    const { payload, count } = values.asPayload();
    const head = Buffer.from(JSON.stringify({ ...ask, count }));
    const lengths = Buffer.allocUnsafe(LENGTHS_BYTES);
    lengths.writeUInt32BE(head.length);
    lengths.writeUInt32BE(payload.length, 4);
    this.socket.write(Buffer.concat([lengths, head, payload]));
  }

  /** Raises an exception in the function that has the main thread. */
  interrupt(): void {
    this.child.kill('SIGUSR2');
  }

  /** Lets Python end by itself, so that it closes its files and runs `atexit`. */
  close(): Promise<void> {
    this.state = 'ending';
    this.socket.end();
    return this.gone.promise;
  }

  /** Ends this process too, so that the engine learns of the loss. */
  die(why: string): never {
    process.stderr.write(`Python is killed, since ${why}\n`);
    this.child.kill('SIGKILL');
    process.exit(1);
  }

  /** Its open jobs fail with this message. */
  async kill(message: string): Promise<void> {
    this.state = 'ending';
    this.socket.destroy();
    this.child.kill('SIGKILL');
    await this.gone.promise;
    const error: PythonError = { message, class: 'environment', code: 'CARTRIDGE_DIED' };
    for (const [id, take] of this.jobs)
      take({ head: { id, state: 'failed', error }, values: ItemBatch.EMPTY });
  }

  private receive(bytes: Buffer): void {
    this.unread.push(bytes);
    if ((this.missing -= bytes.length) > 0) return;
    let rest = this.unread.length === 1 ? bytes : Buffer.concat(this.unread);
    for (;;) {
      const headEnd = LENGTHS_BYTES + (rest.length < LENGTHS_BYTES ? 0 : rest.readUInt32BE());
      const end = headEnd + (rest.length < LENGTHS_BYTES ? 0 : rest.readUInt32BE(4));
      if ((this.missing = end - rest.length) > 0) break;
      const head = JSON.parse(rest.toString('utf8', LENGTHS_BYTES, headEnd)) as PythonReply &
        Loaded & { count: number };
      const payload = rest.subarray(headEnd, end);
      const values = ItemBatch.fromPayload({ payload, count: head.count })!;
      rest = rest.subarray(end);
      if (this.state !== 'loading') this.jobs.get(head.id)?.({ head, values });
      else {
        this.state = 'error' in head ? 'ending' : 'serving';
        this.greeting.resolve({ head, values });
      }
    }
    this.unread = rest.length > 0 ? [rest] : [];
  }

  private exited(status: number | null, signal: NodeJS.Signals | null): void {
    const how = signal ? `was ended by ${signal}` : `exited with status ${status}`;
    this.gone.resolve();
    if (this.state === 'loading') {
      const message = `its Python, ${this.child.spawnfile}, ${how} while it loaded`;
      this.greeting.reject(new CapError(message, { hint: WHICH_PYTHON }));
    }
    if (this.state !== 'serving') return;
    process.stderr.write(`Python ${how}\n`);
    // The engine then says that the system may have run out of memory.
    if (signal === 'SIGKILL') process.kill(process.pid, signal);
    process.exit(signal ? 128 + constants.signals[signal] : (status ?? 1));
  }
}

/** `file:line`, with the column if that is known. */
export function placeOf({ place }: PythonError): string | undefined {
  if (!place) return undefined;
  const [file, ...position] = place;
  const near = relative(process.cwd(), file);
  return [near.startsWith('..') ? file : near, ...position].join(':');
}

export function failureOfPython(error: PythonError): Failure {
  const { message, code, ...facts } = error;
  // With a `syscall`, a full disk is known for what it is.
  const system = code && !facts.class ? { syscall: 'python' } : {};
  const failure = failureOf(Object.assign(new Error(message), facts, system, code && { code }));
  const place = placeOf(error);
  return failure.with({ context: place ? [`thrown from ${place}`] : [] });
}
