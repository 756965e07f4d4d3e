import { Scope } from '../../async/scope.js';
import { toFailure } from '../../events/failure.js';
import type { FusedGroup } from '../../plan/execution.js';
import type { Lease } from '../../relay/lease.js';
import { Switch } from '../../relay/switch.js';
import { groupBy } from '../../values/arrays.js';
import { isInMemory } from '../../values/column.js';
import type { RequestMeta } from '../../wire/extension-meta.js';
import type { ChainCall } from '../runtime.js';
import { admit, type Destination } from './admit.js';
import { BatchRequest, type BatchSettlement } from './batch-request.js';
import { ChainState } from './chain-state.js';
import { Emitter, keyOf, missingKey } from './emitter.js';
import { isSmallFile, withFilesRead } from './input-files.js';
import { KeyOrder, type Leftovers } from './key-order.js';
import type { RateLimiter, RateTurn } from './rate-limiter.js';
import { type RequestRows, slicePart, withSharing } from './request.js';
import { type PlannedRequest, type Requester, Settler } from './settler.js';
import { sendStreamed } from './streamed-request.js';

/**
 * Takes the rows of one call through a chain. It cuts them into requests, and admits and sends each.
 * Its `Settler` decides what follows when they end, and may ask it for further requests.
 */
export class ChainDispatch implements Requester {
  private readonly scope: Scope;
  private readonly settler: Settler;

  constructor(
    private readonly call: ChainCall,
    private readonly state: ChainState,
    private readonly relay: Switch,
  ) {
    this.scope = new Scope(call.scope);
    this.settler = new Settler(call, state, relay, this.scope, this);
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
        const most = rows.slice(0, this.state.batchSize);
        const isBatch = this.streamedAmong(most).length === 0;
        const part = { rows: isBatch ? most : most.slice(0, 1) };
        const leftovers: Leftovers = { unsent: [], retries: [], delayMs: 0 };
        await this.request({ at: 0, part, isBatch, destination: worker, leftovers });
        return { ...leftovers, unsent: [...leftovers.unsent, ...rows.slice(part.rows.length)] };
      };
      scope.spawn(keyOrder.serve(worker, own, { scope, keyOf: (row) => keys.get(row)!, send }));
    }
  }

  start(at: number, all: RequestRows, destination: Destination): void {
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
    const isCut = this.state.limiter || rest.rows.length > 2 * this.state.batchSize;
    const size = isCut ? this.state.batchSize : Infinity;
    for (let from = 0; from < rest.rows.length; from += size) {
      this.scope.spawn(
        this.request({ at, part: slicePart(rest, from, from + size), isBatch: true, destination }),
      );
    }
  }

  /**
   * The rows that need a streamed request each: those whose input is live, or is large and can be
   * read in pieces by the first step.
   */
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

  async request(planned: PlannedRequest): Promise<void> {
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
      if (!Array.isArray(admitted)) return this.settler.failed(planned, admitted);
      leases = admitted;
      turn?.use();
      const ready = isBatch && !part.input ? this.withFilesRead(planned, leases[0]!) : planned;
      if (ready.part.rows.length > 0)
        await this.send(ready, groups, leases, this.settler.settlementFor(ready, turn));
    } finally {
      turn?.end();
      for (const lease of leases) lease.release();
      part.input?.release();
    }
  }

  private withFilesRead(planned: PlannedRequest, lease: Lease): PlannedRequest {
    const part = withFilesRead(this.call, planned.part.rows, lease, (row, failure) =>
      this.settler.failed({ ...planned, part: { rows: [row] } }, { failure, position: 0 }),
    );
    return { ...planned, part };
  }

  private async turnOf({ rows }: RequestRows, limiter: RateLimiter): Promise<RateTurn> {
    const meter = this.call.meters[0]!;
    meter.queue(rows.length);
    try {
      return await limiter.turn(
        Math.ceil(rows.length / this.state.sizers[0]!.unit),
        this.settler.isRetry(rows[0]!),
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
}
