import { Readable } from 'node:stream';
import { Worker } from 'node:worker_threads';

import { usage } from '../../events/failure.js';
import { deferred, ignore } from '../../async/waiting.js';

/* A launched group's stdin is its connection to the launcher, so the flow must not read it. */

/** How long the nodes get to end cleanly. */
const GRACE_MS = 4000;

const WATCHDOG_SCRIPT = `new (process.getBuiltinModule('node:net').Socket)({ fd: 0, writable: false })
  .on('error', () => {})
  .on('close', () => setTimeout(() => process.kill(process.pid, 'SIGKILL'), ${GRACE_MS}))
  .resume();`;

/** Watches stdin from a second thread, since a busy node could block this one for ever. */
export function dieWithLauncher(): void {
  new Worker(WATCHDOG_SCRIPT, { eval: true, execArgv: [] }).unref();
  // An open stdin would keep the event loop from draining, which is how deadlocks are found.
  process.stdin.unref();
}

/** Replaces stdin with an empty stream. The returned function makes reads of it fail. */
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
