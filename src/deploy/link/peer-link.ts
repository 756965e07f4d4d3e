import * as v from 'valibot';

import type { Failure } from '../../events/failure.js';
import type { Clock } from '../../async/clock.js';
import { deferred, ignore } from '../../async/waiting.js';
import { peerFailed, peerLost, reasonOf } from '../peers.js';
import { RetransmitBuffer } from './retransmit-buffer.js';
import type { ChannelEnding, LinkChannel } from './channel.js';
import { type Bye, byeShape } from './handshake.js';
import { fromJson, RecordKind, type FramedSocket, jsonBytes } from './framed-socket.js';
import { LinkClock } from './link-clock.js';
import { Multiplexer } from './multiplexer.js';

const KEEP_ALIVE_MS = 250;
const [MIN_SILENCE_MS, MAX_SILENCE_MS] = [2000, 10_000];
/** How long to wait for the peer to confirm a BYE. */
const BYE_MS = 3000;

export interface LinkOptions {
  /** The other end, as messages name it. */
  readonly peer: string;
  readonly clock: Clock;
  /** How long the link may be down before the peer is lost. */
  readonly reconnectMs: number;
}

/**
 * Channels to one peer, which outlast the connections that carry them.
 *
 *     up <--> down --reconnectMs--> ended (PeerLost)
 *     up, down --BYE from either end--> ended
 */
export class PeerLink {
  /** Called for each channel that the peer opens. Set it as soon as you get the link. */
  onChannel: (channel: LinkChannel, header: unknown) => void = (channel) => channel.close();
  /** Called when the connection drops, and when it is restored. */
  onChange: (isUp: boolean) => void = ignore;
  /** Pauses while the peer is silent. */
  readonly clock: LinkClock;
  /** Set once it has ended. A failure is `PeerLost` or `PeerFailed`. */
  ending: ChannelEnding | undefined;
  private readonly over = deferred<ChannelEnding>();
  private readonly batches = new RetransmitBuffer();
  private readonly channels: Multiplexer;
  private socket: FramedSocket | undefined;
  private sentBye: Bye | undefined;
  private silentTicks = 0;
  private hasRef = true;
  /** Cancels the next keep-alive if the link is up, or the reconnect timeout if it is down. */
  private cancelTimer = ignore;

  /** `redial` is for the end that dialled, and is called whenever the connection drops. */
  constructor(
    private readonly options: LinkOptions,
    private readonly redial?: () => void,
  ) {
    this.clock = new LinkClock(options.clock, 2 * KEEP_ALIVE_MS);
    this.channels = new Multiplexer(
      redial ? 0 : 1,
      options.clock,
      (batch) => this.batches.send(batch, this.socket),
      (channel, header) => this.onChannel(channel, header),
    );
  }

  /** Never rejects. */
  get ended(): Promise<ChannelEnding> {
    return this.over.promise;
  }

  /** How many batches have arrived. */
  get received(): number {
    return this.batches.received;
  }

  ref(): void {
    this.hasRef = true;
    this.socket?.keepsProcessAlive(true);
  }

  /** As for a socket: while it is up, it no longer keeps this process alive. */
  unref(): void {
    this.hasRef = false;
    this.socket?.keepsProcessAlive(false);
  }

  /** `header` is JSON that tells the peer what the channel is for. */
  open(header: unknown): LinkChannel {
    return this.channels.open(header);
  }

  /** Sends BYE with this JSON after all that was written, and waits briefly for confirmation. */
  close(payload?: unknown): Promise<void> {
    return this.sendBye({ payload });
  }

  /** Ends it so that the peer gets a `PeerFailed` with this reason. */
  fail(failure: Failure): Promise<void> {
    return this.sendBye({ reason: reasonOf(failure) });
  }

  /** The peer is known to have gone for good, so it is not waited for. */
  abandon(failure: Failure): void {
    this.end({ failure });
  }

  /** Continues over a new connection, after the `count` batches that the peer has received. */
  attach(socket: FramedSocket, count: number): void {
    const wasDown = this.socket === undefined;
    this.socket?.destroy();
    this.socket = socket;
    socket.keepsProcessAlive(this.hasRef);
    socket.events = {
      record: (kind, body) => this.read(kind, body),
      onBytes: () => this.heard(),
      broken: (problem) => this.refuse(problem),
      closed: () => this.drop(),
    };
    this.batches.resume(count, socket);
    if (this.sentBye) socket.send(RecordKind.BYE, jsonBytes(this.sentBye));
    this.heard();
    this.tick();
    if (wasDown) this.onChange(true);
  }

  /** Handles a BYE, which may also come in place of a WELCOME. */
  receiveBye(body: Buffer): void {
    const { payload, reason, forgotten } = v.parse(byeShape, fromJson(body));
    const { peer } = this.options;
    if (reason) return this.end({ failure: peerFailed(peer, reason) }, {});
    if (!forgotten) return this.end({ payload }, {});
    this.end({ failure: peerLost(`${peer} was lost: it has restarted, or has given this run up`) });
  }

  private async sendBye(bye: Bye): Promise<void> {
    if (!this.ending && !this.sentBye) {
      this.channels.flush();
      this.channels.end({});
      this.socket?.send(RecordKind.BYE, jsonBytes(bye));
      this.sentBye = bye;
    }
    const cancelTimer = this.options.clock.after(BYE_MS, () => this.end({}));
    await this.ended.finally(cancelTimer);
  }

  private read(kind: number, body: Buffer): void {
    if (kind === RecordKind.BATCH) this.channels.receive(this.batches.readBatch(body));
    else if (kind === RecordKind.ACK) this.batches.readAck(body);
    else if (kind === RecordKind.BYE) this.receiveBye(body);
    else throw new Error(`a record of kind ${kind} came out of place`);
  }

  private refuse(problem: string): void {
    const failure = peerFailed(this.options.peer, { message: `it broke the protocol: ${problem}` });
    this.end({ failure }, { reason: { message: `it could not read what it got: ${problem}` } });
  }

  private heard(): void {
    this.silentTicks = 0;
    this.clock.heard();
  }

  /** Silence is counted in ticks, so that a pause of this process is not held against the peer. */
  private tick(): void {
    const { clock, reconnectMs } = this.options;
    const limit = Math.min(Math.max(reconnectMs / 2, MIN_SILENCE_MS), MAX_SILENCE_MS);
    this.cancelTimer();
    const next = (): void => {
      if (++this.silentTicks * KEEP_ALIVE_MS > limit) return this.drop();
      if (this.socket) this.batches.acknowledge(this.socket);
      this.tick();
    };
    this.cancelTimer = clock.after(KEEP_ALIVE_MS, next, { unref: true });
  }

  private drop(): void {
    const { clock, reconnectMs, peer } = this.options;
    this.socket?.destroy();
    this.socket = undefined;
    this.cancelTimer();
    this.cancelTimer = clock.after(reconnectMs, () => {
      const message = `${peer} was lost, and did not come back within ${reconnectMs / 1000} s`;
      this.end({ failure: peerLost(message) });
    });
    if (!this.sentBye) this.onChange(false);
    this.redial?.();
  }

  private end(ending: ChannelEnding, answer?: Bye): void {
    if (this.ending) return;
    this.ending = this.sentBye ? {} : ending;
    this.cancelTimer();
    if (answer && !this.sentBye) this.socket?.send(RecordKind.BYE, jsonBytes(answer));
    if (answer) this.socket?.end();
    else this.socket?.destroy();
    this.socket = undefined;
    this.channels.end({ failure: this.ending.failure });
    this.over.resolve(this.ending);
  }
}
