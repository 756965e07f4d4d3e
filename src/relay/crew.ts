import { Pool } from '../stream/admission.js';
import type { Endpoint } from './endpoint.js';

/** One batch at work and one at hand, so that a worker neither idles nor hoards. */
const PREFETCH = 2;

export interface Worker {
  readonly endpoint: Endpoint;
  /** Taken by every request of the step. */
  readonly turn: Pool;
  /** Taken by its batches. */
  readonly prefetch: Pool;
}

/** The processes that serve one step. */
export class Crew {
  readonly workers: readonly Worker[];

  /** With `oneAtATime`, a worker finishes each request before it is given the next. */
  constructor(endpoints: readonly Endpoint[], oneAtATime = false) {
    this.workers = endpoints.map((endpoint) => ({
      endpoint,
      turn: new Pool('key', oneAtATime ? 1 : 0),
      prefetch: new Pool('prefetch', endpoints.length > 1 ? PREFETCH : 0),
    }));
  }

  get extended(): boolean {
    return this.workers.every(({ endpoint }) => endpoint.extended);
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

  /** The least loaded worker that has room. One that is running goes before one that is not. */
  pick(hasRoom: (worker: Worker) => boolean, pin?: number): Worker | undefined {
    const all = this.candidates(pin);
    const running = all.filter(({ endpoint }) => endpoint.running);
    const startable =
      running.length > 0 ? running : all.filter(({ endpoint }) => !endpoint.retired);
    let best: Worker | undefined;
    for (const worker of startable.length > 0 ? startable : all) {
      if (hasRoom(worker) && (!best || worker.endpoint.load < best.endpoint.load)) best = worker;
    }
    return best;
  }

  /** Its function waits rather than computes, so a worker can have many batches under way. */
  unthrottle(): void {
    for (const { prefetch } of this.workers) prefetch.capacity = 0;
  }

  servesLike(other: Crew): boolean {
    const same = ({ endpoint }: Worker, at: number): boolean =>
      endpoint === other.workers[at]?.endpoint;
    return this.workers.length === other.workers.length && this.workers.every(same);
  }

  private candidates(pin: number | undefined): readonly Worker[] {
    return pin === undefined ? this.workers : this.workers.slice(pin, pin + 1);
  }
}
