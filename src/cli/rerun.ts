import { fstatSync } from 'node:fs';

import { toFailure, usage } from '../events/failure.js';
import type { FailedInputs } from '../run/failed-inputs.js';
import { findRun, type RecordedRun, SeriesReader } from '../run/history/reader.js';
import type { CommandContext } from './commands/actions.js';

export interface RerunFlags {
  readonly failed?: true;
  readonly output?: string;
}

/** The command line to run in place of `capdag rerun`. */
export interface Rerun {
  readonly words: readonly string[];
  readonly only: FailedInputs | undefined;
  readonly variables: readonly string[] | undefined;
}

/** Moves to the run's folder. Undefined if there is nothing to do. */
export function prepareRerun({
  words: [id],
  flags,
  printer,
}: CommandContext<RerunFlags>): Rerun | undefined {
  const named = findRun(id);
  // The failed items of an attempt that was refused are still those that it was to do.
  const run = flags.failed && named.was_refused ? findRun(named.failed_of) : named;
  const { command: words, variables } = run;
  const refuse = (why: string, hint: string): never => {
    throw usage(`the run ${run.id} cannot be run again: ${why}`, hint);
  };
  if (run.outcome === 'running') refuse('it is still going', 'wait for it, or stop it');
  if (words === undefined) return refuse('it has no command on record', 'start it as before');
  if (run.is_masked)
    refuse('its command may have held a secret, which was not recorded', 'type it again');
  const unset = variables?.filter((name) => process.env[name] === undefined).join(', ');
  if (unset) refuse(`it had its own values of ${unset}, which are not recorded`, 'set them again');
  const only = flags.failed ? failedInputsOf(run, flags, refuse) : undefined;
  if (only === 'none') return void printer.print(`No item failed in run ${run.id}.`);
  if (run.stdin && (!only || run.stdin === 'data') && fstatSync(0).isCharacterDevice())
    refuse('it read stdin, which is not recorded', 'pipe the same data into `capdag rerun`');
  try {
    process.chdir((process.env.PWD = run.folder));
  } catch (thrown) {
    throw toFailure(thrown, `cannot go to ${run.folder}`);
  }
  return { words, only, variables };
}

const USE_RESUME = 'run all of it again; with --resume, a run repeats only what is missing';

function failedInputsOf(
  { id, outcome, stdin, is_incomplete }: RecordedRun,
  { output }: RerunFlags,
  refuse: (why: string, hint: string) => never,
): FailedInputs | 'none' {
  if (is_incomplete) refuse('part of its record could not be written', USE_RESUME);
  const reader = new SeriesReader(id, 'failures');
  const failures = reader.next();
  const endedEarly = outcome !== 'tolerated' && outcome !== 'completed';
  if (failures.length === 0)
    return endedEarly && outcome !== 'stopped'
      ? refuse('it ended early, with no item at fault', USE_RESUME)
      : 'none';
  if (reader.hasGap) refuse('it had more failures than are recorded', USE_RESUME);
  if (failures.some(({ input }) => input === 'secret'))
    refuse('a failed line may have held a secret, and was not recorded', USE_RESUME);
  const inputs = failures.flatMap(({ input }) =>
    typeof input === 'object' && input ? [input] : [],
  );
  // One line may have failed in several steps, and two lines may be equal.
  const lines = new Map(
    inputs.flatMap((input) => ('line' in input ? [[input.index, input.line]] : [])),
  );
  return {
    of: id,
    paths: [...new Set(inputs.flatMap((input) => ('path' in input ? [input.path] : [])))],
    lines: [...lines].sort(([a], [b]) => a - b).map(([, line]) => line),
    places: failures.map(({ step, item, source }) => ({ step, item, source })),
    hasOthers: inputs.length < failures.length,
    endedEarly,
    stdin,
    hasOwnFolder: output !== undefined,
  };
}
