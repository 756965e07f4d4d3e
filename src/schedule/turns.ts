import { Failure } from '../events/failure.js';
import { duration } from '../report/format.js';
import { newRunId } from '../run/history/format.js';
import { markTaken, takeDue } from './due.js';
import type { Runs } from './runs.js';
import type { Schedule } from './schedule.js';
import { type EndedTurn, isOver, type PassedTurn, type ScheduleState, type Turn } from './state.js';

const MAX_TURNS = 100;
const MAX_ENDED = 10;
const MAX_BACKOFF_SECONDS = 3600;

interface TurnListener {
  log(line: string): void;
  ended(turn: EndedTurn | PassedTurn): void;
}

/** The rules for one schedule's turns, at one moment. It changes `state`, and nothing else. */
export class Turns {
  constructor(
    private readonly schedule: Schedule,
    private readonly state: ScheduleState,
    private readonly now: number,
    private readonly runs: Runs,
    private readonly listener: TurnListener,
  ) {}

  /** If the run that was going has ended, ends its turn or has it wait for a retry. */
  settle(isMine: (turn: Turn) => boolean): void {
    const turn = this.state.turns.find(({ run }) => run?.isStarted);
    const ending = turn && isMine(turn) && this.runs.endingOf(turn.run!.id);
    if (!ending) return;
    const { outcome, exit, isUnknown, hasNotBegun } = ending;
    const { at, request, attempts } = turn;
    const run = turn.run!.id;
    // Only once, since something may be killing each process as it starts.
    if (hasNotBegun && !turn.wasPutBack && !turn.isLastAttempt) {
      [turn.run, turn.wasPutBack, turn.attempts] = [undefined, true, attempts - 1];
      return this.listener.log(`run ${run} never began; its turn waits again`);
    }
    const verdict = `run ${run} ${outcome === 'lost' ? 'was lost' : `${outcome}, exit ${exit}`}`;
    const ended = { at, request, outcome, attempts, run, exit };
    const { retries, backoff } = this.schedule;
    const hasFailed = outcome === 'failed' || (outcome === 'lost' && !isUnknown);
    if (hasFailed && attempts <= retries && !turn.isLastAttempt) {
      const seconds = Math.min(
        backoff * 2 ** (attempts - 1),
        Math.max(backoff, MAX_BACKOFF_SECONDS),
      );
      [turn.run, turn.failed] = [undefined, ended];
      turn.wait = { from: this.now, ms: seconds * 1000 };
      return this.listener.log(
        `${verdict}; retry ${attempts} of ${retries} in ${duration(seconds)}`,
      );
    }
    this.end(turn, ended, verdict);
  }

  /** Deals with the turns that have come. `since` is when the caller began to look for them. */
  admit(since: number): void {
    const { schedule, state } = this;
    const { missed, onTime, wasSetBack } = takeDue(schedule, state, this.now, since);
    if (wasSetBack) this.listener.log('the clock has gone back; no turn will be repeated');
    if (schedule.paused) return this.dropWaiting();
    // A run that has died is in nobody's way, though it takes a while to be certain of that.
    const isGoing = ({ run }: Turn): boolean => run !== undefined && this.runs.isGoing(run.id);
    const isAboutToRun = ({ run, request }: Turn): boolean => (run ? !run.isStarted : !request);
    let isBusy = state.turns.some((turn) => isGoing(turn) || isAboutToRun(turn));
    if (missed) {
      const [first, last] = missed.map((at) => schedule.timing.shown(at));
      const turns = first === last ? `the turn of ${last}` : `the turns from ${first} to ${last}`;
      if (schedule.missed === 'skip') this.pass(missed[1], 'missed', `missed ${turns}`);
      else {
        this.listener.log(`missed ${turns}; catching up once`);
        // Turns that still wait would have been over by then, had a scheduler been up.
        this.add(missed[1], state.turns.some(isGoing));
      }
    }
    for (const at of onTime) {
      this.add(at, isBusy);
      isBusy = true;
    }
  }

  /** Adds a turn that someone has asked for. Throws where a turn on time would be skipped. */
  request(request: Turn['request'], hold: Turn['hold']): void {
    const { name, overlap } = this.schedule;
    const { turns } = this.state;
    const going = turns.find(({ run }) => run)?.run?.id;
    if ((going && overlap === 'skip' && this.runs.isGoing(going)) || turns.length >= MAX_TURNS) {
      const message = `a turn of ${name} is still under way${going ? `, as run ${going}` : ''}`;
      const hint = overlap === 'skip' ? 'with overlap = "queue", this one would wait' : undefined;
      throw new Failure({ kind: 'Conflict', message, hint });
    }
    if (going) this.listener.log(`waiting for run ${going}`);
    turns.push({ at: this.now, request, hold, attempts: 0 });
  }

  /** Rules out any further attempt. A turn that has no run ends at once. */
  cancel(turn: Turn): void {
    const { run, failed } = turn;
    if (run) turn.isLastAttempt = true;
    else if (failed) this.end(turn, failed, `the retry of run ${failed.run} is called off`);
    else this.remove(turn);
  }

  /** Gives the next turn the id of its run, if it may start. */
  claim(isMine: (turn: Turn) => boolean): void {
    const { turns } = this.state;
    if (turns.some(({ run }) => run)) return;
    // Turns on time keep their order. One that is asked for does not wait for their retries.
    const first = turns.find(({ request }) => !request);
    const next = turns.find(
      (turn) => (turn.request || turn === first) && isMine(turn) && isOver(turn.wait, this.now),
    );
    if (next === undefined) return;
    next.attempts++;
    next.run = { id: newRunId(), isStarted: false };
    const turn = next.request ? 'on request' : `for ${this.schedule.timing.shown(next.at)}`;
    const retry = next.attempts > 1 ? `, as retry ${next.attempts - 1}` : '';
    this.listener.log(`run ${next.run.id} starts ${turn}${retry}`);
  }

  private add(at: number, isBusy: boolean): void {
    const { schedule, state } = this;
    markTaken(state, at);
    const turn = `the turn of ${schedule.timing.shown(at)}`;
    if (isBusy && schedule.overlap === 'skip')
      return this.pass(at, 'skipped', `skipped ${turn}, as another is under way`);
    if (state.turns.length >= MAX_TURNS)
      return this.pass(at, 'skipped', `skipped ${turn}, as ${MAX_TURNS} are queued`);
    if (isBusy) this.listener.log(`queued ${turn}`);
    state.turns.push({ at, attempts: 0 });
  }

  private dropWaiting(): void {
    for (const turn of this.state.turns.filter(({ run, request }) => !run && !request)) {
      this.cancel(turn);
      const line = `dropped the turn of ${this.schedule.timing.shown(turn.at)}, as it is paused`;
      if (!turn.failed) this.pass(turn.at, 'skipped', line);
    }
  }

  private remove(turn: Turn): void {
    this.state.turns = this.state.turns.filter((each) => each !== turn);
  }

  private end(turn: Turn, ended: EndedTurn, line: string): void {
    this.remove(turn);
    this.state.ended = [ended, ...this.state.ended].slice(0, MAX_ENDED);
    this.listener.log(line);
    this.listener.ended(ended);
  }

  private pass(at: number, outcome: PassedTurn['outcome'], line: string): void {
    this.state.passed = { at, outcome };
    this.listener.log(line);
    this.listener.ended(this.state.passed);
  }
}
