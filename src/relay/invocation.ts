import { activityLimitMs, type Cap, type CapOutput, timesItself } from '../caps/cap.js';
import { announcesStarts } from '../caps/extensions.js';
import type { Failure } from '../events/failure.js';
import type { Clock } from '../async/clock.js';
import { cancellation, collateral, Scope } from '../async/scope.js';
import { ignore } from '../async/waiting.js';
import type { RequestMeta } from '../wire/extension-meta.js';
import { AWAITS_RATE, AWAITS_THREAD, CALL_STARTED, type LogEntry } from '../wire/frame-meta.js';
import type { OutgoingRequest } from '../wire/outgoing.js';
import type { InStream } from '../wire/streams.js';
import { isExtended } from '../wire/protocol-options.js';
import { ActivityClock } from './activity.js';
import { ResponseAudit } from './audit.js';
import { PROBE_TIMEOUT_MS, type TimedRequest } from './call-timeouts.js';
import type { Connection } from './connection.js';
import { WholeOutput } from './whole-output.js';
import { ResponseStream } from './response-stream.js';
import { RequestInput } from './request-input.js';

const OVER = cancellation('ABORTED', 'internal', 'the request is over');

export interface InvocationObserver {
  /** The traffic since this was last called. */
  moved(itemsOut: number, bytesIn: number, bytesOut: number): void;
  log(entry: LogEntry): void;
  /** The cartridge has started or stopped working on the request, as opposed to waiting. */
  turn(busy: boolean): void;
  callsPeer?(): void;
  /** Its first call has started. Only a request with `announcesStart` is told. */
  started?(): void;
  /** Called before any reader of an output learns of the failure. */
  fail(failure: Failure): void;
}

/** What an invocation needs of its `Lease`. */
export interface InvocationLease {
  readonly cap: Cap;
  readonly connection: Connection;
  invocation: Invocation | undefined;
  /** Safe to call more than once. */
  release(): void;
}

/** One request to a cap: audited, timed, and with its outputs as streams. */
export class Invocation {
  readonly cap: Cap;
  readonly connection: Connection;
  readonly request: OutgoingRequest;
  readonly input: RequestInput;
  /** The reason with which its peer calls are cancelled, if the request failed. */
  failure: Failure | undefined;
  /** Called when an output's stream has passed the audit. A stream that nobody reads is closed. */
  onOutput: (output: CapOutput, stream: InStream) => void = ignore;
  /** The owner releases the lease, which otherwise ends with the request. */
  keepsLease = false;
  /** Cancelled when the request ends, however it ends. */
  readonly lifetime = new Scope();
  readonly limitMs: number | undefined;
  private busy = false;
  /** Open peer calls, which have timeouts of their own. */
  private activePeers = 0;
  private readonly counted = { items: 0, bytesIn: 0, bytesOut: 0 };
  /** A step's items are those of its main output, or of its first if it has none. */
  private readonly mainOutput: CapOutput | undefined;
  private mainStream: InStream | undefined;
  /** `bytesOut` when the cartridge reported the request as queued. Any more means it has started. */
  private queuedAt: number | undefined;
  private awaitsThread = false;
  private readonly activity: ActivityClock | undefined;
  private timed: TimedRequest | undefined;
  private readonly audit: ResponseAudit;
  private readonly outputs: readonly CapOutput[];
  /** The consumer of each output, by position. */
  private readonly consumers: (ResponseStream | WholeOutput | undefined)[];

