import { timesItself } from '../caps/cap.js';
import type { Failure } from '../events/failure.js';
import type { Clock } from '../async/clock.js';
import type { ItemStream } from '../values/item-stream.js';
import { ItemBatch } from '../values/item-batch.js';
import { Item, type Meta } from '../values/item.js';
import { SyntheticFeed } from '../values/live-feed.js';
import { LiveReference } from '../values/live-selector.js';
import type { Scope } from '../async/scope.js';
import { ignore } from '../async/waiting.js';
import { CALL_STARTED } from '../wire/frame-meta.js';
import {
  BATCH_HEADER,
  type RequestMeta,
  STAGE_LEVEL,
  type StageReport,
} from '../wire/extension-meta.js';
import type { IncomingRequest } from '../wire/incoming.js';
import type { LinkSession } from '../wire/session.js';
import { InStream } from '../wire/streams.js';
import { isExtended, type NetworkPolicy } from '../wire/protocol-options.js';
import type { BatchResponse, BatchServer } from './batch-reporter.js';
import { BatchInput } from './batch-values.js';
import { BatchRunner } from './batch.js';
import { bindRequest, bindStages } from './bind.js';
import type { CallContext } from './call.js';
import type { DeclaredCap, DeclaredOutput } from './declare.js';
import { defect } from './errors.js';
import { runFused } from './fused.js';
import { GatheredBatch } from './gathered-batch.js';
import type { ServedCap } from './gatherer.js';
import type { Sink } from './output-sender.js';
import type { CallSlicer } from './call-slicer.js';
import { callPeer } from './peer.js';
import { StreamingCall } from './perform.js';
import type { SharedValues } from './shared-values.js';
import { Stopwatch } from './stopwatch.js';

const PROGRESS_MS = 100;

/** What the requests of one link have in common. */
export interface ServerContext {
  readonly session: LinkSession;
  readonly clock: Clock;
  readonly slicer: CallSlicer;
  readonly shared: SharedValues;
  readonly cleanups: Scope;
  capFor(urn: string): ServedCap;
  network(): NetworkPolicy;
  /** A feed has made an item that there was no room for. */
  onOverrun(): void;
}

/** Runs the functions of one request that has its slots: a single call, fused steps or a batch. */
export class RequestRunner {
  private peerCalls = 0;
  /** Fails the request without waiting for its function. */
  private giveUp: (failure: Failure) => void = ignore;

  constructor(
    private readonly server: ServerContext,
    private readonly cap: ServedCap,
    private readonly request: IncomingRequest,
  ) {}

  run(): Promise<void> {
    const meta: RequestMeta = this.request.meta ?? {};
    return new Promise((resolve, reject) => {
      this.giveUp = reject;
      const served = meta.then || meta.calls !== undefined ? this.serveMany(meta) : this.serveOne();
      served.then(resolve, reject);
    });
  }

  /** Call it when the event loop is empty: a call that is not waiting for the host can never end. */
  failIfStuck(): void {
    const { request } = this;
    const { input, handler, outputs } = this.cap;
    const isFeed = input === undefined && outputs.some(({ streaming }) => streaming);
    const hasLimit = (handler.timeout ?? request.meta?.timeoutMs) !== undefined;
    if (isFeed || hasLimit || this.peerCalls > 0 || request.awaitsOtherEnd) return;
    const hint = 'resolve or reject it on every path; to wait for a later call, set `timeout`';
    this.giveUp(defect('the function awaits a promise that nothing can settle', hint));
  }

  private async serveOne(): Promise<void> {
    const { server, cap, request } = this;
    const { input, args } = await bindRequest(cap, request, server.shared);
    const feed =
      input instanceof LiveReference
        ? new SyntheticFeed(input.selector!, server.clock, () => server.onOverrun())
        : undefined;
    if (feed) request.scope.onCancel((reason) => feed.abort(reason));
    const stream = input instanceof LiveReference ? feed : input;
    const watch = request.meta?.timed ? new Stopwatch(server.clock) : undefined;
    const open = (output: DeclaredOutput, meta?: Meta): Sink => {
      const sink = openOutput(request, output, stream, meta);
      return watch
        ? { write: (items) => watch.without(sink.write(items)), end: () => sink.end() }
        : sink;
    };
    const read = stream && watch ? watch.reading(stream) : stream;
    const call = new StreamingCall(cap, read, this.callContext(), open);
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
  private async serveMany(meta: RequestMeta): Promise<void> {
    const { server, cap: first, request } = this;
    const caps = [first, ...(meta.then ?? []).map((urn) => server.capFor(urn))];
    const { stages, input } = await bindStages(caps, request, server.shared);
    const context = this.callContext();
    if (meta.calls === undefined) {
      return runFused(
        stages,
        meta.mapsFrom,
        input,
        context,
        server.clock,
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
    if (batch.giveUp) this.giveUp = batch.giveUp.bind(batch);
    await batch.run(inputs);
  }

  private callContext(): CallContext {
    const { server, cap, request } = this;
    const meta: RequestMeta = request.meta ?? {};
    let reportedAt = -Infinity;
    return {
      scope: request.scope,
      folder: request.folder,
      slicer: server.slicer,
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
      network: () => server.network(),
      log: (entry) => {
        if (entry.progress !== undefined) {
          // A loop can report progress millions of times, so a congested link drops most reports.
          if (request.link.congested && server.clock.now() < reportedAt + PROGRESS_MS) return;
          reportedAt = server.clock.now();
        }
        request.log(entry);
        // A function that reports progress may not pause for a long time.
        if (server.slicer.overdue) request.link.flush();
      },
      peer: (cap, input, options) => {
        this.peerCalls++;
        return callPeer(server.session, request, cap, input, options).finally(
          () => this.peerCalls--,
        );
      },
      awaitAtExit: (work) => server.cleanups.spawn(work.catch(ignore)),
      roomToSend: () => request.link.roomToSend(),
      flush: () => request.link.flush(),
    };
  }
}

export function isSelfTimed({ handler: { metadata = {} } }: DeclaredCap): boolean {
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
