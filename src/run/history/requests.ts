import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { historyFolder } from '../../io/home.js';
import { writeAtomically } from '../../io/write-atomically.js';

/*
 * Another process asks a run to stop or abort by a file in the run's folder. Unlike a signal, that
 * cannot reach a stranger that has been given the same process id, and it works across hosts.
 */

export const REQUESTS = ['stop', 'abort'] as const;
export type RunRequest = (typeof REQUESTS)[number];

export function makeRequest(id: string, request: RunRequest, by: string): void {
  writeAtomically(join(historyFolder(), id, request), by, { flush: false });
}

/** Undefined if nobody has asked. */
export function requestedBy(folder: string, request: RunRequest): string | undefined {
  try {
    return readFileSync(join(folder, request), 'utf8');
  } catch {
    return undefined;
  }
}
