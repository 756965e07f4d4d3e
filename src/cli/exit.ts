import { constants } from 'node:os';

export function exitFor(signal: NodeJS.Signals): number {
  return 128 + constants.signals[signal];
}
