import { Pool } from '../async/admission.js';
import type { CartridgeInstance } from './cartridge-instance.js';

export interface PoolWorker {
  readonly instance: CartridgeInstance;
  /** Every request of the step takes a slot here. */
  readonly requests: Pool;
  /** Batches take a slot here too. */
  readonly prefetch: Pool;
}

/** A process counts as busy if it ends a call at least this often. */
const BUSY_MS = 4;
/** A step that has done less than this may well be over before another process has started. */
const [MIN_CALLS, MIN_MS] = [100, 50];

/** The processes that serve one step. */
export class WorkerPool {
  readonly workers: PoolWorker[];
  /** The work done while the processes were busy, since the last replica was added. */
  private busy = { calls: 0, ms: 0 };
  private awaitsReplica = false;

  /** With `oneAtATime`, a worker finishes each request before it is given the next. */
  constructor(instances: readonly CartridgeInstance[], oneAtATime = false) {
    const prefetch = instances.length > 1 ? 1 : 0;
    this.workers = instances.map((instance) => workerAt(instance, oneAtATime ? 1 : 0, prefetch));
  }

  get running(): boolean {
    return this.workers.every(({ instance }) => instance.running);
  }

  /** Starts the workers that are not running. Resolves once one is; rejects if none can start. */
  async ready(pin?: number): Promise<void> {
    const starts = this.candidates(pin).map(({ instance }) => instance.connect());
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
      if ((!best || worker.instance.load < best.instance.load) && hasRoom(worker)) best = worker;
    }
    return best;
  }

  /** Sets how many batches a worker may hold; 0 lifts the limit for good. Returns whether it grew. */
  setPrefetch(batches: number): boolean {
    const before = this.workers[0]?.prefetch.capacity ?? 0;
    if (before > 0) for (const { prefetch } of this.workers) prefetch.capacity = batches;
    return before > 0 && (batches === 0 || batches > before);
  }

  /** Records a batch's duration. Returns true, once for each replica, when another should start. */
  noteBatch(calls: number, ms: number, maxProcesses: number): boolean {
    if (this.awaitsReplica || this.workers.length >= maxProcesses) return false;
    const atOnce = this.workers.reduce((sum, { requests }) => sum + requests.active, 0);
    const perProcess = atOnce / this.workers.length;
    if (perProcess <= 1 || ms / perProcess > calls * BUSY_MS) return false;
    const busy = (this.busy = { calls: this.busy.calls + calls, ms: this.busy.ms + ms });
    return (this.awaitsReplica = busy.calls >= MIN_CALLS && busy.ms >= MIN_MS);
  }

  addReplica(instance: CartridgeInstance): void {
    this.workers.push(workerAt(instance, 0, 0));
    [this.awaitsReplica, this.busy] = [false, { calls: 0, ms: 0 }];
  }

  /** Requests pinned to a worker whose host is lost all go to the same other worker. */
  private candidates(pin: number | undefined): readonly PoolWorker[] {
    const reachable = preferring(this.workers, isReachable);
    if (pin === undefined) return reachable;
    const pinned = this.workers[pin] as PoolWorker;
    return [isReachable(pinned) ? pinned : (reachable[pin % reachable.length] as PoolWorker)];
  }
}

function workerAt(instance: CartridgeInstance, limit: number, batches: number): PoolWorker {
  return { instance, requests: new Pool('key', limit), prefetch: new Pool('prefetch', batches) };
}

function isReachable({ instance }: PoolWorker): boolean {
  return instance.provider.lost === undefined;
}

/** Leaves out the workers of hosts where nothing runs yet, if something runs on another host. */
function preferRunning(all: readonly PoolWorker[]): readonly PoolWorker[] {
  const startable = preferring(all, ({ instance }) => !instance.unavailable);
  if (startable.every(({ instance }) => instance.running)) return startable;
  const up = all.flatMap(({ instance }) => (instance.running ? [instance.provider] : []));
  return preferring(startable, ({ instance }) => up.includes(instance.provider));
}

/** The workers that pass the test, or all if none does. */
function preferring(
  all: readonly PoolWorker[],
  test: (worker: PoolWorker) => boolean,
): readonly PoolWorker[] {
  return all.every(test) || !all.some(test) ? all : all.filter(test);
}
