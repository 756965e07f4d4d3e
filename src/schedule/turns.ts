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

export interface TurnListener {
  log(line: string): void;
  ended(turn: EndedTurn | PassedTurn): void;
}

/** The rules for one schedule's turns, at one moment. It changes `state`, and nothing else. */
export class Turns {
  constructor(
    private readonly schedule: Schedule,
    private readonly state: ScheduleState,
    private readonly now: number,
    private readonly listener: TurnListener,
  ) {}

  /** If the run that was going has ended, ends its turn or has it wait for a retry. */
  settle(runs: Runs, isMine: (turn: Turn) => boolean): void {
    const turn = this.state.turns.find(({ run }) => run?.isStarted);
    const ending = turn && isMine(turn) && runs.endingOf(turn.run!.id);
    if (!ending) return;
    const { outcome, exit, isUnknown } = ending;
    const { at, request, attempts } = turn;
    const run = turn.run!.id;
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
    this.state.turns = this.state.turns.filter((each) => each !== turn);
    this.state.ended = [ended, ...this.state.ended].slice(0, MAX_ENDED);
    this.listener.log(verdict);
    this.listener.ended(ended);
  }

  /** Deals with the turns that have come. `since` is when the caller began to look for them. */
  admit(since: number): void {
    const { schedule, state } = this;
    const { missed, onTime, wasSetBack } = takeDue(schedule, state, this.now, since);
    if (wasSetBack) this.listener.log('the clock has gone back; no turn will be repeated');
    if (schedule.paused) return this.dropWaiting();
    let isBusy = state.turns.some(({ run, request }) => run ?? !request);
    if (missed) {
      const [first, last] = missed.map((at) => schedule.timing.shown(at));
      const turns = first === last ? `the turn of ${last}` : `the turns from ${first} to ${last}`;
      if (schedule.missed === 'skip') this.pass(missed[1], 'missed', `missed ${turns}`);
      else {
        this.listener.log(`missed ${turns}; catching up once`);
        this.add(missed[1], isBusy);
      }
    }
    for (const at of onTime) {
      this.add(at, isBusy);
      isBusy = true;
    }
  }

  /** Adds a turn that someone has asked for. Throws where a turn on time would be skipped. */
  request(request: Turn['request'], hold: Turn['hold'], runs: Runs): void {
    const { name, overlap } = this.schedule;
    const { turns } = this.state;
    const going = turns.find(({ run }) => run)?.run?.id;
    if ((going && overlap === 'skip' && runs.isGoing(going)) || turns.length >= MAX_TURNS) {
      const message = `a turn of ${name} is still under way${going ? `, as run ${going}` : ''}`;
      const hint = overlap === 'skip' ? 'with overlap = "queue", this one would wait' : undefined;
      throw new Failure({ kind: 'Conflict', message, hint });
    }
    if (going) this.listener.log(`waiting for run ${going}`);
    turns.push({ at: this.now, request, hold, attempts: 0 });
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
    const { schedule, state } = this;
    const dropped = state.turns.filter(({ run, request }) => !run && !request);
    state.turns = state.turns.filter((turn) => !dropped.includes(turn));
    for (const { at } of dropped)
      this.pass(at, 'skipped', `dropped the turn of ${schedule.timing.shown(at)}, as it is paused`);
  }

  private pass(at: number, outcome: PassedTurn['outcome'], line: string): void {
    this.state.passed = { at, outcome };
    this.listener.log(line);
    this.listener.ended(this.state.passed);
  }
}
