import type { Failure } from '../../events/failure.js';
import { peerFailure, peerLost, type Reason, secretRefused } from '../peers.js';
import type { Broker } from './broker.js';

/** How long to wait for a usable worker after an unusable one has reported. */
const GRACE_MS = 3000;

/** Decides when a driver has waited long enough for a worker. */
export class WorkerWaitTimeout {
  private silentMs = 0;
  private problem: Failure | undefined;
  private problemMs = 0;
  /** Workers that have served, and have not reported since that they cannot. */
  readonly workers = new Set<string>();
  private readonly noted = new Set<string>();

  constructor(
    private readonly broker: Broker,
    private readonly limitMs: number,
  ) {}

  /** Call it when a usable worker has sent a message. */
  reset(): void {
    this.silentMs = this.problemMs = 0;
  }

  addWorker(worker: string): void {
    this.workers.add(worker);
    this.reset();
    this.noteProblem();
  }

  refused(): void {
    this.setProblem(secretRefused(`a worker of ${this.broker.title}`));
  }

  unfit(worker: string, { message, context, hint }: Reason): void {
    this.workers.delete(worker);
    const text = `a worker of ${this.broker.title} cannot serve this run: ${message}`;
    this.setProblem(peerFailure(text, hint).with({ context }));
  }

  /** Call it at each heartbeat spent waiting. Returns a failure once the wait should end. */
  tick(): Failure | undefined {
    const { heartbeatMs, title } = this.broker;
    const { problem, limitMs } = this;
    const before = this.silentMs;
    this.silentMs += heartbeatMs;
    if (problem && !this.hasWorkers && (this.problemMs += heartbeatMs) >= GRACE_MS) return problem;
    if (this.silentMs > limitMs) {
      const hint = 'start one with `capdag serve`, or raise connect_timeout';
      const lost = peerLost(`${title} has had no worker for ${limitMs / 1000} s`, hint);
      return (!this.hasWorkers && problem) || lost;
    }
    if (before <= GRACE_MS && this.silentMs > GRACE_MS) {
      this.broker.note(`waiting for a worker of ${title}`);
    }
  }

  /** Workers that left may come back, so a run that has had one waits its full time. */
  private get hasWorkers(): boolean {
    return this.workers.size > 0;
  }

  private setProblem(problem: Failure): void {
    this.problem = problem;
    if (this.hasWorkers) this.noteProblem();
  }

  private noteProblem(): void {
    const message = this.problem?.message;
    if (message === undefined || this.noted.has(message)) return;
    this.noted.add(message);
    this.broker.note(`${message}; going on without it`);
  }
}
