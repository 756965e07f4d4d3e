import type { Cap, CapArg, CapOutput } from '../caps/cap.js';
import type { Failure } from '../events/failure.js';
import type { Channel } from '../stream/channel.js';
import type { Clock } from '../stream/clock.js';
import type { Flow } from '../stream/flow.js';
import { Item, type Meta, releaseAll } from '../stream/item.js';
import { LiveReference } from '../stream/live-selector.js';
import { readAhead } from '../stream/read-ahead.js';
import { cancellation, collateral, Scope } from '../stream/scope.js';
import { flowOf, isWhole, Sequence, type Value } from '../stream/value.js';
import { ignore } from '../stream/waiting.js';
import type { LogEntry } from '../wire/attribution.js';
import type { OutgoingRequest } from '../wire/outgoing.js';
import type { InStream, OutStream } from '../wire/streams.js';
import { ActivityClock, activityLimitMs } from './activity.js';
import { ResponseAudit } from './audit.js';
import type { Connection } from './connection.js';
import { OutputFlow } from './output-flow.js';
import type { Seat } from './seat.js';

export type Argument = Value | LiveReference;

const OVER = cancellation('ABORTED', 'internal', 'the request is over');

const INQUIRY_MS = 1000;

export interface Watcher {
  /** What has passed since the last call. */
  moved(itemsOut: number, bytesIn: number, bytesOut: number): void;
  log(entry: LogEntry): void;
  /** It has become the cartridge's turn, or stopped being so. */
  turn(busy: boolean): void;
  callsPeer?(): void;
  /** Told first, before any reader of an output learns of it. */
  fail(failure: Failure): void;
}

/** One request to a cap: audited, timed, and with its outputs as flows. */
export class Invocation {
  readonly cap: Cap;
  readonly connection: Connection;
  readonly request: OutgoingRequest;
  /** What its peer calls are told, if it did not succeed. */
  failure: Failure | undefined;
  /** Called when an output's stream has passed the audit. One that is not kept is closed. */
  onOutput: (output: CapOutput, stream: InStream) => void = ignore;
  /** Cancelled when the request ends, however it ends. */
  readonly lifetime = new Scope();
  readonly limitMs: number | undefined;
  private busy = false;
  /** Its peer calls have clocks of their own. */
  private activePeers = 0;
  private counted = { items: 0, bytesIn: 0, bytesOut: 0 };
  private awaitingInput = false;
  /** How much had come when it said that it was queued. More means that it no longer is. */
  private queuedAt: number | undefined;
  /** The input being sent, if a producer waits for it to be read. */
  private live: { readonly flow: Flow; ahead?: Channel } | undefined;
  private readonly activity: ActivityClock | undefined;
  private readonly streams = new Map<CapOutput, InStream>();
  private readonly taken = new Map<CapOutput, OutputFlow>();

  constructor(
    private readonly seat: Seat,
    private readonly watcher: Watcher,
    clock: Clock,
    carriesFeed: boolean,
    /** For an extension: the meta of the REQ, and the definition that the response is held to. */
    extension?: { readonly meta: Meta; readonly cap?: Cap },
  ) {
    const { cap, connection } = seat;
    [this.cap, this.connection, seat.invocation] = [cap, connection, this];
    const request = connection.session.request({
      cap: cap.urn.toString(),
      routingId: 1,
      meta: extension?.meta,
    });
    const audit = new ResponseAudit(extension?.cap ?? cap);
    this.request = request;
    request.onStream = (stream) => this.receive(audit.stream(stream), stream);
    request.onLog = (entry) => this.log(entry);
    request.onTraffic = () => this.review();
    request.onEnd = () => {
      audit.end();
      this.settle();
    };
    request.onFailure = (failure) => {
      this.failure = collateral(failure);
      watcher.fail(failure);
      this.settle();
    };
    const limitMs = (this.limitMs = activityLimitMs(cap, carriesFeed));
    if (this.mayCompute) connection.heartbeat.excuses++;
    if (limitMs !== undefined) {
      this.activity = new ActivityClock(limitMs, connection.provider.clock ?? clock, {
        warn: (message) => watcher.log({ level: 'warn', message }),
        expire: (failure) =>
          this.mayCompute ? this.inquire(failure, clock) : this.expire(failure),
      });
    }
    this.review();
    if (connection.failure) request.abandon(connection.failure);
  }

  /** It is the cartridge's turn, and that waits for no peer. */
  get working(): boolean {
    return this.busy && this.activePeers === 0;
  }

  /** The host gives up on it. */
  abort(failure: Failure): void {
    this.request.cancel(cancellation('ABORTED', failure.class, failure.message), failure);
  }

  /** Whether the output has had a stream. */
  fired(output: CapOutput): boolean {
    return this.streams.has(output);
  }

  /** Takes an output, which is otherwise consumed unread. */
  output(output: CapOutput, onClose: () => void = ignore): Flow {
    const flow = new OutputFlow(output.isSequence, this.request, this.streams.get(output), onClose);
    this.taken.set(output, flow);
    return flow;
  }

