import type { Scope } from '../../async/scope.js';
import { deferred } from '../../async/waiting.js';
import type { Failure } from '../../events/failure.js';
import { mayBeKilled } from '../../plan/machine.js';
import { NOT_STARTED } from '../../relay/call-timeouts.js';
import type { Switch } from '../../relay/switch.js';
import type { Column } from '../../values/column.js';
import type { ChainCall } from '../runtime.js';
import { spillToDisk } from '../spill.js';
import type { Destination } from './admit.js';
import type { BatchSettlement } from './batch-request.js';
import { MAX_BYTES_IN_MEMORY } from './batch-sizer.js';
import type { ChainState } from './chain-state.js';
import { keyStateLost } from './emitter.js';
import type { Leftovers } from './key-order.js';
import type { RateTurn } from './rate-limiter.js';
import { isDeath, type RequestFailure, type RequestRows, slicePart } from './request.js';

/**
 * Rows are handed back because a call was slow or large. Others may be too, so the rest is split
 * into at least this many requests.
 */
const PARTS_AFTER_HANDING_BACK = 16;

/**
 * A request may fail with thousands of rows, and each is reported. Between so many, timers get their
 * turn, or a group would miss the keep-alives of its link and give the run up.
 */
const FAILED_ROWS_AT_ONCE = 256;

/** One request to be made: for which rows, to which fused group, and in which encoding. */
export interface PlannedRequest {
  /** The index of the fused group. A streamed request takes all groups, and so starts at 0. */
  readonly at: number;
  readonly part: RequestRows;
  readonly isBatch: boolean;
  readonly destination: Destination;
  /** In a key farm: collects the rows to send again, since `KeyOrder` must send them in order. */
  readonly leftovers?: Leftovers;
  readonly onWait?: () => void;
  readonly onHandBack?: (rest: RequestRows) => void;
}

export interface Requester {
  /** Cuts rows into requests to the fused group `at`, and starts them. */
  start(at: number, part: RequestRows, destination: Destination): void;
  /** Makes one request, and waits for its end. The part's values stay the caller's. */
  request(planned: PlannedRequest): Promise<void>;
}

/**
 * Decides what follows for the rows of one call as their requests end: they go on to the next fused
 * group, are sent again, or end. It is the same for a batch and for a streamed request.
 */
export class Settler {
  /** By fused group: the size of its results so far. */
  private readonly bytesOut: number[] = [];
  private retried: Set<number> | undefined;

  constructor(
    private readonly call: ChainCall,
    private readonly state: ChainState,
    private readonly relay: Switch,
    private readonly scope: Scope,
    private readonly requester: Requester,
  ) {}

  /** Whether a row has failed before. It is only tracked under `rate=`. */
  isRetry(row: number): boolean {
    return this.retried?.has(row) === true;
  }

  settlementFor(planned: PlannedRequest, turn: RateTurn | undefined): BatchSettlement {
    const { state, relay, scope } = this;
    const { at, part, leftovers } = planned;
    const { from: position } = state.groups[at]!;
    const [workerPool, sizer] = [state.workerPools[position]!, state.sizers[at]!];
    const prefetch = (batches: number): void => {
      if (workerPool.setPrefetch(batches)) relay.review();
    };
    return {
      started: turn?.started,
      succeeded: (positions, outputs) => {
        const rows =
          positions.length === part.rows.length
            ? part.rows
            : positions.map((each) => part.rows[each]!);
        this.succeeded(planned, rows, outputs);
      },
      failed: (from, to, failure) =>
        this.failed({ ...planned, part: slicePart(part, from, to) }, failure),
      handedBack: (from) => {
        const rest = slicePart(part, from, part.rows.length);
        if (planned.onHandBack) planned.onHandBack(rest);
        else if (leftovers) leftovers.unsent = rest.rows;
        else if (!scope.reason) scope.spawn(this.sendAgain({ ...planned, part: rest }));
      },
      // A function that waits for I/O leaves its process free for more batches.
      waits: () => {
        sizer.waits = true;
        prefetch(0);
        planned.onWait?.();
      },
      measured: (rows, ms, bytesOut) => {
        this.bytesOut[at] = (this.bytesOut[at] ?? 0) + bytesOut;
        sizer.measured(rows, ms, bytesOut);
        prefetch(sizer.prefetch);
        const isFarm = this.call.chain.steps[position]!.farm !== undefined;
        if (!isFarm && workerPool.noteBatch(rows, ms, state.widths[position]!))
          relay.scaleUp(workerPool);
      },
    };
  }

  /** Passes rows that have finished one group to the next, without waiting for the rest of their batch. */
  private succeeded(
    { at, isBatch }: PlannedRequest,
    rows: readonly number[],
    given: readonly Column[],
  ): void {
    const { folder } = this.relay.settings;
    const outputs = this.isOverBudget(at)
      ? given.map((column) => spillToDisk(column, folder))
      : given;
    const endsChain = !isBatch || at + 1 === this.state.groups.length;
    if (endsChain && !this.scope.reason) return this.call.succeed(rows, outputs);
    if (!this.scope.reason) this.requester.start(at + 1, { rows, input: outputs[0] }, undefined);
    for (const column of outputs) column.release();
  }

