import type { ChildProcess } from 'node:child_process';

import { Reaper } from '../../src/process/reaper.js';

const reaper = new Reaper();

/** Has a detached child killed even if the tests are interrupted, when no `after` hook runs. */
export function guard(child: ChildProcess) {
  if (child.pid !== undefined) child.once('exit', reaper.killIfKilled(child.pid));
}
