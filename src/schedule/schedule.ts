import { existsSync } from 'node:fs';
import { resolve } from 'node:path';

import { inputsOfRun } from '../command-line/parse-run.js';
import { Failure, toFailure } from '../events/failure.js';
import { statIfExists } from '../io/paths.js';
import type { Config } from '../project/config.js';
import { NOTIFY_KEYS, SCHEDULE_KEYS, type TurnOutcome } from '../project/schedule-keys.js';
import type { TomlTable } from '../project/toml-table.js';
import { Timing } from './timing.js';

/** A `[schedules.NAME]` that has no mistake, with its defaults filled in. */
export interface Schedule {
  readonly name: string;
  readonly machine: string;
  readonly args: readonly string[];
  /** The paths in `args` that every turn reads. */
  readonly inputs: readonly string[];
  readonly timing: Timing;
  readonly overlap: 'skip' | 'queue';
  readonly missed: 'skip' | 'once';
  readonly retries: number;
  readonly backoff: number;
  readonly paused: boolean;
  readonly notify: Notify;
}

export interface Notify {
  readonly on: readonly TurnOutcome[];
  /** As it is written, with its placeholders. */
  readonly webhook: string | undefined;
  readonly email: readonly string[];
}

type Words = Pick<Schedule, 'machine' | 'args'>;

const SAMPLE_TURNS = [
  { date: '2001-01-01', time: '01:00:00' },
  { date: '2002-02-02', time: '02:00:00' },
];

/** Each schedule of a file, or what is wrong with it. Throws if `schedules` is no table of names. */
export function schedulesOf(config: Config): Map<string, Schedule | Failure> {
  const all = config.schedules();
  const read = (name: string): Schedule | Failure => {
    try {
      return readSchedule(name, all.table(name), config.folder);
    } catch (thrown) {
      return toFailure(thrown);
    }
  };
  return new Map(all.keys.map((name) => [name, read(name)]));
}

export function mistakesIn(config: Config): Failure[] {
  try {
    return [...schedulesOf(config).values()].filter((each) => each instanceof Failure);
  } catch (thrown) {
    return [toFailure(thrown)];
  }
}

function readSchedule(name: string, table: TomlTable, folder: string): Schedule {
  const values = table.read(SCHEDULE_KEYS);
  const { machine, args = [], overlap = 'skip', missed = 'skip', paused = false } = values;
  const { retries = 0, backoff = 1 } = values;
  const timing = timingOf(table, values.cron, values.timezone);
  const { on = ['failed'], webhook, email = [] } = values.notify.read(NOTIFY_KEYS);
  if (values.notify.keys.length > 0 && webhook === undefined && email.length === 0)
    table.refuse('notify', 'tells nobody', 'add webhook = "{env.HOOK}", or email = ["…"]');
  if (args.includes('--no-history'))
    table.refuse('args', 'cannot have --no-history', 'the history says how a turn ended');
  const inputs = inputsIn(table, { machine, args });
  if (lacksMachine({ machine, paused }, folder))
    table.refuse('machine', `names ${machine}, which is not a file`, 'paths start at capdag.toml');
  const notify = { on: on as TurnOutcome[], webhook, email };
  return { name, machine, args, inputs, timing, overlap, missed, retries, backoff, paused, notify };
}

function timingOf(table: TomlTable, cron: string, zone: string | undefined): Timing {
  try {
    return new Timing(cron, zone);
  } catch (thrown) {
    const { kind, message, hint } = toFailure(thrown);
    return table.refuse(kind === 'InvalidZone' ? 'timezone' : 'cron', `= ${message}`, hint);
  }
}

function inputsIn(table: TomlTable, words: Words): string[] {
  try {
    return fixedInputsOf(words);
  } catch (thrown) {
    const { message, hint } = toFailure(thrown);
    return table.refuse('args', `cannot be run: ${message}`, hint);
  }
}

/** The inputs that are the same for every turn. Throws for words that `capdag run` would refuse. */
export function fixedInputsOf(words: Words): string[] {
  const [first, second] = SAMPLE_TURNS.map((turn) => inputsOfRun(filledIn(words, turn)));
  return first!.filter((path, at) => path === second![at] && !/^-$|[*?[{]/.test(path));
}

/** It is no mistake, since an input may be there by the time of a turn. */
export function missingInputs(inputs: readonly string[], folder: string): string[] {
  return inputs.filter((path) => !existsSync(resolve(folder, path)));
}

/** A pause is the way to keep a schedule whose machine is not there yet. */
export function lacksMachine(
  { machine, paused }: Pick<Schedule, 'machine' | 'paused'>,
  folder: string,
): boolean {
  const isNotation = machine.trimStart().startsWith('[');
  return !paused && !isNotation && !statIfExists(resolve(folder, machine))?.isFile();
}

/** Whoever wants to hear of failures also wants to hear of a run that was killed. */
export function isToldOf({ notify }: Schedule, outcome: TurnOutcome): boolean {
  const isFailure = outcome === 'aborted' || outcome === 'lost';
  return notify.on.includes(outcome) || (isFailure && notify.on.includes('failed'));
}

/** The words after `capdag` for the turn at this time. */
export function commandOf(schedule: Schedule, at: number): ['run', ...string[]] {
  return filledIn(schedule, schedule.timing.placeholdersAt(at));
}

function filledIn(
  { machine, args }: Words,
  { date, time }: Record<'date' | 'time', string>,
): ['run', ...string[]] {
  const filled = args.map((word) => word.replaceAll('{date}', date).replaceAll('{time}', time));
  return ['run', machine.startsWith('-') ? `./${machine}` : machine, ...filled];
}
