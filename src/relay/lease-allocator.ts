import { type Cap, poolsUnderRate } from '../caps/cap.js';
import type { Pool } from '../async/admission.js';
import type { WorkerPool, PoolWorker } from './worker-pool.js';

export interface LeaseRequest {
  readonly cap: Cap;
  readonly name: string;
  /** The default is the one process of the cap's cartridge. */
  readonly workerPool?: WorkerPool;
  /** The worker that the request must go to. */
  readonly pin?: number | undefined;
  /** A limit of the run's own, beside the cartridge's pools. */
  readonly gate?: Pool | undefined;
  /** The step has `rate=`. */
  readonly hasRate?: boolean;
  /** The request is a batch of calls. */
  readonly batch?: boolean;
  /** The caps that are fused with this one, whose slots it takes too. */
  readonly fused?: readonly LeaseRequest[];
}

export type RoutedRequest = LeaseRequest & { readonly workerPool: WorkerPool };

export interface WorkerChoice {
  readonly request: RoutedRequest;
  readonly worker: PoolWorker;
  readonly pools: Pool[];
}

/** Finds a worker with room for each of the requests that are admitted together. */
export class LeaseAllocator {
  /** The choices of the last successful claim. */
  choices: WorkerChoice[] = [];

  constructor(
    readonly wanted: readonly RoutedRequest[],
    /** A further pool in which all of them together take one slot. */
    private readonly shared?: Pool,
  ) {}

  readonly claim = (): Pool[] | undefined => {
    if (this.shared?.full) return undefined;
    const choices = this.wanted.map(choose);
    if (!choices.every((choice) => choice !== undefined)) return undefined;
    if (this.shared) choices.at(-1)?.pools.push(this.shared);
    this.choices = choices;
    return choices.map(({ pools }) => pools).reduce((all, pools) => all.concat(pools));
  };
}

function choose(request: RoutedRequest): WorkerChoice | undefined {
  const hasRoom = (worker: PoolWorker): boolean =>
    !slotsAt(worker, request).some(({ full }) => full);
  const worker = request.workerPool.pick(hasRoom, request.pin);
  return worker && { request, worker, pools: slotsAt(worker, request) };
}

function slotsAt(worker: PoolWorker, request: LeaseRequest): Pool[] {
  const pools = request.batch ? [worker.requests, worker.prefetch] : [worker.requests];
  addSlots(pools, worker, request);
  for (const fused of request.fused ?? []) addSlots(pools, worker, fused);
  return pools;
}

function addSlots(
  pools: Pool[],
  { instance }: PoolWorker,
  { cap, gate, hasRate }: LeaseRequest,
): void {
  const own = instance.poolsOf(cap);
  for (const pool of hasRate ? poolsUnderRate(cap, own) : own) pools.push(pool);
  if (gate) pools.push(gate);
}
