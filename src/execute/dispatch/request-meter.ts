import type { FusedGroup } from '../../plan/execution.js';
import type { StageTally } from '../../wire/extension-meta.js';
import type { ChainCall } from '../runtime.js';
import { StepMeter } from '../step-meter.js';

/**
 * Adds what one request does to the meters of its steps. For fused steps and batches, the cartridge
 * reports the figures.
 */
export class RequestMeter {
  private readonly meters: readonly StepMeter[];
  private readonly startMs: number | undefined;

  constructor(
    private readonly call: ChainCall,
    private readonly group: FusedGroup,
  ) {
    this.meters = call.meters.slice(group.from, group.to);
    for (const meter of this.meters) this.startMs = meter.opened(this.meters);
  }

  get stages(): number {
    return this.meters.length;
  }

  of(stage: number): StepMeter {
    return this.meters[stage]!;
  }

  /** What one stage gives is what the next takes in. */
  add(stage: number, [busyMs, items, bytes]: StageTally): void {
    this.meters[stage]?.worked(busyMs);
    this.meters[stage]?.moved(items, 0, bytes);
    this.meters[stage + 1]?.moved(0, bytes, 0);
  }

  /** Counts rows as done for the stages from `from` up to `to`. */
  passed(rows: number, from = 0, to = this.stages): void {
    if (rows > 0) for (const meter of this.meters.slice(from, to)) meter.count('done', rows);
  }

  /** Counts calls that only the cartridge has known of. */
  called(stage: number, done: number, hasFailed: boolean): void {
    const started = done + Number(hasFailed);
    if (started > 0) this.of(stage).count('started', started);
    this.passed(done, stage, stage + 1);
  }

  /** `fraction` is of all the rows of the call. */
  progress(stage: number, fraction: number): void {
    this.call.progress(this.group.from + stage, fraction);
  }

  close(rows: number): void {
    const mapsFrom = (this.call.chain.map?.from ?? Infinity) - this.group.from;
    this.meters.forEach((meter, stage) =>
      meter.closed(this.startMs, stage < mapsFrom ? rows : meter.runs.started, this.stages > 1),
    );
  }
}
