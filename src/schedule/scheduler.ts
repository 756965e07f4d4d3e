import { systemClock } from '../async/clock.js';
import { type Failure, toFailure } from '../events/failure.js';
import { counted } from '../report/format.js';
import { LATE_MS } from './due.js';
import { missingSettings, type Send, send } from './notify/channels.js';
import { messageOf } from './notify/message.js';
import { enqueue, Outbox } from './notify/outbox.js';
import { RecordedRuns, type Runs } from './runs.js';
import { commandOf, isToldOf, type Schedule } from './schedule.js';
import { ScheduleFile } from './schedule-file.js';
import {
  type Delivery,
  type EndedTurn,
  isOver,
  type PassedTurn,
  type State,
  stateOf,
  type Turn,
} from './state.js';
import { StateStore } from './store.js';
import { Turns } from './turns.js';

/** Timers know nothing of a suspend or of the clock being set, so the time is looked at this often. */
const TICK_MS = 1000;
/** How long a turn that was asked for is kept from other schedulers. */
const HOLD_MS = 10_000;

export interface SchedulerLog {
  readonly log: (line: string) => void;
  /** Told once of each problem, for as long as it lasts. None ends the scheduler. */
  readonly onProblem: (failure: Failure) => void;
}

interface SchedulerOptions extends SchedulerLog {
  /** A real path. */
  readonly folder: string;
  /** Where the web page is served. */
  readonly page?: () => string;
  /** A schedule's name. It then runs only the turns that it is asked for, and heeds no later edit. */
  readonly only?: string;
  /** The time of day, which may jump either way. */
  readonly time?: () => number;
  readonly runs?: Runs;
  readonly send?: Send;
}

/**
 * Runs a project's schedules. It keeps nothing that matters in memory: each step is one change of
 * the shared state, so it may be killed at any moment, and any number may run side by side.
 */
export class Scheduler {
  readonly file: ScheduleFile;
  readonly store: StateStore;
  readonly outbox: Outbox;
  private readonly time: () => number;
  private readonly runs: Runs;
  private readonly id = crypto.randomUUID();
  /** When it began to look for turns. */
  private since = Infinity;
  /** The messages of the problems that the last tick had. */
  private reported = new Set<string>();
  private cancelTimer: (() => void) | undefined;

  constructor(private readonly options: SchedulerOptions) {
    const { folder, time = Date.now, runs = new RecordedRuns(systemClock) } = options;
    [this.time, this.runs] = [time, runs];
    this.file = new ScheduleFile(folder);
    this.store = new StateStore(folder);
    this.outbox = new Outbox(this.store, this.file, {
      ...options,
      time,
      send: options.send ?? send,
    });
  }

  /** Goes on until `close`. It does nothing while `mayRun` says no. */
  start(mayRun = (): boolean => true): void {
    if (mayRun()) this.tick();
    else this.since = Infinity;
    this.cancelTimer = systemClock.after(TICK_MS - (this.time() % TICK_MS), () =>
      this.start(mayRun),
    );
  }

  /** Runs that are going carry on, and the next scheduler sees how they ended. */
  async close(): Promise<void> {
    this.cancelTimer?.();
    await this.outbox.close();
  }

  /** Does all that is due. */
  tick(): void {
    const { only } = this.options;
    const { problems: mistakes, schedules } = only ? this.file : this.file.refresh();
    const problems = only ? [] : [...mistakes, ...missingSettings(schedules.values())];
    const attempt = (work: () => void): void => {
      try {
        work();
      } catch (thrown) {
        problems.push(toFailure(thrown));
      }
    };
    attempt(() => {
      for (const [schedule, turn] of this.change((state, lines) => this.advance(state, lines)))
        attempt(() => this.startRun(schedule, turn));
      this.outbox.sendDue(({ schedule }) => schedule === (only ?? schedule));
    });
    for (const each of problems) if (!this.reported.has(each.message)) this.options.onProblem(each);
    this.reported = new Set(problems.map(({ message }) => message));
  }

  /** Adds a turn for this moment, which the next tick starts. Returns the id of the request. */
  request(name: string, by?: string): string {
    const schedule = this.file.refresh().named(name);
    const id = crypto.randomUUID();
    this.change((state, lines) => {
      const now = this.time();
      const turns = this.turnsOf(schedule, state, now, lines);
      turns.settle((turn) => isOver(turn.hold, now));
      turns.request({ id, scheduler: this.id, by }, { from: now, ms: HOLD_MS });
    });
    return id;
  }

  /** Where a request has got to. Undefined if it was dropped with its schedule. */
  progressOf(id: string): Turn | EndedTurn | undefined {
    const all = this.store.read().schedules.flatMap(({ turns, ended }) => [...turns, ...ended]);
    return all.find(({ request }) => request?.id === id);
  }

