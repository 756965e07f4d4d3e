import { fstatSync, statSync } from 'node:fs';
import { constants } from 'node:os';
import { isatty } from 'node:tty';

import { suspendAll } from '../process/suspend.js';
import { ignore } from '../async/waiting.js';

/** Calls `receive` for each signal that asks the command to end, and has Ctrl-Z suspend its children too. */
export function onEndingSignals(receive: (signal: NodeJS.Signals) => void): void {
  for (const signal of ['SIGINT', 'SIGTERM'] as const) process.on(signal, receive);
  process.on('SIGHUP', isDetached() ? ignore : receive);
  // Deferred, so that other listeners can clear the terminal first.
  process.on('SIGTSTP', () => setImmediate(suspendAll));
}

/** Detects `nohup` by its redirections, since Node resets an ignored SIGHUP. */
function isDetached(): boolean {
  if ([0, 1, 2].some(isatty)) return false;
  const stderr = fstatSync(2);
  return (
    stderr.isFile() || (stderr.isCharacterDevice() && stderr.rdev === statSync('/dev/null').rdev)
  );
}

export function exitFor(signal: NodeJS.Signals): number {
  return 128 + constants.signals[signal];
}
