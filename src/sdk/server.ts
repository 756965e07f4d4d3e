import { bestMatch, CapUrn } from '../caps/cap-urn.js';
import { timesItself } from '../caps/cap.js';
import { type Failure, toFailure } from '../events/failure.js';
import type { Clock } from '../async/clock.js';
import type { ItemStream } from '../values/item-stream.js';
import { ItemBatch } from '../values/item-batch.js';
import { Item, type Meta } from '../values/item.js';
import { SyntheticFeed } from '../values/live-feed.js';
import { LiveReference } from '../values/live-selector.js';
import { Scope } from '../async/scope.js';
import type { SpoolFolder } from '../values/spool-folder.js';
import { ignore } from '../async/waiting.js';
import { CALL_STARTED, failureMeta } from '../wire/frame-meta.js';
import {
  BATCH_HEADER,
  type RequestMeta,
  STAGE_LEVEL,
  type StageReport,
} from '../wire/extension-meta.js';
import { type Frame, frameName, FrameType, protocolError } from '../wire/frame.js';
import type { IncomingRequest } from '../wire/incoming.js';
import { Link, type ByteWriter } from '../wire/link.js';
import { type SessionHandler, LinkSession } from '../wire/session.js';
import { InStream } from '../wire/streams.js';
import {
  agree,
  DEFAULT_PROTOCOL,
  isExtended,
  NETWORK_POLICIES,
  type NetworkPolicy,
  proposal,
} from '../wire/protocol-options.js';
import type { BatchResponse, BatchServer } from './batch-reporter.js';
import { BatchInput } from './batch-values.js';
import { BatchRunner } from './batch.js';
import { bindRequest, bindStages } from './bind.js';
import type { CallContext } from './call.js';
import type { Cartridge } from './cartridge.js';
import type { DeclaredCap, DeclaredOutput } from './declare.js';
import { CapError, defect } from './errors.js';
import { runFused } from './fused.js';
import { GatheredBatch } from './gathered-batch.js';
import type { ServedCap } from './gatherer.js';
import type { Sink } from './output-sender.js';
import { CallSlicer } from './call-slicer.js';
import { callPeer } from './peer.js';
import { StreamingCall } from './perform.js';
import { CartridgePools } from './pools.js';
import { SharedValues } from './shared-values.js';
import { Stopwatch } from './stopwatch.js';

const PROGRESS_MS = 100;
/** The spools' memory limit. It is above the host's, as functions mostly load their values anyway. */
export const MEMORY_LIMIT = 1 << 22;

interface RunningRequest {
  readonly cap: DeclaredCap;
  peerCalls: number;
  giveUp(failure: Failure): void;
}

/** The cartridge's end of one link. */
export class Server implements SessionHandler {
  readonly session: LinkSession;
  /** Holds the calls that get time to clean up before the process exits. */
  readonly cleanups = new Scope();
  /** The requests whose functions have begun and not ended, each with a way to fail it. */
  private readonly running = new Map<IncomingRequest, RunningRequest>();
  private greeted = false;
  private policy: NetworkPolicy | undefined;
  private overruns = 0;
  private readonly shared = new SharedValues();
  private readonly pools: CartridgePools;
  private readonly slicer: CallSlicer;

