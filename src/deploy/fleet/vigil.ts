import type { Failure } from '../../events/failure.js';
import { peerFailure, peerLost, type Reason, secretRefused } from '../peers.js';
import type { Broker } from './broker.js';

/** How long to wait for a usable worker after an unusable one has reported. */
const GRACE_MS = 3000;

/** Decides when a driver has waited long enough for a worker. */
export class Vigil {
  private silentMs = 0;
  private obstacle: Failure | undefined;
  private obstacleMs = 0;
  /** Workers that have served, and have not reported since that they cannot. */
  readonly workers = new Set<string>();
  private readonly noted = new Set<string>();

  constructor(
    private readonly broker: Broker,
    private readonly patienceMs: number,
  ) {}

  /** Call it when a usable worker has sent a message. */
  heard(): void {
    this.silentMs = this.obstacleMs = 0;
  }

  serving(worker: string): void {
    this.workers.add(worker);
    this.heard();
    this.mention();
  }

  refused(): void {
    this.meet(secretRefused(`a worker of ${this.broker.title}`));
  }

  unfit(worker: string, { message, context, hint }: Reason): void {
    this.workers.delete(worker);
    const told = `a worker of ${this.broker.title} cannot serve this run: ${message}`;
    this.meet(peerFailure(told, hint).with({ context }));
  }

  /** Call it at each heartbeat spent waiting. Returns a failure once the wait should end. */
  waited(): Failure | undefined {
    const { beatMs, title } = this.broker;
    const { obstacle, patienceMs } = this;
    const before = this.silentMs;
    this.silentMs += beatMs;
    if (obstacle && !this.isStaffed && (this.obstacleMs += beatMs) >= GRACE_MS) return obstacle;
    if (this.silentMs > patienceMs) {
      const hint = 'start one with `capdag serve`, or raise connect_timeout';
      const lost = peerLost(`${title} has had no worker for ${patienceMs / 1000} s`, hint);
      return (!this.isStaffed && obstacle) || lost;
    }
    if (before <= GRACE_MS && this.silentMs > GRACE_MS) {
      this.broker.note(`waiting for a worker of ${title}`);
    }
  }

  /** Workers that left may come back, so a run that has had one waits its full time. */
  private get isStaffed(): boolean {
    return this.workers.size > 0;
  }

  private meet(obstacle: Failure): void {
    this.obstacle = obstacle;
    if (this.isStaffed) this.mention();
  }

  private mention(): void {
    const message = this.obstacle?.message;
    if (message === undefined || this.noted.has(message)) return;
    this.noted.add(message);
    this.broker.note(`${message}; going on without it`);
  }
}
