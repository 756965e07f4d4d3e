import { Scope } from '../../async/scope.js';
import { deferred } from '../../async/waiting.js';
import { Failure, toFailure } from '../../events/failure.js';
import type { FusedGroup } from '../../plan/execution.js';
import { mayBeKilled } from '../../plan/machine.js';
import { NOT_STARTED } from '../../relay/call-timeouts.js';
import type { Lease } from '../../relay/lease.js';
import { Switch } from '../../relay/switch.js';
import { groupBy } from '../../values/arrays.js';
import { Column, isInMemory } from '../../values/column.js';
import type { RequestMeta } from '../../wire/extension-meta.js';
import type { ChainCall } from '../runtime.js';
import { spillToDisk } from '../spill.js';
import { admit, type Destination } from './admit.js';
import { BatchRequest, type BatchSettlement } from './batch-request.js';
import { MAX_BYTES_IN_MEMORY } from './batch-sizer.js';
import { Emitter, keyOf, keyStateLost, missingKey } from './emitter.js';
import { isSmallFile, withFilesRead } from './input-files.js';
import { KeyOrder, type Leftovers } from './key-order.js';
import type { RateLimiter, RateTurn } from './rate-limiter.js';
import {
  isDeath,
  type RequestFailure,
  type RequestRows,
  slicePart,
  withSharing,
} from './request.js';
import { ChainState } from './chain-state.js';
import { sendStreamed } from './streamed-request.js';

/**
 * Rows are handed back because a call was slow or large. Others may be too, so the rest is split
 * into at least this many requests.
 */
const PARTS_AFTER_HANDING_BACK = 16;

/** One request to be made: for which rows, to which fused group, and in which encoding. */
interface PlannedRequest {
  /** The index of the fused group. A streamed request takes all groups, and so starts at 0. */
  readonly at: number;
  readonly part: RequestRows;
  readonly isBatch: boolean;
  readonly destination: Destination;
  /** Given if the caller sends what is left by itself, to keep it in order. */
  readonly leftovers?: Leftovers;
  readonly onWait?: () => void;
  readonly onHandBack?: (rest: RequestRows) => void;
}

/**
 * Takes the rows of one call through a chain. For each fused group it admits a request, sends it and
 * settles its rows. A batch and a streamed request differ only in how they are sent.
 */
export class ChainDispatch {
  private readonly scope: Scope;
  /** By group: the bytes that it has given. */
  private readonly given: number[] = [];
  private retried: Set<number> | undefined;

  constructor(
    private readonly call: ChainCall,
    private readonly state: ChainState,
    private readonly relay: Switch,
    private readonly batchSize: () => number,
  ) {
    this.scope = new Scope(call.scope);
  }

  run(): Promise<void> {
    const { rows } = this.call;
    const { emitter, keyOrder } = this.state;
    if (emitter && keyOrder) this.dealByKey(emitter, keyOrder);
    else if (!emitter) this.start(0, { rows }, undefined);
    else
      for (const [worker, own] of groupBy(rows, () => emitter.workerFor(undefined)))
        this.start(0, { rows: own }, worker);
    return this.scope.join();
  }

  private dealByKey(emitter: Emitter, keyOrder: KeyOrder): void {
    const { call, scope } = this;
    const { step, farm } = call.chain.steps[0];
    const field = farm!.key!;
    const { mainArg } = step.cap;
    const values = call.inputs.hasMain ? call.inputs.column(mainArg!, call.rows).values : [];
    const keys = new Map<number, string>();
    call.rows.forEach((row, at) => {
      const key = keyOf(values[at], field);
      if (key === undefined) call.fail(row, missingKey(field), 0);
      else keys.set(row, key);
    });
    for (const [worker, own] of groupBy([...keys.keys()], (row) =>
      emitter.workerFor(keys.get(row)),
    )) {
      const send = async (rows: readonly number[]): Promise<Leftovers> => {
        const most = rows.slice(0, this.batchSize());
        const isBatch = this.streamedAmong(most).length === 0;
        const part = { rows: isBatch ? most : most.slice(0, 1) };
        const leftovers: Leftovers = { unsent: [], retries: [], delayMs: 0 };
        await this.request({ at: 0, part, isBatch, destination: worker, leftovers });
        return { ...leftovers, unsent: [...leftovers.unsent, ...rows.slice(part.rows.length)] };
      };
      scope.spawn(keyOrder.serve(worker, own, { scope, keyOf: (row) => keys.get(row)!, send }));
    }
  }

