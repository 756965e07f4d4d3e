import { builtFile } from '../own-programs.js';

/** The system's own. One on the PATH may be a slow wrapper. */
const PYTHON = '/usr/bin/python3';
/** It fails before Python 3.9 or Linux 5.3, and in a sandbox that forbids the call. */
const TRIAL = 'import posix; posix.pidfd_open(posix.getpid()); posix._exit(0)';
const TRIAL_MS = 5000;

/** The words that start a launcher, if one can work here. A run without one is laid out otherwise. */
export function launcherWords(python = PYTHON): string[] | undefined {
  if (process.platform !== 'linux' || process.env.CAPDAG_LAUNCHER === 'off') return undefined;
  const { spawnSync } = process.getBuiltinModule('node:child_process');
  const { status } = spawnSync(python, ['-ISc', TRIAL], { stdio: 'ignore', timeout: TRIAL_MS });
  return status === 0 ? [python, '-IS', builtFile('python/launcher.py')] : undefined;
}
