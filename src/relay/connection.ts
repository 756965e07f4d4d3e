import { startsSlowly } from '../caps/extensions.js';
import type { Emit } from '../events/events.js';
import { Failure, toFailure } from '../events/failure.js';
import type { Clock } from '../async/clock.js';
import type { SpoolFolder } from '../values/spool-folder.js';
import { deferred, ignore } from '../async/waiting.js';
import { readErr } from '../wire/frame-meta.js';
import { type Frame, frameName, FrameType, protocolError } from '../wire/frame.js';
import type { IncomingRequest } from '../wire/incoming.js';
import { Link } from '../wire/link.js';
import { OutgoingRequest } from '../wire/outgoing.js';
import { type SessionHandler, LinkSession } from '../wire/session.js';
import {
  agree,
  isExtended,
  type NetworkPolicy,
  proposal,
  type ProtocolOptions,
} from '../wire/protocol-options.js';
import { CallTimeouts } from './call-timeouts.js';
import { capacitiesIn, checkIdentity, checkManifest } from './handshake.js';
import { Heartbeat } from './heartbeat.js';
import type { Provider, Transport } from './provider.js';
import { ValueSharer } from './value-sharer.js';

export interface LinkSettings {
  readonly clock: Clock;
  readonly folder: SpoolFolder;
  readonly protocol: ProtocolOptions;
  readonly network: NetworkPolicy;
  readonly onEvent: Emit;
  readonly onFrame?: (cartridge: string, direction: 'in' | 'out', frame: Frame) => void;
}

interface ConnectionEvents {
  capacities(byPool: ReadonlyMap<string, number>): void;
  peerCall(request: IncomingRequest, from: Connection): void;
}

const START_TIMEOUT_MS = 15_000;
const CLOSING_GRACE_MS = 5000;
const RETIRED_GRACE_MS = 1000;
const WHY_KILLED = 'if nobody killed it, the system may have run out of memory';

/**
 * The host's end of the link to one process of a cartridge:
 *
 *     HELLO -> (identity check) -> POLICY -> serving -> ending -> gone
 *
 * Any state may go to ending. Open requests fail only once it is gone, so they can say how it ended.
 */
export class Connection implements SessionHandler {
  readonly session: LinkSession;
  readonly heartbeat: Heartbeat;
  readonly timeouts: CallTimeouts;
  readonly shared: ValueSharer;
  /** The process takes no new requests. */
  ending = false;
  /** Set once the process is gone. */
  failure: Failure | undefined;
  /** The process was ended by a signal that the host did not send. */
  interrupted = false;
  readonly gone = deferred();
  private transport: Transport | undefined;
  private readonly hello = deferred();
  private greeted = false;
  private closing = false;
  /** Why the host killed the process, if it did. */
  private fault: Failure | undefined;
  private cancelKillTimer = ignore;

  constructor(
    readonly provider: Provider,
    private readonly settings: LinkSettings,
    private readonly events: ConnectionEvents,
  ) {
    const { clock, folder, protocol, onFrame } = settings;
    const link = new Link(
      { write: (bytes) => this.transport?.write(bytes) ?? true },
      clock,
      protocol,
    );
    link.tap = onFrame && ((direction, frame) => onFrame(this.name, direction, frame));
    this.session = new LinkSession(link, folder, this);
    this.shared = new ValueSharer(this.session);
    this.heartbeat = new Heartbeat(this.session, provider.clock ?? clock, () => {
      this.kill(this.failureOf('stopped answering heartbeats', 'CARTRIDGE_UNHEALTHY'));
    });
    this.timeouts = new CallTimeouts(this, provider.clock ?? clock);
  }

  private get name(): string {
    return this.provider.manifest.name;
  }

  /** The open requests, apart from those that only hold a shared value. */
  private get calls(): OutgoingRequest[] {
    return [...this.session.outgoing.members()].filter(({ rowId }) => rowId !== undefined);
  }

  async start(): Promise<void> {
    const { link } = this.session;
    try {
      await this.launch();
      link.send({ type: FrameType.HELLO, id: 0, meta: proposal(link.protocol) });
      link.flush();
      await this.withStartTimeout('say HELLO', this.hello.promise);
      if (!isExtended(link.protocol))
        await this.withStartTimeout('answer the identity check', checkIdentity(this.session));
    } catch (thrown) {
      const { message } = toFailure(thrown);
      this.kill(this.failureOf(`could not start: ${message}`, 'CARTRIDGE_UNAVAILABLE'));
      await this.gone.promise;
      throw this.failure ?? toFailure(thrown);
    }
    const network = this.provider.network ?? this.settings.network;
    link.send({ type: FrameType.POLICY, id: 0, meta: { network } });
    if (!this.ending) this.heartbeat.start();
  }

  /** Asks the process to exit, and kills it if it has not within `graceMs`. */
  close(graceMs = CLOSING_GRACE_MS, ifKilled?: Failure): void {
    if (this.closing) return;
    this.closing = this.ending = true;
    this.heartbeat.stop();
    this.timeouts.stop();
    this.session.link.flush();
    this.transport?.end();
    this.cancelKillTimer = this.settings.clock.after(graceMs, () => this.kill(ifKilled));
  }

