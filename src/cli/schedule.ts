import { createReadStream } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

import { escapeLines } from '../events/escape.js';
import { type Failure, usage } from '../events/failure.js';
import { EXIT } from '../events/verdict.js';
import { statIfExists } from '../io/paths.js';
import { counted } from '../report/format.js';
import type { StderrPrinter } from '../report/stderr-printer.js';
import { table } from '../report/table.js';
import { readRun, SeriesReader } from '../run/history/reader.js';
import { describeEvent, localTime } from '../run/history/story.js';
import { standingOf } from '../schedule/overview.js';
import { ScheduleFile } from '../schedule/schedule-file.js';
import { Scheduler, type SchedulerLog } from '../schedule/scheduler.js';
import type { Delivery, EndedTurn } from '../schedule/state.js';
import { StateStore } from '../schedule/store.js';
import type { CommandContext } from './commands/actions.js';
import { jsonLine } from './history.js';
import { exitFor, onEndingSignals } from './signals.js';

const POLL_MS = 100;
const FAILURES_SHOWN = 10;
/** `schedule run` starts no attempt at a notification later than this after its run. */
const NOTIFYING_MS = 8000;

/** `capdag schedule list`. A mistake in one schedule does not hide the others. */
export function list({ flags, stdout, printer }: CommandContext): number {
  const file = openFile(printer);
  const state = new StateStore(process.cwd()).read();
  const all = [...file.schedules.values()].map((schedule) => {
    const { name, timing, paused } = schedule;
    const next = paused ? null : timing.shown(timing.after(Date.now())).slice(0, 16);
    const { last = null, passed = null } = standingOf(schedule, state);
    return { name, cron: timing.expression, timezone: timing.zone, next, last, passed };
  });
  const rows = all.map(({ name, cron, timezone, next, last, passed }) => [
    name,
    next ?? 'paused',
    timezone,
    cron,
    last?.outcome ?? '-',
    last?.run ?? '',
    last?.isRetrying ? 'waits for a retry' : passed ? `${passed.outcome} ${passed.turn}` : '',
  ]);
  const header = ['name', 'next', 'zone', 'cron', 'last', 'run', ''];
  if (flags.json) stdout.write(all.map(jsonLine).join(''));
  else if (rows.length > 0) stdout.write(escapeLines(table([header, ...rows])));
  else if (file.problems.length === 0) printer.print(`${file.path} has no [schedules.NAME].`);
  for (const problem of file.problems) printer.error(problem);
  return file.problems.length > 0 ? EXIT.failed : EXIT.completed;
}

/** `capdag schedule serve`. It ends at the first signal. */
export async function serve({ printer }: CommandContext): Promise<void> {
  const ended = new Promise((resolve) => onEndingSignals(resolve));
  const { problems, schedules } = openFile(printer);
  if (problems[0]) throw problems[0].with({ others: problems.slice(1) });
  const options = loggingTo(printer);
  const scheduler = new Scheduler({ ...options, folder: process.cwd() });
  scheduler.store.read();
  options.log(`serving ${counted(schedules.size, 'schedule')} of ${process.cwd()}`);
  scheduler.start();
  await ended;
  await scheduler.close();
  options.log('ended; a run that is going carries on');
}

/** The scheduler's lines, each with its time. */
export function loggingTo(printer: StderrPrinter): SchedulerLog {
  return {
    log: (line) => printer.print(`${localTime(new Date().toISOString())}  ${line}`),
    onProblem: (failure) => printer.error(failure),
  };
}

/** `capdag schedule run`. A signal goes on to the run, and rules out further attempts. */
export async function run(context: CommandContext): Promise<number> {
  const { words, printer } = context;
  const [name = ''] = words;
  openFile(printer).named(name);
  let problem: Failure | undefined;
  const scheduler = new Scheduler({
    folder: process.cwd(),
    only: name,
    log: (line) => printer.print(line),
    onProblem: (failure) => (problem = failure),
  });
  const signals: NodeJS.Signals[] = [];
  onEndingSignals((signal) => signals.push(signal));
  const id = scheduler.request(name);
  let passedOn = 0;
  for (; ; await sleep(POLL_MS)) {
    scheduler.tick();
    const turn = scheduler.progressOf(id);
    if (problem || turn === undefined) throw problem ?? usage(`the schedule ${name} is gone`);
    if ('outcome' in turn) {
      await showRun(turn, context);
      await awaitNotifications(scheduler, name, signals, printer);
      return turn.exit ?? EXIT.failed;
    }
    if (signals.length === passedOn || scheduler.interrupt(id, signals[passedOn++]!)) continue;
    await awaitNotifications(scheduler, name, signals, printer);
    return exitFor(signals[0]!);
  }
}

function openFile(printer: StderrPrinter): ScheduleFile {
  const file = new ScheduleFile(process.cwd());
  if (file.failure) throw file.failure;
  if (!file.config)
    throw usage('there is no capdag.toml in this folder', 'schedules are kept in it');
  for (const note of file.notes) printer.print(`note: ${note}`);
  return file;
}

async function showRun(turn: EndedTurn, { flags, stdout, printer }: CommandContext): Promise<void> {
  const { run, outcome, exit, attempts } = turn;
  const file = readRun(run)?.stdout;
  // An empty one is about to be removed.
  const results = file && statIfExists(file)?.size ? file : undefined;
  if (flags.json) stdout.write(jsonLine({ run, outcome, exit, attempts, stdout: results }));
  for await (const bytes of results && !flags.json ? createReadStream(results) : []) {
    stdout.write(bytes as Buffer);
    await stdout.flushed();
    if (stdout.failure) break;
  }
  const failures = new SeriesReader(run, 'failures').next();
  printer.printAlways(
    failures.slice(-FAILURES_SHOWN).flatMap((each) => describeEvent(each, false)),
  );
  if (failures.length > FAILURES_SHOWN)
    printer.print(`\`capdag log ${run} --failed\` has them all.`);
}

async function awaitNotifications(
  scheduler: Scheduler,
  name: string,
  signals: readonly NodeJS.Signals[],
  printer: StderrPrinter,
): Promise<void> {
  const pending = (): Delivery[] =>
    scheduler.store
      .read()
      .deliveries.filter((each) => each.schedule === name && each.status === 'pending');
  const [until, before] = [Date.now() + NOTIFYING_MS, signals.length];
  const isSoon = ({ wait }: Delivery): boolean => !wait || wait.from + wait.ms < until;
  const mayGoOn = (): boolean => scheduler.outbox.isBusy || pending().some(isSoon);
  while (signals.length === before && mayGoOn()) {
    await sleep(POLL_MS);
    if (Date.now() < until) scheduler.tick();
    else if (!scheduler.outbox.isBusy) break;
  }
  await scheduler.close();
  if (pending().length === 0) return;
  const waiting = `${counted(pending().length, 'notification')} could not be sent yet`;
  printer.printAlways([
    `warning: ${waiting}; \`capdag schedule serve\` or \`capdag ui\` will try again`,
  ]);
}
