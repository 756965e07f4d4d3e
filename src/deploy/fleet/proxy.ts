import type { Extension } from '../../caps/extensions.js';
import type { Manifest } from '../../caps/manifest.js';
import { Failure, toFailure } from '../../events/failure.js';
import type { ExitInfo, Transport, TransportEvents } from '../../relay/provider.js';
import { systemClock } from '../../async/clock.js';
import { drain } from '../../values/item-stream.js';
import { ItemBatch } from '../../values/item-batch.js';
import { Item } from '../../values/item.js';
import { cancellation } from '../../async/scope.js';
import type { SpoolFolder } from '../../values/spool-folder.js';
import { deferred } from '../../async/waiting.js';
import { BATCH_HEADER, type BatchReport } from '../../wire/extension-meta.js';
import { type Frame, FrameType } from '../../wire/frame.js';
import type { IncomingRequest } from '../../wire/incoming.js';
import { Link } from '../../wire/link.js';
import { type SessionHandler, LinkSession } from '../../wire/session.js';
import type { OutStream, StreamHeader } from '../../wire/streams.js';
import {
  agree,
  DEFAULT_PROTOCOL,
  type NetworkPolicy,
  proposal,
} from '../../wire/protocol-options.js';
import type { JobResponse } from './job-tracker.js';
import { replay, FrameRecorder } from './recorded-frames.js';

export type Submit = (
  request: IncomingRequest,
  input: Item,
  network: NetworkPolicy,
) => Promise<JobResponse>;

/** The jobs of a run go to many processes, so none can keep a value for the others. */
const PROTOCOL = {
  ...DEFAULT_PROTOCOL,
  extensions: new Set<Extension>(['packing', 'fusion', 'batches']),
};
const GONE = cancellation('ABORTED', 'internal', 'the cartridge has been shut down');

/** Acts as a cartridge towards the switch. Each request becomes a job for the fleet's workers. */
export class FleetProxy implements SessionHandler, Transport {
  private readonly exitInfo = deferred<ExitInfo>();
  readonly gone = this.exitInfo.promise;
  private readonly session: LinkSession;
  private isGone = false;
  /** Arrives after the switch's identity check, so a request before it is only echoed. */
  private network: NetworkPolicy | undefined;

  constructor(
    private readonly manifest: Manifest,
    events: TransportEvents,
    folder: SpoolFolder,
    private readonly submit: Submit,
  ) {
    const write = (bytes: Buffer): boolean => this.later(() => events.data(bytes));
    this.session = new LinkSession(
      new Link({ write }, systemClock, DEFAULT_PROTOCOL),
      folder,
      this,
    );
  }

  write(bytes: Buffer): boolean {
    return this.later(() => this.session.receive(bytes));
  }

  end(): void {
    this.shutDown();
  }

  kill(): void {
    this.shutDown();
  }

  /** `failure` is given if the fleet was lost. */
  shutDown(failure?: Failure): void {
    this.isGone = true;
    this.session.abandon(GONE);
    this.exitInfo.resolve({ how: 'was shut down', stderrTail: [], failure });
  }

  control({ type, id, meta }: Frame): void {
    const { link } = this.session;
    // Each worker enforces its own pools.
    const pools = Buffer.from('{}');
    if (type === FrameType.POLICY) this.network = meta?.network as NetworkPolicy;
    if (type === FrameType.HEARTBEAT) link.send({ type, id, meta: { pools } });
    if (type !== FrameType.HELLO) return;
    link.protocol = agree(PROTOCOL, meta);
    const manifest = Buffer.from(JSON.stringify(this.manifest.definition));
    link.send({ type, id, meta: { ...proposal(link.protocol), manifest, pools } });
  }

  serve(request: IncomingRequest): void {
    (this.network ? this.forward(request, this.network) : echo(request)).then(
      () => request.answer(),
      (thrown) => request.answer(toFailure(thrown), { namesKind: true }),
    );
  }

  private async forward(request: IncomingRequest, network: NetworkPolicy): Promise<void> {
    const input = await recordInput(request);
    const submitted = this.submit(request, input, network).finally(() => input.release());
    const batch = request.meta?.calls === undefined ? undefined : beginBatch(request);
    if (!batch) request.log({ level: 'queued', message: 'waiting for a worker' });
    const [{ output, failure }, reports] = await Promise.all([submitted, batch]);
    const open = (header: StreamHeader): OutStream =>
      reports && header.label === BATCH_HEADER.label ? reports : request.openStream(header);
    await replay(output, request, open).finally(() => output.release());
    if (failure) throw new Failure(failure);
  }

  /** A link does not expect to be answered from within its own write. */
  private later(action: () => void): true {
    queueMicrotask(() => this.isGone || action());
    return true;
  }
}

async function recordInput(request: IncomingRequest): Promise<Item> {
  const recorder = new FrameRecorder(request.folder);
  try {
    for (let stream; (stream = await request.nextStream());) await recorder.record(stream, stream);
    return recorder.finish();
  } catch (thrown) {
    recorder.discard();
    throw thrown;
  }
}

/** Reports the batch as waiting at once, or a farm would send the fleet one batch at a time. */
async function beginBatch(request: IncomingRequest): Promise<OutStream> {
  const stream = request.openStream(BATCH_HEADER);
  const report: BatchReport = { done: 0, bytesIn: 0, stages: [], waiting: true };
  await stream.write(ItemBatch.of([new Item('', 0, undefined, report)]));
  return stream;
}

async function echo(request: IncomingRequest): Promise<void> {
  for (let stream; (stream = await request.nextStream());) {
    const back = request.openStream(stream);
    await drain(stream, (items) => back.write(items));
    back.end();
  }
}
