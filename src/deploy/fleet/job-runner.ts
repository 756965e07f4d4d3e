import { Scope } from '../../async/scope.js';
import { ignore } from '../../async/waiting.js';
import type { Cap } from '../../caps/cap.js';
import type { Manifest } from '../../caps/manifest.js';
import { type Failure, toFailure } from '../../events/failure.js';
import { Invocation } from '../../relay/invocation.js';
import { aliasOf, type Lease } from '../../relay/lease.js';
import type { Switch } from '../../relay/switch.js';
import type { WorkerPool } from '../../relay/worker-pool.js';
import { ItemBatch } from '../../values/item-batch.js';
import type { Item } from '../../values/item.js';
import { CALL_STARTED, type LogEntry } from '../../wire/frame-meta.js';
import { asBatch, type RequestMeta } from '../../wire/extension-meta.js';
import { protocolError } from '../../wire/frame.js';
import type { JobOrigin } from './protocol.js';
import { FrameRecorder, replay } from './recorded-frames.js';

/** A job that a worker has started. */
export interface RunningJob {
  readonly meta: RequestMeta | undefined;
  readonly scope: Scope;
  log(entry: LogEntry): void;
  /** The cap is awaiting something, which leaves its process free. */
  isWaiting: boolean;
  onWaiting(): void;
}

export interface JobOutput {
  readonly output: Item;
  readonly failure: Failure | undefined;
  readonly origin?: JobOrigin | undefined;
}

/*
 * A cap with no pool would take the whole queue, and leave the other workers idle. So each job
 * counts as a share of a process: all of one if it computes, and little if it is known to wait.
 */
const WAITING_SHARE = 1 / 64;
/** For a request that is not a batch, since only batches report whether they wait. */
const UNKNOWN_SHARE = 1 / 4;

/** Runs the jobs for one cap on a worker's own processes. */
export class JobRunner {
  /** Pulled and not yet finished. */
  readonly tasks = new Set<RunningJob>();

  constructor(
    private readonly relay: Switch,
    private readonly workerPool: WorkerPool,
    private readonly cap: Cap,
    private readonly manifest: Manifest,
  ) {}

  get hasRoom(): boolean {
    const chains = this.workerPool.workers.map(({ instance }) =>
      instance.poolsOf(this.cap).filter(({ capacity }) => capacity > 0),
    );
    if (chains.every((pools) => pools.some(({ full }) => full))) return false;
    const slots = Math.min(...(chains[0] ?? []).map(({ capacity }) => capacity));
    if (slots < Infinity) return this.tasks.size < slots * chains.length;
    let load = 0;
    for (const { meta, isWaiting } of this.tasks) {
      load += isWaiting ? WAITING_SHARE : meta?.calls === undefined ? UNKNOWN_SHARE : 1;
    }
    return load < chains.length;
  }

  async perform(task: RunningJob, input: Item): Promise<JobOutput> {
    const { relay, cap, workerPool } = this;
    const scope = new Scope(task.scope);
    const recorder = new FrameRecorder(relay.settings.folder);
    const fused = (task.meta?.then ?? []).map((urn) => this.capOf(urn));

    let failure: Failure | undefined;
    try {
      const named = (cap: Cap): { cap: Cap; name: string } => ({ cap, name: aliasOf(cap) });
      const wanted = { ...named(cap), workerPool, fused: fused.map(named) };
      const mode = task.meta?.alone ? 'alone' : undefined;
      const [lease] = (await relay.admit([wanted], this, scope, mode)) as [Lease];
      const fail = (thrown: Failure): void => {
        failure = thrown;
      };
      const last = fused.at(-1) ?? cap;
      const invocation = new Invocation(
        lease,
        {
          log: (entry) => task.log(entry),
          started: () => task.log(CALL_STARTED),
          fail,
          turn: ignore,
          moved: ignore,
        },
        relay.settings.clock,
        false,
        task.meta && { meta: task.meta, cap: task.meta.calls === undefined ? last : asBatch(last) },
      );
      await exchange(invocation, input, recorder, task, scope);
    } catch (thrown) {
      failure = scope.failure ?? failure ?? toFailure(thrown);
    }
    scope.close();
    if (task.scope.reason === undefined) return { output: recorder.finish(), failure };
    recorder.discard();
    throw task.scope.reason;
  }

  private capOf(urn: string): Cap {
    const cap = this.manifest.caps.find((each) => each.urn.toString() === urn);
    if (cap === undefined) throw protocolError(`${this.manifest.name} does not serve ${urn}`);
    return cap;
  }
}

/** Replays the request, and records the response, even a partial one. */
async function exchange(
  invocation: Invocation,
  input: Item,
  recorder: FrameRecorder,
  task: RunningJob,
  scope: Scope,
): Promise<void> {
  const { request } = invocation;
  const see = (items: ItemBatch): void => {
    if (task.isWaiting || !items.withMeta().some(([, meta]) => meta.waiting)) return;
    task.isWaiting = true;
    task.onWaiting();
  };
  scope.onCancel((reason) => request.cancel(reason));
  invocation.onOutput = (output, stream) => {
    const items = invocation.output(output);
    const recorded = recorder.record(stream, items, task.meta?.calls ? see : undefined);
    // The request's own failure must not cut short what its other streams still hold.
    scope.spawn(
      recorded
        .catch((thrown) => invocation.failure ?? scope.fail(thrown))
        .finally(() => items.close()),
    );
  };
  scope.spawn(replay(input, request).then(() => request.endInput()));
  await request.ended.finally(() => scope.settle());
  if (scope.failure) throw scope.failure;
}