  /** The one place that decides which rows are blamed for a failure, and which are sent again. */
  failed(planned: PlannedRequest, { failure: cause, position, mayRerun }: RequestFailure): void {
    const { call, state, scope } = this;
    const { part, leftovers } = planned;
    const { mapped, step } = call.meters[0]!;
    if (cause.code === NOT_STARTED && !scope.reason) {
      if (leftovers) leftovers.unsent = part.rows;
      else scope.spawn(this.requester.request(planned));
      return;
    }
    // Another row's timeout must not use up this one's retries.
    const isolates =
      call.isolatesDeaths ||
      (cause.kind === 'ActivityTimeout' && mayBeKilled(step) && step.policy.retry > 0);
    // A function with `batch` may have had the rows of other requests too.
    const isGathered = state.sizers[planned.at]!.unit > 1 && planned.destination !== 'alone';
    const isShared = mayRerun === true && (part.rows.length > 1 || isGathered);
    const couldIsolate =
      mayRerun === true && mapped && !state.keyOrder && planned.destination !== 'alone';
    // A fleet's worker may have died of another run's request.
    const isWorthIsolating = isDeath(cause) ? isolates || state.isOnFleet : isolates && isShared;
    if (couldIsolate && isWorthIsolating && !scope.reason) {
      if (!planned.isBatch)
        for (const meter of call.meters.slice(0, position)) meter.count('done', -1);
      return scope.spawn(this.rerunAlone(planned));
    }
    let failure = isShared ? cause.with({ shared: true }) : cause;
    if (state.keyOrder && isDeath(failure)) failure = keyStateLost(failure);
    else if (failure.shared && mapped) failure = amongSeveral(failure, couldIsolate);
    call.meters[position]!.holdBack(failure);
    this.failRows(planned, part.rows, failure, position);
  }

  private failRows(
    planned: PlannedRequest,
    all: readonly number[],
    failure: Failure,
    position: number,
  ): void {
    const { call, state, scope } = this;
    const { leftovers } = planned;
    // Whoever has given `leftovers` reads them as soon as the request ends.
    const rows = leftovers || scope.reason ? all : all.slice(0, FAILED_ROWS_AT_ONCE);
    const delays = rows.map((row) => call.fail(row, failure, position));
    if (rows.length < all.length && !scope.reason) {
      const rest = (): void => this.failRows(planned, all.slice(rows.length), failure, position);
      scope.spawn(scope.sleep(this.relay.settings.clock, 0).then(rest));
    }
    const retries = rows.filter((_, each) => delays[each] !== undefined);
    const delayMs = delays.find((each) => each !== undefined);
    if (delayMs === undefined) return;
    if (state.limiter) for (const row of retries) (this.retried ??= new Set()).add(row);
    if (leftovers)
      return void Object.assign(leftovers, {
        retries: [...leftovers.retries, ...retries],
        delayMs,
      });
    // A step with a policy is a chain by itself, so a retry starts from the call's own inputs.
    const destination = planned.destination === 'alone' ? undefined : planned.destination;
    const again = (): void => this.requester.start(0, { rows: retries }, destination);
    scope.spawn(scope.sleep(this.relay.settings.clock, delayMs).then(again));
  }

  /**
   * Any of the rows may have killed the process. So they run once more, in a process that does
   * nothing else, and that reports each call before it begins.
   */
  private async rerunAlone({ at, part, isBatch }: PlannedRequest): Promise<void> {
    const parts = [part];
    const onHandBack = (rest: RequestRows): unknown => parts.push(rest);
    part.input?.retain();
    try {
      for (let next; (next = parts.pop());)
        await this.requester.request({ at, part: next, isBatch, destination: 'alone', onHandBack });
    } finally {
      part.input?.release();
    }
  }

  /** Sends rows that a cartridge has handed back, in smaller requests. */
  private async sendAgain({ at, part, destination }: PlannedRequest): Promise<void> {
    const { scope } = this;
    const { unit } = this.state.sizers[at]!;
    const size = Math.min(
      this.state.limiter ? this.state.batchSize : this.state.sizers[at]!.size,
      Math.ceil(part.rows.length / PARTS_AFTER_HANDING_BACK / unit) * unit,
    );
    part.input?.retain();
    try {
      for (let from = 0; from < part.rows.length; from += size) {
        const waits = deferred();
        const request = this.requester.request({
          at,
          part: slicePart(part, from, from + size),
          isBatch: true,
          destination,
          onWait: () => waits.resolve(),
        });
        scope.spawn(request);
        // Large results are fetched one request at a time, to bound the memory that they take.
        if (this.isOverBudget(at)) await scope.race(Promise.race([request, waits.promise]));
      }
    } finally {
      part.input?.release();
    }
  }

  private isOverBudget(at: number): boolean {
    return (this.bytesOut[at] ?? 0) > MAX_BYTES_IN_MEMORY;
  }
}

function amongSeveral(failure: Failure, couldIsolate: boolean): Failure {
  const context = [...failure.context, 'it had several items in hand; any may be at fault'];
  const hint = couldIsolate ? '--keep-going tries each by itself, and names it' : undefined;
  return failure.with({ context, hint: failure.hint ?? hint });
}