  constructor(
    private readonly cartridge: Cartridge,
    writer: ByteWriter,
    private readonly clock: Clock,
    folder: SpoolFolder,
    protocol = DEFAULT_PROTOCOL,
  ) {
    const link = new Link(writer, clock, protocol);
    this.session = new LinkSession(link, folder, this);
    this.pools = new CartridgePools(cartridge);
    this.slicer = new CallSlicer(clock, () => link.flush());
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

  /** Call it when the event loop is empty: a call that is not waiting for the host can never end. */
  failStuckCalls(): void {
    for (const [request, work] of this.running) {
      const { input, handler, outputs } = work.cap;
      const isFeed = input === undefined && outputs.some(({ streaming }) => streaming);
      const hasLimit = (handler.timeout ?? request.meta?.timeoutMs) !== undefined;
      if (isFeed || hasLimit || work.peerCalls > 0 || request.awaitsOtherEnd) continue;
      const hint = 'resolve or reject it on every path; to wait for a later call, set `timeout`';
      work.giveUp(defect('the function awaits a promise that nothing can settle', hint));
    }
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
    const meta: RequestMeta = request.meta ?? {};
    if (meta.share !== undefined)
      return this.shared.keep(meta.share, request).finally(() => request.answer());
    const cap = this.capFor(request.cap);
    const slots = await this.pools.enter(cap, request, meta.pace !== undefined);
    try {
      if (meta.timeoutMs !== undefined && !isSelfTimed(cap)) await this.slicer.whenFree();
      await new Promise((resolve, giveUp) => {
        this.running.set(request, { cap, peerCalls: 0, giveUp });
        const served =
          meta.then || meta.calls !== undefined
            ? this.serveMany(cap, meta, request)
            : this.serveOne(cap, request);
        served.then(resolve, giveUp);
      });
    } finally {
      this.running.delete(request);
      this.pools.leave(slots);
    }
    request.answer();
  }

  private async serveOne(cap: DeclaredCap, request: IncomingRequest): Promise<void> {
    const { input, args } = await bindRequest(cap, request, this.shared);
    const feed =
      input instanceof LiveReference
        ? new SyntheticFeed(input.selector!, this.clock, () => this.overruns++)
        : undefined;
    if (feed) request.scope.onCancel((reason) => feed.abort(reason));
    const stream = input instanceof LiveReference ? feed : input;
    const watch = request.meta?.timed ? new Stopwatch(this.clock) : undefined;
    const open = (output: DeclaredOutput, meta?: Meta): Sink => {
      const sink = openOutput(request, output, stream, meta);
      return watch
        ? { write: (items) => watch.without(sink.write(items)), end: () => sink.end() }
        : sink;
    };
    const read = stream && watch ? watch.reading(stream) : stream;
    const call = new StreamingCall(cap, read, this.contextFor(cap, request), open);
    call.stopwatch = watch;
    request.onStop = stop.bind(undefined, call, feed);
    if (request.stopped) request.onStop();
    await call.perform(args).finally(() => {
      call.cleanUp();
      const report: StageReport | undefined = watch && { tally: [watch.take(), 0, 0] };
      if (report) request.log({ level: STAGE_LEVEL, message: JSON.stringify(report) });
    });
    // Another host may yet send an argument that the function should have had.
    if (stream instanceof InStream && stream.ended && !isExtended(request.link.protocol))
      await request.scope.settle();
  }

  /** A fused request, a batch, or both. */
  private async serveMany(
    first: ServedCap,
    meta: RequestMeta,
    request: IncomingRequest,
  ): Promise<void> {
    const caps = [first, ...(meta.then ?? []).map((urn) => this.capFor(urn))];
    const { stages, input } = await bindStages(caps, request, this.shared);
    const context = this.contextFor(first, request);
    if (meta.calls === undefined) {
      return runFused(
        stages,
        meta.mapsFrom,
        input,
        context,
        this.clock,
        (output, source, valueMeta) => openOutput(request, output, source, valueMeta),
      );
    }
    const reports = request.openStream(BATCH_HEADER);
    const response: BatchResponse = {
      report: (report) => reports.write(ItemBatch.of([new Item('', 0, undefined, report)])),
      write: (values) => reports.write(values),
      open: meta.mayStream
        ? (output, valueMeta) => openOutput(request, output, input, valueMeta)
        : undefined,
      end: () => reports.end(),
    };
    const bound = { stages, meta, context, response };
    const batch: BatchServer =
      first.gatherer && stages.length === 1
        ? new GatheredBatch(bound, first.gatherer)
        : new BatchRunner(bound);
    const inputs = await BatchInput.read(input, first.input?.sequence ?? false, request.scope);
    request.onStop = batch.stop.bind(batch);
    if (request.stopped) batch.stop();
    if (batch.giveUp) this.running.get(request)!.giveUp = batch.giveUp.bind(batch);
    await batch.run(inputs);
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

  private contextFor(cap: DeclaredCap, request: IncomingRequest): CallContext {
    const meta: RequestMeta = request.meta ?? {};
    let reportedAt = -Infinity;
    return {
      scope: request.scope,
      folder: request.folder,
      slicer: this.slicer,
      hasTimeout: cap.handler.timeout !== undefined,
      timeoutMs: meta.timeoutMs,
      timesItself: isSelfTimed(cap) || (cap.handler.batch ?? cap.handler.remote) !== undefined,
      announceStart: meta.announcesStart ? startAnnouncer(request) : undefined,
      wirings: meta.wirings,
      sources: meta.sources ?? (cap.wantsSource ? [] : undefined),
      inputFiles: meta.inputFiles,
      pace: meta.pace,
      keepsState: meta.keepsState,
      isStopped: () => request.stopped,
      network: () => this.policy ?? 'offline',
      log: (entry) => {
        if (entry.progress !== undefined) {
          // A loop can report progress millions of times, so a congested link drops most reports.
          if (request.link.congested && this.clock.now() < reportedAt + PROGRESS_MS) return;
          reportedAt = this.clock.now();
        }
        request.log(entry);
        // A function that reports progress may not pause for a long time.
        if (this.slicer.overdue) request.link.flush();
      },
      peer: (cap, input, options) => {
        const work = this.running.get(request) ?? { peerCalls: 0 };
        work.peerCalls++;
        return callPeer(this.session, request, cap, input, options).finally(() => work.peerCalls--);
      },
      awaitAtExit: (work) => this.cleanups.spawn(work.catch(ignore)),
      roomToSend: () => request.link.roomToSend(),
      flush: () => request.link.flush(),
    };
  }
}

function isSelfTimed({ handler: { metadata = {} } }: DeclaredCap): boolean {
  return timesItself({ metadata });
}

/** The log is sent at once, since the function may never give the thread back. */
function startAnnouncer(request: IncomingRequest): CallContext['announceStart'] {
  let isAnnounced = false;
  return (again) => {
    if (isAnnounced && !again) return;
    isAnnounced = true;
    request.log(CALL_STARTED);
    request.link.flush();
  };
}

function stop(call: StreamingCall, feed: SyntheticFeed | undefined): void {
  feed?.stop();
  call.requestStop();
}

/** A streaming output is unbounded unless its input has an end. */
function openOutput(
  request: IncomingRequest,
  output: DeclaredOutput,
  input: ItemStream | undefined,
  meta: Meta | undefined,
): Sink {
  return request.openStream({
    meta,
    label: output.label.toString(),
    isSequence: output.sequence,
    unbounded: output.streaming && (input?.unbounded ?? true),
    output: output.isMain ? undefined : output.urn.toString(),
  });
}
