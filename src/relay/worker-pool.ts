import { Pool } from '../async/admission.js';
import type { Endpoint } from './endpoint.js';

export interface Worker {
  readonly endpoint: Endpoint;
  /** Taken by every request of the step. */
  readonly turn: Pool;
  /** Taken by its batches. */
  readonly prefetch: Pool;
}

/** A process that ends a run this often has little time for more. */
const BUSY_MS = 4;
/** With less than this behind it, a step may well be over before another process is up. */
const [RUNS_TO_JUDGE, MS_TO_JUDGE] = [100, 50];

/** The processes that serve one step. */
export class WorkerPool {
  readonly workers: Worker[];
  /** What has been done while its processes were busy, since the last helper came. */
  private busy = { runs: 0, ms: 0 };
  private awaitsHelper = false;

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
  pick(hasRoom: (worker: Worker) => boolean, pin?: number): Worker | undefined {
    let best: Worker | undefined;
    for (const worker of likeliest(this.candidates(pin))) {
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
  noteBatch(runs: number, ms: number, maxProcesses: number): boolean {
    if (this.awaitsHelper || this.workers.length >= maxProcesses) return false;
    const atOnce = this.workers.reduce((sum, { turn }) => sum + turn.active, 0);
    const perProcess = atOnce / this.workers.length;
    if (perProcess <= 1 || ms / perProcess > runs * BUSY_MS) return false;
    const busy = (this.busy = { runs: this.busy.runs + runs, ms: this.busy.ms + ms });
    return (this.awaitsHelper = busy.runs >= RUNS_TO_JUDGE && busy.ms >= MS_TO_JUDGE);
  }

  addHelper(endpoint: Endpoint): void {
    this.workers.push(workerAt(endpoint, 0, 0));
    [this.awaitsHelper, this.busy] = [false, { runs: 0, ms: 0 }];
  }

  /** What is dealt to a worker whose host is lost goes to one of the others, always the same. */
  private candidates(pin: number | undefined): readonly Worker[] {
    const left = preferring(this.workers, isLeft);
    if (pin === undefined) return left;
    const pinned = this.workers[pin] as Worker;
    return [isLeft(pinned) ? pinned : (left[pin % left.length] as Worker)];
  }
}

function workerAt(endpoint: Endpoint, turns: number, batches: number): Worker {
  return { endpoint, turn: new Pool('key', turns), prefetch: new Pool('prefetch', batches) };
}

function isLeft({ endpoint }: Worker): boolean {
  return endpoint.provider.lost === undefined;
}

/** While some host is up, the workers of the others are left out. */
function likeliest(all: readonly Worker[]): readonly Worker[] {
  const startable = preferring(all, ({ endpoint }) => !endpoint.retired);
  if (startable.every(({ endpoint }) => endpoint.running)) return startable;
  const up = all.flatMap(({ endpoint }) => (endpoint.running ? [endpoint.provider] : []));
  return preferring(startable, ({ endpoint }) => up.includes(endpoint.provider));
}

/** Those that pass the test, or all if none does. */
function preferring(all: readonly Worker[], test: (worker: Worker) => boolean): readonly Worker[] {
  return all.every(test) || !all.some(test) ? all : all.filter(test);
}