  /** Cuts a part into requests. */
  private start(at: number, all: RequestRows, destination: Destination): void {
    const streamed = at === 0 ? this.streamedAmong(all.rows) : [];
    for (const row of streamed)
      this.scope.spawn(this.request({ at, part: { rows: [row] }, isBatch: false, destination }));
    const rest =
      streamed.length === 0
        ? all
        : {
            rows:
              streamed.length === all.rows.length
                ? []
                : all.rows.filter((row) => !streamed.includes(row)),
          };
    // The executor has sized its batch for the chain, so only one that is far too large is cut.
    const isCut = this.state.limiter || rest.rows.length > 2 * this.batchSize();
    const size = isCut ? this.batchSize() : Infinity;
    for (let from = 0; from < rest.rows.length; from += size) {
      this.scope.spawn(
        this.request({ at, part: slicePart(rest, from, from + size), isBatch: true, destination }),
      );
    }
  }

  /** Live inputs, and large ones that the first step can take in pieces, need the steps open side by side. */
  private streamedAmong(rows: readonly number[]): readonly number[] {
    if (!this.state.sendsBatches) return rows;
    const { inputs, chain } = this.call;
    const mainArg = chain.steps[0].step.cap.mainArg!;
    const live = inputs.liveAmong(rows);
    this.state.hasHadLiveInput ||= live.length > 0;
    if (!mainArg.streaming && !mainArg.isSequence) return live;
    const whole = live.length === 0 ? rows : rows.filter((row) => !live.includes(row));
    const column = inputs.column(mainArg, whole);
    if (column.flat) return live;
    const { values } = column;
    const isLarge = (at: number): boolean => !isInMemory(values[at]) && !isSmallFile(values[at]);
    return [...live, ...whole.filter((_, at) => isLarge(at))];
  }

  /** Admit, send, settle. The part's values stay the caller's. */
  private async request(planned: PlannedRequest): Promise<void> {
    const { call, state, relay } = this;
    const { at, part, isBatch, destination } = planned;
    const groups = isBatch ? state.groups.slice(at, at + 1) : state.groups;
    let leases: readonly Lease[] = [];
    let turn: RateTurn | undefined;
    part.input?.retain();
    try {
      // Before admission, so that the requests that wait keep no slot from other steps.
      if (state.limiter) turn = await this.turnOf(part, state.limiter);
      const admitted = await admit(call, state, relay, {
        groups,
        destination,
        rows: part.rows.length,
        isBatch,
      });
      if (!Array.isArray(admitted)) return this.failed(planned, admitted);
      leases = admitted;
      turn?.use();
      const ready = isBatch && !part.input ? this.withFilesRead(planned, leases[0]!) : planned;
      if (ready.part.rows.length > 0)
        await this.send(ready, groups, leases, this.settlementFor(ready, turn));
    } finally {
      turn?.end();
      for (const lease of leases) lease.release();
      part.input?.release();
    }
  }

  private withFilesRead(planned: PlannedRequest, lease: Lease): PlannedRequest {
    const part = withFilesRead(this.call, planned.part.rows, lease, (row, failure) =>
      this.failed({ ...planned, part: { rows: [row] } }, { failure, position: 0 }),
    );
    return { ...planned, part };
  }

  private async turnOf({ rows }: RequestRows, limiter: RateLimiter): Promise<RateTurn> {
    const meter = this.call.meters[0]!;
    meter.queue(rows.length);
    try {
      return await limiter.turn(
        Math.ceil(rows.length / this.state.sizers[0]!.unit),
        this.retried?.has(rows[0]!) === true,
        this.scope,
      );
    } finally {
      meter.queue(-rows.length);
    }
  }

  private async send(
    planned: PlannedRequest,
    groups: readonly FusedGroup[],
    leases: readonly Lease[],
    settlement: BatchSettlement,
  ): Promise<void> {
    const { call } = this;
    const { clock } = this.relay.settings;
    const { part, isBatch } = planned;
    const row = part.rows[0]!;
    let args = withSharing(
      isBatch ? call.inputs.shared : call.inputs.of(row).args,
      call,
      groups,
      leases,
    );
    try {
      if (args instanceof Promise) args = await call.scope.race(args);
    } catch (thrown) {
      return settlement.failed(0, part.rows.length, {
        failure: toFailure(thrown),
        position: groups[0]!.from,
      });
    }
    const meta = this.metaFor(planned);
    if (!isBatch) return sendStreamed({ call, row, args, clock, meta }, groups, leases, settlement);
    return new BatchRequest(
      { call, group: groups[0]!, part, args, meta, clock },
      leases[0]!,
      settlement,
    ).run();
  }