  /** Rules out a request's retries, and sends its run a signal. Returns whether it has a run. */
  interrupt(id: string, signal: NodeJS.Signals): boolean {
    const run = this.change((state, lines) => {
      for (const schedule of this.file.schedules.values()) {
        const turn = stateOf(state, schedule.name).turns.find(({ request }) => request?.id === id);
        if (turn === undefined) continue;
        this.turnsOf(schedule, state, this.time(), lines).cancel(turn);
        return turn.run?.id;
      }
    });
    if (run) this.runs.signal(run, signal);
    return run !== undefined;
  }

  /** Sends a test on each of a schedule's channels, once, and returns how each went. */
  async testNotifications(name: string): Promise<Delivery[]> {
    const schedule = this.file.refresh().named(name);
    const test = { at: this.time(), outcome: 'test' } as const;
    const added = this.store.update((state) =>
      enqueue(state, schedule, messageOf(schedule, test, this.options.folder, state.page), test.at),
    );
    const isTest = ({ id }: Delivery): boolean => added.some((each) => each.id === id);
    this.outbox.sendDue(isTest);
    await this.outbox.idle();
    return this.store.read().deliveries.filter(isTest);
  }

  /** Logs the lines of a change only once it has been stored. */
  private change<T>(work: (state: State, lines: string[]) => T): T {
    const [result, lines] = this.store.update((state) => {
      const lines: string[] = [];
      return [work(state, lines), lines] as const;
    });
    for (const line of lines) this.options.log(line);
    return result;
  }

  /** Returns the turns whose runs have an id, and are still to be started. */
  private advance(state: State, lines: string[]): [Schedule, Turn][] {
    const { only, page } = this.options;
    const now = this.time();
    this.since = Math.min(this.since, now);
    if (page && this.file.schedules.size > 0) state.page = page();
    const isOwn = ({ request }: Turn): boolean => request?.scheduler === this.id;
    const isFree = (turn: Turn): boolean => isOwn(turn) || isOver(turn.hold, now);
    if (!only) this.forgetRemoved(state, now, lines);
    return [...this.file.schedules.values()].flatMap((schedule) => {
      const own = stateOf(state, schedule.name);
      if (only && !own.turns.some(isOwn)) return [];
      // A hold is renewed half way, so that it ends only when this process has.
      for (const turn of own.turns.filter(isOwn))
        if (isOver({ from: turn.hold!.from, ms: HOLD_MS / 2 }, now))
          turn.hold = { from: now, ms: HOLD_MS };
      const turns = this.turnsOf(schedule, state, now, lines);
      turns.settle(isFree);
      if (!only) turns.admit(this.since);
      turns.claim(only ? isOwn : isFree);
      const claimed = own.turns.filter((turn) => turn.run?.isStarted === false && isFree(turn));
      return claimed.map((turn): [Schedule, Turn] => [schedule, turn]);
    });
  }

  private turnsOf(schedule: Schedule, state: State, now: number, lines: string[]): Turns {
    const log = (line: string): void => void lines.push(`${schedule.name}: ${line}`);
    const ended = (turn: EndedTurn | PassedTurn): void => {
      if (!isToldOf(schedule, turn.outcome)) return;
      enqueue(state, schedule, messageOf(schedule, turn, this.options.folder, state.page), now);
    };
    return new Turns(schedule, stateOf(state, schedule.name), now, this.runs, { log, ended });
  }

  /** It waits a little, since an editor or git may leave the file empty for a moment. */
  private forgetRemoved(state: State, now: number, lines: string[]): void {
    state.schedules = state.schedules.filter((each) => {
      const { name, turns } = each;
      each.gone = this.file.lacks(name) ? (each.gone ?? now) : undefined;
      if (each.gone === undefined || !isOver({ from: each.gone, ms: LATE_MS }, now)) return true;
      if (turns.some(({ run }) => run && !this.runs.endingOf(run.id))) return true;
      const dropped = turns.length > 0 ? `, with ${counted(turns.length, 'turn')} under way` : '';
      lines.push(`${name}: removed from ${this.file.path}${dropped}`);
      return false;
    });
  }

  /** Whoever finds a claim may start its run, since the history takes each id only once. */
  private startRun(schedule: Schedule, { at, run, request, attempts }: Turn): void {
    const { id } = run!;
    const retry = attempts > 1 ? `, retry ${attempts - 1}` : '';
    const startedBy = `schedule ${schedule.name}${request?.by ? ` (${request.by})` : ''}${retry}`;
    try {
      this.runs.start({
        id,
        folder: this.options.folder,
        words: commandOf(schedule, at),
        startedBy,
      });
    } finally {
      this.store.update((state) => {
        for (const turn of stateOf(state, schedule.name).turns)
          if (turn.run?.id === id) turn.run.isStarted = true;
      });
    }
  }
}
