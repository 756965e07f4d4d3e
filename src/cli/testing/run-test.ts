import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { buffer } from 'node:stream/consumers';

import { ignore } from '../../async/waiting.js';
import type { Reaper } from '../../process/reaper.js';
import { Tail } from '../../process/tail.js';
import { exitFor } from '../signals.js';
import type { TestCase } from './cases.js';

/** The longest that a timer can wait. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export interface TestRun {
  /** Undefined if it timed out. */
  readonly exit: number | undefined;
  readonly stdout: Buffer;
  /** Its last lines. */
  readonly stderr: readonly string[];
}

/** Runs `capdag run` in a process of its own, since a process has only one current folder. */
export async function runTest(
  test: TestCase,
  flags: readonly string[],
  cwd: string,
  reaper: Reaper,
): Promise<TestRun> {
  const { machine, args = [], stdin, timeout, results } = test;
  const output = results !== undefined && test.flags.output === undefined ? ['-o', results] : [];
  const words = [process.argv[1]!, 'run', ...flags, ...output, machine, ...args];
  const child = spawn(process.execPath, words, {
    cwd,
    env: { ...process.env, PWD: cwd },
    stdio: [stdin === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe'],
    detached: true,
  });
  const closed = once(child, 'close') as Promise<[number | null, NodeJS.Signals]>;
  const unguard = child.pid === undefined ? ignore : reaper.killIfKilled(child.pid);
  // The run's own reaper then ends all that it has started.
  const timer =
    timeout && setTimeout(() => child.kill('SIGKILL'), Math.min(timeout * 1000, MAX_TIMER_MS));
  const tail = new Tail();
  child.stdin?.on('error', ignore).end(stdin);
  child.stderr!.on('data', (bytes: Buffer) => tail.add(bytes));
  const [[status, signal], stdout] = await Promise.all([closed, buffer(child.stdout!)]);
  clearTimeout(timer);
  unguard();
  return {
    exit: child.killed ? undefined : (status ?? exitFor(signal)),
    stdout,
    stderr: tail.lines(),
  };
}
