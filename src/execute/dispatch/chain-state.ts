import { itemsAtOnce } from '../../caps/cap.js';
import type { ExecutionPlan, FusedGroup } from '../../plan/execution.js';
import { dealsItems } from '../../plan/layout/chains.js';
import type { ChainUnit } from '../../plan/plan.js';
import { WorkerPool } from '../../relay/worker-pool.js';
import { Switch } from '../../relay/switch.js';
import { BatchSizer, PlainSizer } from './batch-sizer.js';
import { Emitter } from './emitter.js';
import { KeyOrder } from './key-order.js';
import { RateLimiter } from './rate-limiter.js';

/**
 * Under `rate=` batches are this many times smaller. One must end within a few ms, or its later
 * calls would start late.
 */
const PACED_BATCH_DIVISOR = 16;
/** The batch size while `needsLargerBatches` holds. It is small, in case the step is slow. */
const TRIAL_ROWS = 8;

/** What the dispatcher knows of one chain, over all the calls of a run. */
export class ChainState {
  readonly groups: readonly FusedGroup[];
  readonly sendsBatches: boolean;
  /** By step. */
  readonly workerPools: readonly WorkerPool[];
  readonly widths: readonly number[];
  /** By group. */
  readonly sizers: readonly BatchSizer[];
  readonly plainSizer = new PlainSizer();
  /** Given if the first step's items go to certain workers. */
  readonly emitter: Emitter | undefined;
  readonly keyOrder: KeyOrder | undefined;
  /** A fleet's worker may serve other jobs, so one that dies there is always tried again by itself. */
  readonly isOnFleet: boolean;
  readonly limiter: RateLimiter | undefined;
  /** Some row has been sent by itself, since its input was still being made. */
  hasHadLiveInput = false;

  constructor(chain: ChainUnit, execution: ExecutionPlan, relay: Switch) {
    ({ groups: this.groups, sendsBatches: this.sendsBatches } = execution.chains.get(chain)!);
    const { steps } = chain;
    const { farm } = steps[0];
    this.workerPools = steps.map(({ step, farm: own }) => relay.workerPoolOf(step, own));
    this.widths = steps.map(({ step }) => execution.steps.get(step)!.width);
    this.sizers = this.groups.map(({ from }) => new BatchSizer(itemsAtOnce(steps[from]!.step.cap)));
    this.emitter =
      farm && dealsItems(farm) ? new Emitter(farm, this.workerPools[0]!.workers.length) : undefined;
    this.keyOrder = farm?.key === undefined ? undefined : new KeyOrder(relay.settings.clock);
    this.isOnFleet = steps.some(({ step }) => relay.providersOf(step)[0]?.kind === 'fleet');
    const { rate } = steps[0].step.policy;
    this.limiter = rate === undefined ? undefined : new RateLimiter(rate, relay.settings.clock);
  }

  /**
   * An inner map streams its results if the outer batch has one row, and gives whole values if it
   * has several. A chain that reads those results can batch only whole values. So until it has
   * measured a batch, it must ask for several rows.
   */
  private get needsLargerBatches(): boolean {
    return this.hasHadLiveInput && !this.limiter && !this.sizers[0]!.hasMeasured;
  }

  get batchSize(): number {
    if (this.needsLargerBatches) return TRIAL_ROWS;
    if (this.limiter) {
      const { size, unit } = this.sizers[0]!;
      return unit * Math.min(this.limiter.maxCalls, Math.ceil(size / unit / PACED_BATCH_DIVISOR));
    }
    return this.sendsBatches
      ? this.sizers.reduce((least, { size }) => Math.min(least, size), Infinity)
      : this.plainSizer.size;
  }
}