  private metaFor({ isBatch, leftovers, destination }: PlannedRequest): RequestMeta {
    const isAlone = destination === 'alone';
    const { plan, chain } = this.call;
    const { retry, onError, rate, timeout } = chain.steps[0].step.policy;
    const { limiter, keyOrder, workerPools } = this.state;
    const meta: RequestMeta = {
      ...(isAlone && this.state.isOnFleet && { alone: true }),
      ...((rate ?? timeout) !== undefined && { announcesStart: true }),
      ...(timeout !== undefined && { timeoutMs: Math.round(timeout * 1000) }),
      ...(limiter && {
        pace: { intervalMs: limiter.intervalMs, workers: workerPools[0]!.workers.length },
      }),
      ...(keyOrder && { keepsState: true }),
    };
    if (!isBatch) return meta;
    const isTolerant = retry > 0 || onError !== 'fail' || plan.mapFailure === 'DropItem';
    // The later rows of a key must wait for one that is retried.
    const onFailure = leftovers && retry > 0 ? 'stop' : isTolerant ? 'defer' : undefined;
    return { onFailure, reportsEach: isAlone || undefined, ...meta };
  }

  private settlementFor(planned: PlannedRequest, turn: RateTurn | undefined): BatchSettlement {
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
        this.given[at] = (this.given[at] ?? 0) + bytesOut;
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
    if (!this.scope.reason) this.start(at + 1, { rows, input: outputs[0] }, undefined);
    for (const column of outputs) column.release();
  }

  /** The one place that decides whom a failure is put down to, and what is made again. */
  private failed(
    planned: PlannedRequest,
    { failure: cause, position, mayRerun }: RequestFailure,
  ): void {
    const { call, state, scope } = this;
    const { part, leftovers } = planned;
    const { mapped, step } = call.meters[0]!;
    if (cause.code === NOT_STARTED && !scope.reason) {
      if (leftovers) leftovers.unsent = part.rows;
      else scope.spawn(this.request(planned));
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
    const delays = part.rows.map((row) => call.fail(row, failure, position));
    const retries = part.rows.filter((_, each) => delays[each] !== undefined);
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
    const again = (): void => this.start(0, { rows: retries }, destination);
    scope.spawn(scope.sleep(this.relay.settings.clock, delayMs).then(again));
  }

  /**
   * Any of the rows may have killed the process. So they run once more, in a process that does
   * nothing else, and that tells of each call before it begins.
   */
  private async rerunAlone({ at, part, isBatch }: PlannedRequest): Promise<void> {
    const parts = [part];
    const onHandBack = (rest: RequestRows): unknown => parts.push(rest);
    part.input?.retain();
    try {
      for (let next; (next = parts.pop());)
        await this.request({ at, part: next, isBatch, destination: 'alone', onHandBack });
    } finally {
      part.input?.release();
    }
  }

  private async sendAgain({ at, part, destination }: PlannedRequest): Promise<void> {
    const { scope } = this;
    const { unit } = this.state.sizers[at]!;
    const size = Math.min(
      this.state.limiter ? this.batchSize() : this.state.sizers[at]!.size,
      Math.ceil(part.rows.length / PARTS_AFTER_HANDING_BACK / unit) * unit,
    );
    part.input?.retain();
    try {
      for (let from = 0; from < part.rows.length; from += size) {
        const waits = deferred();
        const request = this.request({
          at,
          part: slicePart(part, from, from + size),
          isBatch: true,
          destination,
          onWait: () => waits.resolve(),
        });
        scope.spawn(request);
        // All at once, their large results would be under way together.
        if (this.isOverBudget(at)) await scope.race(Promise.race([request, waits.promise]));
      }
    } finally {
      part.input?.release();
    }
  }

  private isOverBudget(at: number): boolean {
    return (this.given[at] ?? 0) > MAX_BYTES_IN_MEMORY;
  }
}

function amongSeveral(failure: Failure, couldIsolate: boolean): Failure {
  const context = [...failure.context, 'it had several items in hand; any may be at fault'];
  const hint = couldIsolate ? '--keep-going tries each by itself, and names it' : undefined;
  return failure.with({ context, hint: failure.hint ?? hint });
}
