import type { Failure } from '../events/failure.js';
import type { Watcher } from '../relay/invocation.js';
import type { Meta } from '../stream/item.js';
import type { LogEntry } from '../wire/attribution.js';
import { STAGE_LEVEL, type StageReport } from '../wire/runs.js';
import { fusedHead } from './fused-request.js';
import type { Stretch } from './route.js';
import type { ChainCall } from './runtime.js';
import { Service, type StepMeter } from './step-meter.js';
import { wiringHead } from './wiring.js';

/** Puts what one request does down to its steps. A cartridge reports on those that it has fused. */
export class StretchWatcher implements Watcher {
  /** The position of the step that a failure of the request belongs to. */
  blamed: number;
  readonly isFused: boolean;
  /** The cartridge is asked for the time. Its process may be at work for other steps meanwhile. */
  private readonly isTimed: boolean;
  /** By stage. */
  private readonly done: boolean[];
  private service: Service | undefined;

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
    this.done = new Array<boolean>(stretch.to - stretch.from);
  }

  /** The meta of the REQ. */
  get head(): Meta | undefined {
    const { call, stretch } = this;
    const head = this.isFused ? fusedHead(call, stretch) : wiringHead(call, stretch);
    return this.isTimed ? { ...head, timed: true } : head;
  }

  opened(): void {
    this.service = new Service(this.call.meters.slice(this.stretch.from, this.stretch.to));
  }

  closed(): void {
    this.service?.end(1);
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
    for (let stage = 0; stage < this.done.length; stage++) this.finish(stage);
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
    if (this.done[stage]) return;
    this.done[stage] = true;
    this.call.progress(this.stretch.from + stage, 1);
    this.meter(stage).count('done');
  }

  private meter(stage: number): StepMeter {
    return this.call.meters[this.stretch.from + stage] as StepMeter;
  }
}
