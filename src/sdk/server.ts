import { bestMatch, CapUrn } from '../caps/cap-urn.js';
import { type Failure, toFailure } from '../events/failure.js';
import type { Clock } from '../stream/clock.js';
import { SyntheticFeed } from '../stream/live-feed.js';
import { LiveReference } from '../stream/live-selector.js';
import type { SpoolFolder } from '../stream/spool-folder.js';
import { failureMeta } from '../wire/attribution.js';
import { type Frame, frameName, FrameType, protocolError } from '../wire/frame.js';
import type { IncomingRequest } from '../wire/incoming.js';
import { Link, type Outlet } from '../wire/link.js';
import { type Role, Session } from '../wire/session.js';
import { agree, DEFAULT_TERMS, NETWORK_POLICIES, proposal } from '../wire/terms.js';
import type { NetworkPolicy } from '../wire/terms.js';
import { bindRequest } from './bind.js';
import { ActiveCall, type Setting } from './call.js';
import type { Cartridge } from './cartridge.js';
import type { DeclaredCap } from './declare.js';
import { CapError } from './errors.js';
import { Pacer } from './pacer.js';
import { callPeer } from './peer.js';
import { perform } from './perform.js';
import { Pools } from './pools.js';

/** The cartridge's end of one link. */
export class Server implements Role {
  readonly session: Session;
  private greeted = false;
  private policy: NetworkPolicy | undefined;
  private overruns = 0;
  private readonly pools: Pools;
  private readonly pacer: Pacer;

  constructor(
    private readonly cartridge: Cartridge,
    outlet: Outlet,
    private readonly clock: Clock,
    folder: SpoolFolder,
  ) {
    const link = new Link(outlet, clock, DEFAULT_TERMS);
    this.session = new Session(link, folder, this);
    this.pools = new Pools(cartridge);
    this.pacer = new Pacer(clock, () => link.flush());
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

  private greet(hello: Frame): void {
    const { link } = this.session;
    if (this.greeted) return this.refuse(hello, protocolError('a second HELLO came'));
    this.greeted = true;
    const terms = agree(DEFAULT_TERMS, hello.meta);
    const manifest = Buffer.from(JSON.stringify(this.cartridge.manifest()));
    const meta = { ...proposal(terms), manifest, pools: this.pools.states() };
    link.send({ type: FrameType.HELLO, id: 0, meta });
    link.terms = terms;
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
    const cap = this.capFor(request.cap);
    const slots = await this.pools.enter(cap, request);
    try {
      const { input, args } = await bindRequest(cap, request);
      const endless = input === undefined || input instanceof LiveReference || input.unbounded;
      const call = new ActiveCall(cap, this.settingFor(request, endless));
      const feed =
        input instanceof LiveReference
          ? new SyntheticFeed(input.selector, this.clock, () => this.overruns++)
          : undefined;
      if (feed) request.scope.onCancel(() => feed.close());
      const flow = input instanceof LiveReference ? feed : input;
      call.meta = flow?.meta;
      request.onStop = () => {
        feed?.stop();
        call.requestStop();
      };
      if (request.stopped) request.onStop();
      await perform(cap, flow, args, call);
    } finally {
      this.pools.leave(slots);
    }
    request.answer();
  }

  private capFor(urn: string): DeclaredCap {
    const { caps, identity } = this.cartridge;
    const cap =
      caps.find((each) => each.urn.toString() === urn) ?? bestMatch(caps, CapUrn.parse(urn));
    if (cap !== identity && this.policy === undefined) {
      throw protocolError('a REQ came before POLICY').with({ code: 'PROTOCOL_VIOLATION' });
    }
    if (cap !== undefined) return cap;
    throw new CapError(`nothing here serves ${urn}`, { code: 'NO_HANDLER', class: 'environment' });
  }

  /** A streaming output is `endless` if nothing bounds its input. */
  private settingFor(request: IncomingRequest, endless: boolean): Setting {
    return {
      scope: request.scope,
      folder: request.folder,
      pacer: this.pacer,
      network: () => this.policy ?? 'offline',
      log: (entry) => {
        request.log(entry);
        // A function that reports progress may not pause for a long time.
        if (this.pacer.overdue) request.link.flush();
      },
      peer: (cap, input, options) => callPeer(this.session, request, cap, input, options),
      open: ({ label, sequence, streaming, isMain, urn }) =>
        request.openStream({
          label: label.toString(),
          isSequence: sequence,
          unbounded: streaming && endless,
          output: isMain ? undefined : urn.toString(),
        }),
    };
  }
}
