import { Pool } from '../async/admission.js';
import type { Endpoint } from './endpoint.js';

export interface PoolWorker {
  readonly endpoint: Endpoint;
  /** Taken by every request of the step. */
  readonly requests: Pool;
  /** Taken by its batches. */
  readonly prefetch: Pool;
}

/** A process that ends a run this often has little time for more. */
const BUSY_MS = 4;
/** With less than this behind it, a step may well be over before another process is up. */
const [MIN_CALLS, MIN_MS] = [100, 50];

/** The processes that serve one step. */
export class WorkerPool {
  readonly workers: PoolWorker[];
  /** What has been done while its processes were busy, since the last helper came. */
  private busy = { calls: 0, ms: 0 };
  private awaitsReplica = false;

  /** With `oneAtATime`, a worker finishes each request before it is given the next. */
  constructor(endpoints: readonly Endpoint[], oneAtATime = false) {
    const prefetch = endpoints.length > 1 ? 1 : 0;
    this.workers = endpoints.map((endpoint) => workerAt(endpoint, oneAtATime ? 1 : 0, prefetch));
  }

  get running(): boolean {
    return this.workers.every(({ endpoint }) => endpoint.running);
  }

  /** Starts whoever is not running. It answers once one is, and rejects only if none can. */
  async ready(pin?: number): Promise<void> {
    const starts = this.candidates(pin).map(({ endpoint }) => endpoint.connect());
    try {
      await Promise.any(starts);
    } catch (thrown) {
      throw (thrown as AggregateError).errors[0];
    }
  }

  /** The least loaded worker that has room. */
  pick(hasRoom: (worker: PoolWorker) => boolean, pin?: number): PoolWorker | undefined {
    let best: PoolWorker | undefined;
    for (const worker of preferRunning(this.candidates(pin))) {
      if ((!best || worker.endpoint.load < best.endpoint.load) && hasRoom(worker)) best = worker;
    }
    return best;
  }

  /** Sets how many batches a worker may hold. No limit, 0, is for good. Answers whether it grew. */
  setPrefetch(batches: number): boolean {
    const before = this.workers[0]?.prefetch.capacity ?? 0;
    if (before > 0) for (const { prefetch } of this.workers) prefetch.capacity = batches;
    return before > 0 && (batches === 0 || batches > before);
  }

  /** Notes how long a batch took, and answers whether a helper is now due. It says so once for each. */
  noteBatch(calls: number, ms: number, maxProcesses: number): boolean {
    if (this.awaitsReplica || this.workers.length >= maxProcesses) return false;
    const atOnce = this.workers.reduce((sum, { requests }) => sum + requests.active, 0);
    const perProcess = atOnce / this.workers.length;
    if (perProcess <= 1 || ms / perProcess > calls * BUSY_MS) return false;
    const busy = (this.busy = { calls: this.busy.calls + calls, ms: this.busy.ms + ms });
    return (this.awaitsReplica = busy.calls >= MIN_CALLS && busy.ms >= MIN_MS);
  }

  addReplica(endpoint: Endpoint): void {
    this.workers.push(workerAt(endpoint, 0, 0));
    [this.awaitsReplica, this.busy] = [false, { calls: 0, ms: 0 }];
  }

  /** What is dealt to a worker whose host is lost goes to one of the others, always the same. */
  private candidates(pin: number | undefined): readonly PoolWorker[] {
    const reachable = preferring(this.workers, isReachable);
    if (pin === undefined) return reachable;
    const pinned = this.workers[pin] as PoolWorker;
    return [isReachable(pinned) ? pinned : (reachable[pin % reachable.length] as PoolWorker)];
  }
}

function workerAt(endpoint: Endpoint, maxRequests: number, batches: number): PoolWorker {
  return {
    endpoint,
    requests: new Pool('key', maxRequests),
    prefetch: new Pool('prefetch', batches),
  };
}

function isReachable({ endpoint }: PoolWorker): boolean {
  return endpoint.provider.lost === undefined;
}

/** While some host is up, the workers of the others are left out. */
function preferRunning(all: readonly PoolWorker[]): readonly PoolWorker[] {
  const startable = preferring(all, ({ endpoint }) => !endpoint.unavailable);
  if (startable.every(({ endpoint }) => endpoint.running)) return startable;
  const up = all.flatMap(({ endpoint }) => (endpoint.running ? [endpoint.provider] : []));
  return preferring(startable, ({ endpoint }) => up.includes(endpoint.provider));
}

/** Those that pass the test, or all if none does. */
function preferring(
  all: readonly PoolWorker[],
  test: (worker: PoolWorker) => boolean,
): readonly PoolWorker[] {
  return all.every(test) || !all.some(test) ? all : all.filter(test);
}
