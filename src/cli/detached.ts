import { Writable } from 'node:stream';

import { Failure } from '../events/failure.js';
import { COMPLETED, EXIT } from '../events/verdict.js';
import { OutputStream } from '../io/output-stream.js';
import { Tail } from '../process/tail.js';
import { begin, removeEmptyStdout } from '../run/detached.js';
import { readRun } from '../run/history/reader.js';
import { HistoryRecorder } from '../run/history/recorder.js';
import type { Stdio } from '../command-line/global-flags.js';

/**
 * Surrounds a command that `startDetached` has started. Nobody reads its stderr, so if it ends
 * before it begins a run, as it does for an unknown flag, what it said there goes into its record.
 */
export async function asDetached(
  id: string,
  given: Stdio,
  work: (stdio: Stdio) => Promise<number>,
): Promise<number> {
  if (!begin(id)) return EXIT.failed;
  const said = new Tail();
  const stderr = new Writable({
    write(bytes: Buffer, _, done) {
      said.add(bytes);
      done();
    },
  });
  const exit = await work({ ...given, stderr: OutputStream.of(stderr), detachedId: id });
  const run = readRun(id);
  if (run) removeEmptyStdout(run);
  if (run?.outcome !== 'running') return exit;
  const recorder = new HistoryRecorder(id, { command: given.argv, isDetached: true });
  const [first = 'nothing was run', ...context] = said.lines();
  const message = first.replace(/^error: /, '');
  if (exit === 0) recorder.onEvent({ type: 'note', message });
  const failure = new Failure({ kind: 'Usage', message, context });
  recorder.end(exit === 0 ? COMPLETED : { outcome: 'failed', exit, failure });
  return exit;
}
