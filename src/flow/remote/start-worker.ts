import type { Socket } from 'node:net';
import type { Readable, Writable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { Worker } from 'node:worker_threads';

import type { FailureFacts } from '../../events/failure.js';
import { describeEnding, ProcessGroup } from '../../process/group.js';
import { pipeLines } from '../../process/pipe-lines.js';
import type { Reaper } from '../../process/reaper.js';
import { failureOf } from '../../sdk/errors.js';
import { ignore } from '../../async/waiting.js';
import { LOADED_MARKER } from './messages.js';
import { WorkerPort } from './port.js';

/** The build puts all bundles in one folder. */
const ENTRY = new URL('flow-worker.js', import.meta.url);

/** The thread or the process of one worker. */
export interface WorkerHandle {
  readonly port: WorkerPort;
  /** Resolves with how the worker ended, once all of its messages and output have arrived. */
  readonly gone: Promise<Pick<FailureFacts, 'message' | 'context' | 'cause'>>;
  kill(): void;
}

export function startThread(): WorkerHandle {
  const thread = new Worker(ENTRY);
  const port = new WorkerPort((bytes) => thread.postMessage(bytes), [thread]);
  thread.on('message', (bytes: Uint8Array) => port.receive(bytes));
  // The Worker options `stdout` and `stderr` would keep this process alive despite `unref`.
  forwardOutput({
    stdout: thread.stdout.unpipe().resume(),
    stderr: thread.stderr.unpipe().resume(),
  });
  let cause: unknown;
  thread.on('error', (thrown) => (cause = thrown));
  const gone: WorkerHandle['gone'] = new Promise((resolve) =>
    thread.once('exit', (status) => {
      if (cause === undefined)
        return resolve({ message: `its thread exited with status ${status}` });
      const { message, context } = failureOf(cause);
      resolve({ message: `its thread crashed: ${message}`, context, cause });
    }),
  );
  return { port, gone, kill: () => void thread.terminate().catch(ignore) };
}

export async function startProcess(reaper: Reaper, cwd: string): Promise<WorkerHandle> {
  const command = { program: process.execPath, args: [...nodeFlags(), fileURLToPath(ENTRY)] };
  const group = await ProcessGroup.start({ ...command, cwd, messages: true }, reaper);
  const { child } = group;
  child.stdin.end();
  forwardOutput(child);
  const handles = [child, child.channel!, child.stdout as Socket, child.stderr as Socket];
  const port = new WorkerPort((bytes) => child.send(bytes, ignore), handles);
  child.on('message', (bytes: Uint8Array) => port.receive(bytes));
  const gone = group.closed.then((end) => ({ message: `its process ${describeEnding(end)}` }));
  return { port, gone, kill: () => group.signal('SIGKILL') };
}

/** This process's Node flags, for a child. Loaders are kept; debugger and eval flags are not. */
export function nodeFlags(): string[] {
  return process.execArgv.filter(
    (flag, at, all) =>
      !/^--(inspect|input-type)/.test(flag) && !isEval(flag) && !isEval(all[at - 1]),
  );
}

function isEval(flag = ''): boolean {
  return /^(-e|-p|-pe|--eval|--print)$/.test(flag);
}

/** Forwards a worker's output to this process's. */
function forwardOutput({ stdout, stderr }: Pick<Worker, 'stdout' | 'stderr'>): void {
  passOnceLoaded(stdout, process.stdout);
  passOnceLoaded(stderr, process.stderr);
}

/** Skips what the module prints as it loads, since this process has printed that already. */
function passOnceLoaded(from: Readable, to: Writable): void {
  let seen = Buffer.alloc(0);
  from.on('data', function skip(bytes: Buffer) {
    seen = Buffer.concat([seen.subarray(-LOADED_MARKER.length), bytes]);
    const at = seen.indexOf(LOADED_MARKER);
    if (at < 0) return;
    pipeLines(from.off('data', skip), to);
    from.unshift(seen.subarray(at + LOADED_MARKER.length));
  });
}
