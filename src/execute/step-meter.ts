import { withoutSecrets } from '../events/credentials.js';
import type { Emit, ItemPlace, RunCounts, StepState, StepStatistics } from '../events/events.js';
import type { Failure } from '../events/failure.js';
import type { Step } from '../plan/machine.js';
import type { Pool } from '../async/admission.js';
import type { Clock } from '../async/clock.js';
import { Condition } from '../async/waiting.js';
import type { StepReport } from './options.js';
import { StepTimes } from './step-times.js';

export const FAILURES_KEPT = 100;
/** The longest `retryAfter` that is waited for. Rate limits are often counted by the hour. */
export const MAX_HOLD_SECONDS = 3600;
/** A wait that is longer than an ordinary back-off could pass for a hang. */
const SILENT_HOLD_MS = 10_000;

export interface MeterOwner {
  readonly clock: Clock;
  readonly emit: Emit;
  readonly measured: boolean;
  /** `now` asks for an event at once; otherwise one follows shortly. */
  changed(meter: StepMeter, now?: boolean): void;
  advanced(share: number): void;
}

/** Counts what one step does. Its size does not grow with the number of calls. */
export class StepMeter {
  state: StepState = 'waiting';
  progress = 0;
  /** Its results depend on caps that the plan does not know of. */
  callsPeers = false;
  /** No call of it starts before this time on the clock. */
  heldUntilMs = 0;
  readonly runs: { -readonly [Key in keyof RunCounts]: RunCounts[Key] };
  readonly absent = new Set<string>();
  readonly failures: Failure[] = [];
  private readonly totals = { itemsOut: 0, bytesIn: 0, bytesOut: 0 };
  private readonly times: StepTimes;
  private queued = 0;
  private queueHighWater = 0;
  private readonly dequeued = new Condition();

  constructor(
    readonly step: Step,
    readonly mapped: boolean,
    /** Limits its calls to `-j` at once. */
    readonly gate: Pool | undefined,
    private readonly owner: MeterOwner,
  ) {
    this.times = new StepTimes(owner.clock);
    const total = mapped ? undefined : 1;
    this.runs = { started: 0, done: 0, failed: 0, skipped: 0, retried: 0, reused: 0, total };
  }

  get identity(): { step: string; index: number; urn: string } {
    return { step: this.step.name, index: this.step.index, urn: this.step.cap.urn.toString() };
  }

  get statistics(): StepStatistics {
    const { queued, queueHighWater } = this;
    return { ...this.totals, ...this.times.read(), queued, queueHighWater };
  }

  get measured(): boolean {
    return this.owner.measured;
  }

  get finished(): boolean {
    return this.state !== 'waiting' && this.state !== 'running';
  }

  /** Calls have reached the step, or have left it if the number is negative. */
  arrive(runs: number): void {
    this.times.change('present', runs);
  }

  /** Calls have begun to wait for admission, or have stopped if the number is negative. */
  queue(runs: number): void {
    this.queued = this.times.change('queued', runs);
    this.queueHighWater = Math.max(this.queueHighWater, this.queued);
    if (this.queued === 0) this.dequeued.notify();
  }

  /** Resolves once none of its calls waits for admission. */
  async admitted(): Promise<void> {
    while (this.queued > 0) await this.dequeued.wait();
  }

  turn(busy: boolean): void {
    this.times.change('busy', busy ? 1 : -1);
  }

  /** A request has opened for these fused steps. Returns the time, if spans are recorded. */
  opened(fusedWith: readonly StepMeter[]): number | undefined {
    const { owner, times } = this;
    times.fusedWith ??= fusedWith.map((each) => each.times);
    times.change('open', 1);
    return owner.measured ? owner.clock.now() : undefined;
  }

  closed(startMs: number | undefined, runs: number, fused: boolean): void {
    const { owner, times } = this;
    times.change('open', -1);
    if (startMs === undefined) return;
    owner.emit({ type: 'span', ...this.identity, startMs, endMs: owner.clock.now(), runs, fused });
  }

  /** Time that its cartridge reports having spent. */
  worked(ms: number): void {
    this.times.reportedMs += ms;
  }

  moved(itemsOut: number, bytesIn: number, bytesOut: number): void {
    if (itemsOut + bytesIn + bytesOut === 0) return;
    this.totals.itemsOut += itemsOut;
    this.totals.bytesIn += bytesIn;
    this.totals.bytesOut += bytesOut;
    this.owner.changed(this);
  }

  count(what: Exclude<keyof RunCounts, 'total'>, runs = 1): void {
    this.runs[what] += runs;
    if (what === 'started' && this.state === 'waiting') this.enter('running');
    else if (what === 'done' && !this.mapped) this.finish();
    else this.owner.changed(this);
  }

  log(level: string, message: string, where?: ItemPlace): void {
    this.owner.emit({
      type: 'log',
      level,
      message: withoutSecrets(message),
      ...this.identity,
      ...where,
    });
  }

  /** Holds all of its calls back for as long as a failure asks, if the step retries or has a rate. */
  holdBack({ retryAfter, retryable }: Failure): void {
    const { owner, step } = this;
    if (!retryAfter || retryAfter > MAX_HOLD_SECONDS || !retryable) return;
    if (step.policy.retry === 0 && step.policy.rate === undefined) return;
    const now = owner.clock.now();
    const before = Math.max(this.heldUntilMs, now);
    this.heldUntilMs = Math.max(before, now + retryAfter * 1000);
    if (this.heldUntilMs - before <= SILENT_HOLD_MS) return;
    this.note(`was asked to wait ${retryAfter} s before its next attempt`);
  }

  /** Emits a note for the user. Its text is shown after the step's name. */
  note(text: string): void {
    this.owner.emit({ type: 'note', message: `step ${this.step.name} ${text}` });
  }

  keep(failure: Failure): void {
    if (this.failures.length < FAILURES_KEPT) this.failures.push(failure);
  }

  /** `share` is a part of all the work that the step will do in this run. */
  advance(share: number): void {
    const gain = Math.min(share, 1 - this.progress);
    if (gain <= 0) return;
    this.progress += gain;
    this.owner.advanced(gain);
    this.owner.changed(this);
  }

  /** The step will have no more calls. */
  finish(): void {
    if (this.finished) return;
    const { started, done, failed, skipped } = this.runs;
    this.advance(1);
    this.progress = 1;
    this.runs.total = Math.max(this.runs.total ?? 0, started + skipped);
    this.enter(failed > 0 ? 'failed (tolerated)' : done === 0 && skipped > 0 ? 'skipped' : 'done');
  }

  enter(state: StepState): void {
    this.state = state;
    this.owner.changed(this, true);
  }

  report(): StepReport | undefined {
    const { state, runs, failures } = this;
    if (state === 'done' && runs.skipped + runs.retried === 0) return undefined;
    return { step: this.step.name, state, runs: { ...runs }, absent: [...this.absent], failures };
  }
}
