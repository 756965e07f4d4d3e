import type { Clock } from '../async/clock.js';
import { ignore } from '../async/waiting.js';
import { type FrameId, FrameType } from '../wire/frame.js';
import type { LinkSession } from '../wire/session.js';

const INTERVAL_MS = 30_000;
const ANSWER_TIMEOUT_MS = 10_000;

/** Finds a cartridge that is alive but no longer listens. */
export class Heartbeat {
  /** How many requests may be blocking the cartridge's thread, which excuses a late answer. */
  computingRequests = 0;
  private heardAt = -Infinity;
  private awaited: FrameId | undefined;
  private readonly waiters = new Set<() => void>();
  private silent = false;
  private suspected = false;
  private stopped = false;
  private cancelTimer = ignore;

  constructor(
    private readonly session: LinkSession,
    private readonly clock: Clock,
    private readonly onSilence: () => void,
  ) {}

  /** Probes, and calls back at the answer. Returns a function that stops waiting. */
  ask(onAnswer: () => void): () => void {
    this.waiters.add(onAnswer);
    this.probe();
    return () => this.waiters.delete(onAnswer);
  }

  start(): void {
    this.schedule(INTERVAL_MS, () => this.probe());
  }

  stop(): void {
    this.stopped = true;
    this.cancelTimer();
  }

  /** Probes after a timeout. The process may be stuck, so computing no longer excuses silence. */
  suspect(): void {
    this.suspected = true;
    this.probe();
  }

  probe(): void {
    if (this.awaited !== undefined || this.stopped) return;
    this.awaited = this.session.newId();
    this.session.link.send({ type: FrameType.HEARTBEAT, id: this.awaited });
    this.wait();
  }

  /** Any byte is a sign of life: the answer may be queued behind it. */
  heard(): void {
    this.silent = false;
    this.heardAt = this.clock.now();
  }

  wasHeardWithin(ms: number): boolean {
    return this.clock.now() - this.heardAt < ms;
  }

  /** Returns whether this is the answer to the open probe. */
  answered(id: FrameId): boolean {
    if (id !== this.awaited) return false;
    this.awaited = undefined;
    this.suspected = false;
    this.start();
    for (const waiter of this.waiters) waiter();
    return true;
  }

  private wait(): void {
    this.silent = true;
    // The host itself may have been suspended, so it first gets time to read the pipe.
    this.schedule(ANSWER_TIMEOUT_MS, () => this.schedule(100, () => this.checkSilence()));
  }

  private checkSilence(): void {
    if (this.silent && (this.computingRequests === 0 || this.suspected)) this.onSilence();
    else this.wait();
  }

  private schedule(ms: number, action: () => void): void {
    this.cancelTimer();
    if (!this.stopped) this.cancelTimer = this.clock.after(ms, action);
  }
}