  /** Takes no more requests, and closes once the open ones have ended. */
  retire(): void {
    this.ending = true;
    const [open] = this.calls;
    const again = (): void => this.retire();
    if (open === undefined) this.close(RETIRED_GRACE_MS);
    else open.ended.then(again, again);
  }

  kill(fault?: Failure): void {
    this.fault ??= fault;
    this.close();
    this.transport?.kill();
  }

  /** A CANCEL with `force_kill` is for the host, which kills the process in place of passing it on. */
  forceKill(): void {
    const { link, unanswered } = this.session;
    for (const frame of unanswered.values()) link.tap?.('out', { ...frame, forceKill: true });
    unanswered.clear();
    this.kill();
  }

  serve(request: IncomingRequest, frame: Frame): void {
    if (frame.routingId !== undefined) throw protocolError('its peer call carries a routing id');
    this.events.peerCall(request, this);
  }

  control(frame: Frame): void {
    if (frame.type === FrameType.ERR) throw readErr(frame);
    if (frame.type === FrameType.HELLO && !this.greeted) {
      this.session.link.protocol = agree(this.settings.protocol, frame.meta);
      checkManifest(frame, this.provider.manifest);
      this.events.capacities(capacitiesIn(frame));
      this.greeted = true;
      return this.hello.resolve();
    }
    if (frame.type !== FrameType.HEARTBEAT) {
      throw protocolError(`a ${frameName(frame.type)} frame came out of place`);
    }
    if (this.heartbeat.answered(frame.id)) this.events.capacities(capacitiesIn(frame));
  }

  private async launch(): Promise<void> {
    const { onEvent } = this.settings;
    try {
      this.transport = await this.provider.launch({
        data: (bytes) => this.receive(bytes),
        drain: () => this.session.link.drained(),
        end: () =>
          this.close(CLOSING_GRACE_MS, this.failureOf('closed its output', 'CARTRIDGE_DIED')),
        stderr: (line) => onEvent({ type: 'stderr', cartridge: this.name, line }),
      });
    } catch (thrown) {
      const { message } = toFailure(thrown);
      this.markGone(this.failureOf(`could not start: ${message}`, 'CARTRIDGE_UNAVAILABLE'));
      throw thrown;
    }
    this.transport.gone.then(({ how, stderrTail, failure: linkFailure }) => {
      const inside = this.session.link.insideFrame ? ' in the middle of a frame' : '';
      this.interrupted = this.fault === undefined && how.startsWith('was ended by');
      const failure = this.fault ?? this.failureOf(how + inside, 'CARTRIDGE_DIED');
      const context =
        this.interrupted && how.endsWith('SIGKILL') ? [...stderrTail, WHY_KILLED] : stderrTail;
      const rows = new Set(this.calls.map(({ rowId }) => rowId));
      // The process crashed between calls, as from a promise that a function did not await.
      const isUnclaimed = rows.size === 0 && this.greeted && !linkFailure && !this.fault;
      if (
        isUnclaimed &&
        isExtended(this.session.link.protocol) &&
        /^exited with status [1-9]/.test(how)
      ) {
        const message = `${failure.message} after its last call had returned`;
        onEvent({ type: 'crashed', failure: failure.with({ message, context }) });
      }
      this.markGone(linkFailure ?? failure.with({ context, shared: rows.size > 1 }));
    }, ignore);
    if (this.ending) this.transport.kill();
  }

  private receive(bytes: Buffer): void {
    if (this.fault !== undefined) return;
    this.heartbeat.heard();
    try {
      this.session.receive(bytes);
    } catch (thrown) {
      const { message } = toFailure(thrown);
      const hint = 'a cartridge must write only frames to stdout; anything else goes to stderr';
      const fault = this.failureOf(`broke the protocol: ${message}`, 'CARTRIDGE_DIED');
      this.kill(message.includes('where a frame was due') ? fault.with({ hint }) : fault);
    }
  }

  private markGone(failure: Failure): void {
    this.close();
    this.cancelKillTimer();
    this.timeouts.stop();
    this.failure = failure;
    this.hello.reject(failure);
    this.session.abandon(failure);
    this.gone.resolve();
  }

  private async withStartTimeout(what: string, work: Promise<void>): Promise<void> {
    if (startsSlowly(this.provider.manifest)) return work;
    const late = `did not ${what} within ${START_TIMEOUT_MS / 1000} s`;
    const cancelTimer = (this.provider.clock ?? this.settings.clock).after(START_TIMEOUT_MS, () => {
      this.kill(this.failureOf(late, 'CARTRIDGE_UNAVAILABLE'));
    });
    await work.finally(cancelTimer);
  }

  private failureOf(what: string, code: string): Failure {
    const kind =
      code === 'CARTRIDGE_UNAVAILABLE' ? 'CartridgeUnavailable' : 'CartridgeExecutionFailed';
    const message = `the cartridge ${this.name} ${what}`;
    return new Failure({ kind, class: 'environment', code, message });
  }
}