  constructor(
    private readonly lease: InvocationLease,
    private readonly observer: InvocationObserver,
    clock: Clock,
    carriesFeed: boolean,
    /** For an extension: the meta of the REQ, and the definition that the response is audited against. */
    extension?: { readonly meta: RequestMeta; readonly cap?: Cap },
  ) {
    const { cap, connection } = lease;
    this.cap = cap;
    this.connection = connection;
    lease.invocation = this;
    this.outputs = (extension?.cap ?? cap).outputs;
    this.mainOutput = (extension?.cap ?? cap).mainOutput ?? this.outputs[0];
    this.consumers = this.outputs.map(() => undefined);
    const request = connection.session.request({
      cap: cap.urn.toString(),
      routingId: 1,
      meta: extension?.meta,
    });
    this.audit = new ResponseAudit(extension?.cap ?? cap);
    this.request = request;
    // `bind` avoids a closure. V8 allocates a function literal that is assigned to a property in
    // its old generation, where it would keep the request's items alive until a full collection.
    request.onStream = this.receive.bind(this);
    request.onLog = this.log.bind(this);
    request.onTraffic = this.update.bind(this);
    request.onEnd = this.succeed.bind(this);
    request.onFailure = this.fail.bind(this);
    this.input = new RequestInput(request, this.lifetime, request.onTraffic);
    const limitMs = (this.limitMs = activityLimitMs(cap, carriesFeed));
    if (this.mayCompute) connection.heartbeat.computingRequests++;
    if (limitMs !== undefined) {
      this.activity = new ActivityClock(limitMs, connection.provider.clock ?? clock, {
        warn: (message) => observer.log({ level: 'warn', message }),
        expire: (failure) => this.onSilenceLimit(failure, limitMs, clock),
      });
    }
    const { timeoutMs, announcesStart, calls = 1 } = extension?.meta ?? {};
    const stepLimitMs = timesItself(cap) ? timeoutMs : undefined;
    const ownLimitMs = stepLimitMs ?? Number(cap.metadata.own_timeout_secs) * 1000;
    if (ownLimitMs > 0)
      this.probeEvery(ownLimitMs + PROBE_TIMEOUT_MS, connection.provider.clock ?? clock);
    // On a fleet, the worker that has the request times it.
    if (timeoutMs !== undefined && !timesItself(cap) && connection.provider.kind !== 'fleet')
      this.time(timeoutMs, calls);
    if (announcesStart && !announcesStarts(connection.provider.manifest)) this.started();
    this.update();
    if (connection.failure) request.abandon(connection.failure);
  }

  /** The cartridge is working on the request, and is not waiting for a peer. */
  get working(): boolean {
    return this.busy && this.activePeers === 0;
  }

  /** Cancels the request, which fails with `failure`. */
  abort(failure: Failure): void {
    this.request.cancel(cancellation('ABORTED', failure.class, failure.message), failure);
  }

  /** Streams an output. An output with no consumer when it starts is discarded. */
  output(output: CapOutput, onClose: () => void = ignore): ResponseStream {
    const stream = new ResponseStream(output.isSequence, this.request, onClose);
    return (this.consumers[this.outputs.indexOf(output)] = stream);
  }

  /** Collects an output as a whole value. */
  keep(output: CapOutput): WholeOutput {
    return (this.consumers[this.outputs.indexOf(output)] = new WholeOutput(this.request.folder));
  }

  /** `change` is 1 when the request starts to wait for a peer, and -1 when it stops. */
  notePeer(change: number): void {
    this.activePeers += change;
    this.observer.callsPeer?.();
    this.update();
  }

  private time(limitMs: number, calls: number): void {
    const { connection, cap } = this;
    const abort = (failure: Failure): void => this.abort(failure);
    const expire = (failure: Failure): void => {
      const { manifest } = connection.provider;
      const urn = cap.urn.toString();
      // A handler that ignores the cancellation would keep its slot for ever.
      const hasSlot = manifest.pools.some(
        ({ capacity, caps }) => capacity > 0 && caps.includes(urn),
      );
      abort(failure);
      if (hasSlot || !announcesStarts(manifest)) connection.retire();
    };
    const timed = (this.timed = { limitMs, calls, expire, abort });
    connection.timeouts.add(timed);
    this.lifetime.onCancel(() => connection.timeouts.remove(timed));
  }

  private started(): void {
    if (this.timed) this.connection.timeouts.start(this.timed);
    this.observer.started?.();
  }