  /**
   * Sends these arguments, and the defaults of the others. A streaming main input goes last, so
   * that the cap knows the rest before its first item.
   */
  async sendAll(given: ReadonlyMap<CapArg, Argument>): Promise<void> {
    const { args, mainArg } = this.cap;
    const others = args.filter((arg) => arg !== mainArg);
    const main = mainArg ? [mainArg] : [];
    for (const arg of mainArg?.streaming ? [...others, ...main] : [...main, ...others]) {
      const value = given.get(arg) ?? defaultOf(arg);
      if (value instanceof LiveReference) {
        await this.send(value.urn.toString(), flowOf(new Item(value.selectorText || '{}')));
      } else if (value !== undefined)
        await this.send(arg.label.toString(), flowOf(value), !isWhole(value));
    }
  }

  /** A handler may end without reading all of its input, which is no error. */
  async send(label: string, flow: Flow, isLive = false): Promise<void> {
    const { request } = this;
    this.live = isLive ? { flow } : undefined;
    let stream: OutStream | undefined;
    const opened = (): OutStream => {
      const { isSequence, unbounded, meta } = flow;
      return (stream ??= request.openStream({ label, isSequence, unbounded, meta }));
    };
    for (let items; !request.closed && (items = await this.next(this.live?.ahead ?? flow));) {
      try {
        await opened().write(items);
      } finally {
        releaseAll(items);
      }
    }
    this.live = undefined;
    opened().end();
  }

  /** `change` is 1 when it starts to wait for a peer, and -1 when it stops. */
  notePeer(change: number): void {
    this.activePeers += change;
    this.watcher.callsPeer?.();
    this.review();
  }

  private async next(flow: Flow): Promise<Item[] | undefined> {
    this.awaitingInput = true;
    this.review();
    try {
      return await this.lifetime.race(flow.read(), releaseAll);
    } catch (thrown) {
      if (thrown !== OVER) throw thrown;
    } finally {
      this.awaitingInput = false;
      this.review();
    }
  }

  private receive(output: CapOutput, stream: InStream): void {
    this.streams.set(output, stream);
    this.onOutput(output, stream);
    const flow = this.taken.get(output);
    if (flow) flow.stream = stream;
    if (flow?.wanted) flow.changed.notify();
    else stream.close();
  }

  private log(entry: LogEntry): void {
    this.queuedAt = entry.level === 'queued' ? this.counted.bytesOut : undefined;
    this.watcher.log(entry);
  }

  private review(): void {
    if (this.request.closed) return;
    let starving = false;
    for (const stream of this.streams.values()) starving ||= stream.starving;
    this.count();
    const queued = this.queuedAt === this.counted.bytesOut;
    this.relieveProducer(queued);
    const busy = !this.awaitingInput && !queued && !starving;
    this.setBusy(busy);
    this.activity?.restart(this.working);
  }

  /** A cartridge that has lowered its capacity may have queued this behind its own producer. */
  private relieveProducer(queued: boolean): void {
    const { live } = this;
    if (live === undefined) return;
    if (queued && !this.awaitingInput && live.ahead === undefined) {
      const ahead = (live.ahead = readAhead(live.flow, this.request.folder));
      this.lifetime.onCancel(() => ahead.close());
    }
    live.ahead?.holdBack(!queued);
  }

  private count(): void {
    const now = { items: 0, bytesIn: 0, bytesOut: 0 };
    for (const { bytes } of this.request.outbound.values()) now.bytesIn += bytes;
    for (const { bytes, items, isSequence, ended } of this.streams.values()) {
      now.bytesOut += bytes;
      now.items += isSequence ? items : Number(ended);
    }
    const { items, bytesIn, bytesOut } = this.counted;
    this.counted = now;
    this.watcher.moved(now.items - items, now.bytesIn - bytesIn, now.bytesOut - bytesOut);
  }

  private setBusy(busy: boolean): void {
    if (busy !== this.busy) this.watcher.turn((this.busy = busy));
  }

  /** Our own cartridges have one thread, which a function may keep for as long as its limit allows. */
  private get mayCompute(): boolean {
    return this.limitMs === undefined || this.request.link.terms.extended;
  }

  /** If the whole process is stuck, another of its requests may be the cause. */
  private inquire(failure: Failure, clock: Clock): void {
    const stuck = (): void => this.expire(failure.with({ code: 'CARTRIDGE_UNHEALTHY' }));
    this.lifetime.onCancel(this.connection.heartbeat.ask(() => this.expire(failure)));
    this.lifetime.onCancel(clock.after(INQUIRY_MS, stuck));
  }

  private expire(failure: Failure): void {
    this.abort(failure);
    // Its handler may hold a slot for ever, behind which the next request would be queued.
    this.connection.retire();
    this.connection.heartbeat.suspect();
  }

  private settle(): void {
    if (this.mayCompute) this.connection.heartbeat.excuses--;
    this.activity?.stop();
    this.setBusy(false);
    this.request.onTraffic = ignore;
    this.lifetime.cancel(OVER);
    this.seat.release();
    for (const flow of this.taken.values()) flow.changed.notify();
  }
}

/** How a list as a default would make a sequence is not defined, so the cap is left to apply it. */
function defaultOf({ defaultText, isSequence }: CapArg): Value | undefined {
  if (defaultText === undefined || (isSequence && defaultText.startsWith('['))) return undefined;
  return isSequence ? new Sequence([new Item(defaultText)]) : new Item(defaultText);
}
