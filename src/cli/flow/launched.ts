import { Readable } from 'node:stream';
import { Worker } from 'node:worker_threads';

import { usage } from '../../events/failure.js';
import { deferred, ignore } from '../../async/waiting.js';

/* A launched group's stdin is its tie to the launcher, and the flow's own code runs beside that. */

/** Time for the nodes to end in good order. */
const GRACE_MS = 4000;

const WATCHDOG_SCRIPT = `new (process.getBuiltinModule('node:net').Socket)({ fd: 0, writable: false })
  .on('error', () => {})
  .on('close', () => setTimeout(() => process.kill(process.pid, 'SIGKILL'), ${GRACE_MS}))
  .resume();`;

/** A node that never returns would hide the end of stdin from this thread, but not from another. */
export function dieWithLauncher(): void {
  new Worker(WATCHDOG_SCRIPT, { eval: true, execArgv: [] }).unref();
  // Or else Node would never find that it has nothing left to do.
  process.stdin.unref();
}

/** Gives the module a stdin that stays silent. After the function returned, reading it fails. */
export function withholdStdin(): () => void {
  const asked = deferred();
  const stdin = new Readable({ read: () => asked.resolve() });
  Object.defineProperty(process, 'stdin', { value: stdin });
  const failure = usage(
    'a launched group has no stdin',
    'leave the node that reads it in no group',
  );
  return () => void asked.promise.then(() => stdin.destroy(failure), ignore);
}
