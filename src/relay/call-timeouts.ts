import type { Clock } from '../async/clock.js';
import { ignore } from '../async/waiting.js';
import { Failure } from '../events/failure.js';
import { MAX_BATCH_MS } from '../wire/extension-meta.js';
import type { Heartbeat } from './heartbeat.js';

/** A process that answers no probe within this time is stuck. */
export const PROBE_TIMEOUT_MS = 1000;
/**
 * How often to wait again for a probe's answer, which may be queued behind other frames. There is a
 * limit, because an endless loop may send frames too.
 */
const MAX_PROBE_ROUNDS = 5;

/** The code of a request whose process was killed before any call of it had started. */
export const NOT_STARTED = 'NOT_STARTED';

/** A request of a step with `timeout=`. */
export interface TimedRequest {
  readonly limitMs: number;
  readonly calls: number;
  /** Cancels it, and leaves its process alive. */
  expire(failure: Failure): void;
  abort(failure: Failure): void;
}

interface TimedProcess {
  readonly heartbeat: Heartbeat;
  kill(fault: Failure): void;
}

/**
 * Enforces `timeout=` for the requests of one process. A call that waits is cancelled. One that
 * keeps the thread also keeps the others from ending, and can be stopped only by killing the
 * process. So when a call is late and others are under way, a probe first tells the two apart.
 */
export class CallTimeouts {
  /** For each open request, what cancels its timer. */
  private readonly open = new Map<TimedRequest, () => void>();
  private readonly started = new Set<TimedRequest>();
  /** The requests that are past their timeout, and wait for the probe's answer. */
  private readonly late = new Set<TimedRequest>();
  /** Until this time, the call that started last may keep the thread without being late. */
  private busyUntilMs: number | undefined;
  private endProbe: (() => void) | undefined;

  constructor(
    private readonly process: TimedProcess,
    private readonly clock: Clock,
  ) {}

  /** The request has been sent. It may be behind a call that was given up and still computes. */
  add(request: TimedRequest): void {
    this.arm(request, Math.max(request.limitMs, PROBE_TIMEOUT_MS), () => {
      this.probe(request.limitMs);
      this.add(request);
    });
  }

  start(request: TimedRequest): void {
    // A batch starts further calls for a while, and each has the whole time.
    const ms = request.limitMs + (request.calls > 1 ? MAX_BATCH_MS : 0);
    this.started.add(request);
    this.busyUntilMs = this.clock.now() + ms;
    this.arm(request, ms, () => {
      if (this.started.size > 1) this.late.add(request);
      else request.expire(timedOut(request.limitMs));
      this.probe(request.limitMs);
    });
  }

  /** Its next call waits for `rate=`, which takes none of its time. */
  pause(request: TimedRequest): void {
    this.remove(request);
    this.add(request);
  }

  remove(request: TimedRequest): void {
    this.open.get(request)?.();
    for (const requests of [this.open, this.started, this.late]) requests.delete(request);
  }

  /** The process is ending. */
  stop(): void {
    this.endProbe?.();
    this.endProbe = undefined;
  }

  private arm(request: TimedRequest, ms: number, action: () => void): void {
    this.open.get(request)?.();
    const cancelTimer = this.clock.after(ms, () =>
      // Frames that have come meanwhile are read first.
      this.clock.soon(() => this.open.get(request) === cancelTimer && action()),
    );
    this.open.set(request, cancelTimer);
  }

  private probe(limitMs: number): void {
    if (this.endProbe) return;
    const { clock, process } = this;
    let cancelTimer = ignore;
    const forget = process.heartbeat.ask(() => {
      this.stop();
      for (const request of [...this.late]) request.expire(timedOut(request.limitMs));
    });
    const end = (this.endProbe = (): void => {
      forget();
      cancelTimer();
    });
    const wait = (round: number): void => {
      const check = (): void => {
        if (this.endProbe !== end) return;
        if (clock.now() < (this.busyUntilMs ?? 0)) wait(round);
        else if (round < MAX_PROBE_ROUNDS && process.heartbeat.wasHeardWithin(PROBE_TIMEOUT_MS / 2))
          wait(round + 1);
        else this.kill(limitMs);
      };
      cancelTimer = clock.after(PROBE_TIMEOUT_MS, () => clock.soon(check));
    };
    wait(1);
  }

  private kill(limitMs: number): void {
    const failure = timedOut(limitMs);
    // If no call has ever started here, the next process would be no better.
    const innocent =
      this.busyUntilMs === undefined
        ? []
        : [...this.open.keys()].filter((each) => !this.started.has(each));
    for (const request of this.started) this.open.get(request)!();
    this.process.kill(failure.with({ code: 'CARTRIDGE_UNHEALTHY' }));
    for (const request of innocent) request.abort(failure.with({ code: NOT_STARTED }));
  }
}

function timedOut(limitMs: number): Failure {
  return new Failure({
    kind: 'ActivityTimeout',
    class: 'environment',
    code: 'TIMEOUT',
    message: `timed out: the call ran for longer than its \`timeout\` of ${limitMs / 1000} s`,
  });
}
