import { bestMatch, CapUrn } from '../caps/cap-urn.js';
import { type Failure, toFailure } from '../events/failure.js';
import type { Clock } from '../async/clock.js';
import { Scope } from '../async/scope.js';
import type { SpoolFolder } from '../values/spool-folder.js';
import { failureMeta } from '../wire/frame-meta.js';
import type { RequestMeta } from '../wire/extension-meta.js';
import { type Frame, frameName, FrameType, protocolError } from '../wire/frame.js';
import type { IncomingRequest } from '../wire/incoming.js';
import { Link, type ByteWriter } from '../wire/link.js';
import { type SessionHandler, LinkSession } from '../wire/session.js';
import {
  agree,
  DEFAULT_PROTOCOL,
  NETWORK_POLICIES,
  type NetworkPolicy,
  proposal,
} from '../wire/protocol-options.js';
import type { Cartridge } from './cartridge.js';
import { CapError } from './errors.js';
import type { ServedCap } from './gatherer.js';
import { CallSlicer } from './call-slicer.js';
import { CartridgePools } from './pools.js';
import { isSelfTimed, RequestRunner, type ServerContext } from './request-runner.js';
import { SharedValues } from './shared-values.js';

/** The spools' memory limit. It is above the host's, as functions mostly load their values anyway. */
export const MEMORY_LIMIT = 1 << 22;

/** The cartridge's end of one link. It answers control frames, and admits each request to its pools. */
export class Server implements SessionHandler {
  readonly session: LinkSession;
  /** Holds the calls that get time to clean up before the process exits. */
  readonly cleanups = new Scope();
  /** The requests whose functions have begun and not ended. */
  private readonly running = new Set<RequestRunner>();
  private greeted = false;
  private policy: NetworkPolicy | undefined;
  private overruns = 0;
  private readonly pools: CartridgePools;
  private readonly context: ServerContext;

  constructor(
    private readonly cartridge: Cartridge,
    writer: ByteWriter,
    clock: Clock,
    folder: SpoolFolder,
    protocol = DEFAULT_PROTOCOL,
  ) {
    const link = new Link(writer, clock, protocol);
    this.session = new LinkSession(link, folder, this);
    this.pools = new CartridgePools(cartridge);
    this.context = {
      session: this.session,
      clock,
      slicer: new CallSlicer(clock, () => link.flush()),
      shared: new SharedValues(),
      cleanups: this.cleanups,
      capFor: (urn) => this.capFor(urn),
      network: () => this.policy ?? 'offline',
      onOverrun: () => this.overruns++,
    };
  }

  serve(request: IncomingRequest): void {
    if (!this.greeted) throw protocolError('the first frame must be HELLO');
    this.handle(request).catch((thrown) => request.answer(toFailure(thrown)));
  }

  control(frame: Frame): void {
    if (frame.type === FrameType.HELLO) return this.greet(frame);
    if (!this.greeted) throw protocolError('the first frame must be HELLO');
    if (frame.type === FrameType.HEARTBEAT) return this.answerProbe(frame);
    if (frame.type !== FrameType.POLICY) {
      throw protocolError(`a cartridge takes no ${frameName(frame.type)} frame here`);
    }
    this.policy = NETWORK_POLICIES.find((known) => known === frame.meta?.network);
    if (this.policy === undefined) throw protocolError('POLICY names no known network policy');
  }

  get hasUnfinishedCalls(): boolean {
    return this.running.size > 0;
  }

  /** Call it only when the event loop is empty. */
  failStuckCalls(): void {
    for (const runner of this.running) runner.failIfStuck();
  }

  private greet(hello: Frame): void {
    const { link } = this.session;
    if (this.greeted) return this.refuse(hello, protocolError('a second HELLO came'));
    this.greeted = true;
    const protocol = agree(link.protocol, hello.meta);
    const manifest = Buffer.from(JSON.stringify(this.cartridge.manifest()));
    const meta = { ...proposal(protocol), manifest, pools: this.pools.states() };
    link.send({ type: FrameType.HELLO, id: 0, meta });
    link.protocol = protocol;
  }

  private answerProbe(probe: Frame): void {
    const desired = probe.meta?.desired_capacities;
    try {
      if (desired !== undefined) this.pools.configure(desired);
    } catch (thrown) {
      return this.refuse(probe, toFailure(thrown).with({ code: 'UNKNOWN_POOL' }));
    }
    const meta = {
      pools: this.pools.states(),
      drops_total: 0,
      stragglers_total: this.session.stragglers,
      overruns_total: this.overruns,
    };
    this.session.link.send({ type: FrameType.HEARTBEAT, id: probe.id, meta });
  }

  private refuse({ id }: Frame, failure: Failure): void {
    this.session.link.send({ type: FrameType.ERR, id, meta: failureMeta(failure) });
  }

  private async handle(request: IncomingRequest): Promise<void> {
    const { shared, slicer } = this.context;
    const meta: RequestMeta = request.meta ?? {};
    if (meta.share !== undefined)
      return shared.keep(meta.share, request).finally(() => request.answer());
    const cap = this.capFor(request.cap);
    const slots = await this.pools.enter(cap, request, meta.pace !== undefined);
    const runner = new RequestRunner(this.context, cap, request);
    try {
      if (meta.timeoutMs !== undefined && !isSelfTimed(cap)) await slicer.whenFree();
      this.running.add(runner);
      await runner.run();
    } finally {
      this.running.delete(runner);
      this.pools.leave(slots);
    }
    request.answer();
  }

  private capFor(urn: string): ServedCap {
    const { caps, identity } = this.cartridge;
    const cap =
      caps.find((each) => each.urn.toString() === urn) ?? bestMatch(caps, CapUrn.parse(urn));
    if (cap !== identity && this.policy === undefined) {
      throw protocolError('a REQ came before POLICY').with({ code: 'PROTOCOL_VIOLATION' });
    }
    if (cap !== undefined) return cap;
    throw new CapError(`nothing here serves ${urn}`, { code: 'NO_HANDLER', class: 'environment' });
  }
}