  /** A cartridge that times its own calls cannot do so if it is stuck, so the host probes it. */
  private probeEvery(ms: number, clock: Clock): void {
    const cancelTimer = clock.after(ms, () => {
      forget();
      this.connection.heartbeat.suspect();
      this.probeEvery(ms, clock);
    });
    const forget = this.lifetime.onCancel(cancelTimer);
  }

  private receive(stream: InStream): void {
    const output = this.audit.stream(stream);
    if (output === this.mainOutput) this.mainStream = stream;
    this.onOutput(output, stream);
    const consumer = this.consumers[this.outputs.indexOf(output)];
    if (consumer === undefined) stream.close();
    else consumer.attach(stream);
  }

  private log(entry: LogEntry): void {
    this.queuedAt = entry.level === 'queued' ? this.counted.bytesOut : undefined;
    this.awaitsThread = entry.message === AWAITS_THREAD.message;
    if (this.timed && entry.message === AWAITS_RATE.message)
      this.connection.timeouts.pause(this.timed);
    if (entry.level === CALL_STARTED.level) this.started();
    else this.observer.log(entry);
  }

  private update(): void {
    if (this.request.closed) return;
    this.count();
    const queued = this.queuedAt === this.counted.bytesOut;
    this.input.readAheadIfQueued(queued);
    const waitsForCredit = this.request.inbound.some(senderLacksCredit);
    this.setBusy(!this.input.awaiting && !queued && !waitsForCredit);
    this.activity?.restart(this.working);
  }

  private count(): void {
    const { counted, request, mainStream: main } = this;
    let bytesIn = 0;
    let bytesOut = 0;
    for (const { bytes } of request.outbound) bytesIn += bytes;
    for (const { bytes } of request.inbound) bytesOut += bytes;
    const items = main?.isSequence ? main.items : Number(main?.ended ?? 0);
    this.observer.moved(
      items - counted.items,
      bytesIn - counted.bytesIn,
      bytesOut - counted.bytesOut,
    );
    counted.items = items;
    counted.bytesIn = bytesIn;
    counted.bytesOut = bytesOut;
  }

  private setBusy(busy: boolean): void {
    if (busy !== this.busy) this.observer.turn((this.busy = busy));
  }

  /** Our own cartridges have one thread, which a function may keep for as long as its limit allows. */
  private get mayCompute(): boolean {
    return this.limitMs === undefined || isExtended(this.request.link.protocol);
  }

  /** Waiting for the thread excuses a request's silence only while its process still sends frames. */
  private onSilenceLimit(silence: Failure, limitMs: number, clock: Clock): void {
    if (this.awaitsThread && this.connection.heartbeat.wasHeardWithin(limitMs)) this.update();
    else if (this.mayCompute) this.probeThenExpire(silence, clock);
    else this.expire(silence);
  }

  /** Finds out whether the whole process is stuck, in which case another request may be to blame. */
  private probeThenExpire(failure: Failure, clock: Clock): void {
    const stuck = (): void => this.expire(failure.with({ code: 'CARTRIDGE_UNHEALTHY' }));
    this.lifetime.onCancel(this.connection.heartbeat.ask(() => this.expire(failure)));
    this.lifetime.onCancel(clock.after(PROBE_TIMEOUT_MS, stuck));
  }

  private expire(failure: Failure): void {
    this.abort(failure);
    // The handler may hold its slot for ever, and block the next request.
    this.connection.retire();
    this.connection.heartbeat.suspect();
  }

  private succeed(): void {
    this.audit.end();
    this.settle();
  }

  private fail(failure: Failure): void {
    this.failure = collateral(failure);
    this.observer.fail(failure);
    this.settle();
  }

  private settle(): void {
    if (this.mayCompute) this.connection.heartbeat.computingRequests--;
    this.activity?.stop();
    this.setBusy(false);
    this.request.onTraffic = ignore;
    this.lifetime.cancel(OVER);
    if (!this.keepsLease) this.lease.release();
    for (const consumer of this.consumers)
      if (consumer instanceof ResponseStream) consumer.changed.notify();
  }
}

function senderLacksCredit({ senderLacksCredit }: InStream): boolean {
  return senderLacksCredit;
}
