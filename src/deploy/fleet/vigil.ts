import type { Failure } from '../../events/failure.js';
import { peerLost, type Reason, secretRefused } from '../peers.js';
import type { Broker } from './broker.js';
import { fleetFailure } from './talk.js';

/** How long a worker that can serve has to speak up, once one that cannot has. */
const GRACE_MS = 3000;

/** Tells when a driver has waited long enough for a worker. */
export class Vigil {
  private silentMs = 0;
  private obstacle: Failure | undefined;
  private obstacleMs = 0;
  /** Workers that left may come back, so a run that has had one waits its full time. */
  private isStaffed = false;
  private readonly noted = new Set<string>();

  constructor(
    private readonly broker: Broker,
    private readonly patienceMs: number,
  ) {}

  /** A worker that can do what is asked has spoken. */
  heard({ serves }: { readonly serves: boolean }): void {
    this.isStaffed ||= serves;
    this.silentMs = this.obstacleMs = 0;
    if (serves) this.mention();
  }

  refused(): void {
    this.meet(secretRefused(`a worker of ${this.broker.title}`));
  }

  unfit({ message, context, hint }: Reason): void {
    const told = `a worker of ${this.broker.title} cannot serve this run: ${message}`;
    this.meet(fleetFailure(told, hint).with({ context }));
  }

  /** To be called at each beat of waiting. Answers with why to wait no longer. */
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
