import type { Failure } from '../events/failure.js';
import type { Watcher } from '../relay/invocation.js';
import type { LogEntry } from '../wire/attribution.js';
import { STAGE_LEVEL, type StageReport } from '../wire/runs.js';
import type { Stretch } from './route.js';
import type { ChainCall } from './runtime.js';
import type { StepMeter } from './step-meter.js';

/** Puts what one request does down to its steps. A cartridge reports on those that it has fused. */
export class StretchWatcher implements Watcher {
  /** The position of the step that a failure of the request belongs to. */
  blamed: number;
  private readonly done = new Set<number>();
  /** The cartridge is asked for the time. Its process may be at work for other steps meanwhile. */
  readonly isTimed: boolean;
  private readonly isFused: boolean;

  constructor(
    private readonly call: ChainCall,
    private readonly stretch: Stretch,
    readonly fail: (failure: Failure) => void,
    extended: boolean,
  ) {
    this.blamed = stretch.from;
    this.isFused = stretch.to - stretch.from > 1;
    const { mapped, measured } = this.meter(0);
    this.isTimed = extended && mapped && measured && !this.isFused;
  }

  callsPeer(): void {
    this.meter(0).callsPeers = true;
  }

  turn(busy: boolean): void {
    if (!this.isFused && !this.isTimed) this.meter(0).turn(busy);
  }

  moved(items: number, bytesIn: number, bytesOut: number): void {
    if (this.isFused) this.meter(0).moved(0, bytesIn, 0);
    else this.meter(0).moved(items, bytesIn, bytesOut);
  }

  log({ level, message, progress, stage: told = 0 }: LogEntry): void {
    const stage = this.isFused ? told : 0;
    if (progress !== undefined) this.call.progress(this.stretch.from + stage, progress);
    else if ((this.isFused || this.isTimed) && level === STAGE_LEVEL)
      this.hear(stage, JSON.parse(message) as StageReport);
    else this.meter(stage).log(level, message);
  }

  /** The request has ended well. */
  complete(): void {
    for (let stage = 0; stage < this.stretch.to - this.stretch.from; stage++) this.finish(stage);
  }

  private hear(stage: number, { tally: [busyMs, items, bytes], ending }: StageReport): void {
    const isLast = this.stretch.from + stage + 1 === this.stretch.to;
    this.meter(stage).worked(busyMs);
    this.meter(stage).moved(items, 0, bytes);
    if (!isLast) this.meter(stage + 1).moved(0, bytes, 0);
    if (ending === 'failed') this.blamed = this.stretch.from + stage;
    if (ending !== 'done' || isLast) return;
    this.finish(stage);
    if (this.blamed === this.stretch.from + stage) this.blamed++;
  }

  private finish(stage: number): void {
    if (this.done.has(stage)) return;
    this.done.add(stage);
    this.call.progress(this.stretch.from + stage, 1);
    this.meter(stage).count('done');
  }

  private meter(stage: number): StepMeter {
    return this.call.meters[this.stretch.from + stage] as StepMeter;
  }
}
