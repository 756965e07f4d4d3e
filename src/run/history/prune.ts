import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';

import { historyFolder } from '../../io/home.js';
import { statIfExists } from '../../io/paths.js';
import { readRun, runIds } from './reader.js';

const MAX_RUNS = 2000;
/** Runs are removed a hundred at a time, so that most runs have none to remove. */
const RUNS_LEFT = 1900;
/** Of one schedule's completed runs, once the history is full. */
const SCHEDULED_LEFT = 200;
const MAX_BYTES = 1 << 28;
/** Only a larger run adds up the sizes of all, which would slow a short one. */
export const SMALL_RUN_BYTES = 1 << 16;

/** Removes the oldest runs that have ended, down to the limit on their number, and perhaps on their size. */
export function prune(bySize: boolean): void {
  const isFull = readdirSync(historyFolder()).length > MAX_RUNS;
  if (!isFull && !bySize) return;
  if (isFull) routineRuns().forEach(remove);
  let bytes = 0;
  for (const [count, id] of runIds().entries()) {
    if (bySize && bytes <= MAX_BYTES) bytes += sizeOf(join(historyFolder(), id));
    if (
      ((count < RUNS_LEFT || !isFull) && bytes <= MAX_BYTES) ||
      readRun(id)?.outcome === 'running'
    )
      continue;
    remove(id);
  }
}

/** These go first, since a schedule that runs every minute would push out all else in two days. */
function routineRuns(): string[] {
  const counts = new Map<string, number>();
  return runIds().filter((id) => {
    const run = readRun(id);
    if (run?.outcome !== 'completed' || !run.started_by?.startsWith('schedule ')) return false;
    const key = `${run.started_by} in ${run.folder}`;
    counts.set(key, (counts.get(key) ?? 0) + 1);
    return counts.get(key)! > SCHEDULED_LEFT;
  });
}

function remove(id: string): void {
  rmSync(join(historyFolder(), id), { recursive: true, force: true, maxRetries: 2 });
}

function sizeOf(folder: string): number {
  try {
    return readdirSync(folder).reduce(
      (sum, name) => sum + (statIfExists(join(folder, name))?.size ?? 0),
      0,
    );
  } catch {
    // Another run has just removed it.
    return 0;
  }
}
