import { Scope, UNWANTED } from '../../async/scope.js';
import { type Deferred, deferred, ignore } from '../../async/waiting.js';
import type { Item } from '../../values/item.js';
import type { LogEntry } from '../../wire/frame-meta.js';
import type { IncomingRequest } from '../../wire/incoming.js';
import { peerFailure } from '../peers.js';
import type { DriverHeartbeat, Job, JobResult } from './protocol.js';
import { JobPublisher } from './publisher.js';
import type { FleetRun } from './run.js';

export type JobOptions = Pick<Job, 'network' | 'workers' | 'needsOrigin'> & {
  readonly capIndex: number;
};

export type JobResponse = Pick<JobResult, 'failure' | 'origin'> & { readonly output: Item };

interface OpenJob {
  readonly request: IncomingRequest;
  readonly subject: string;
  /** Cancelled when the job has its response, or is given up. */
  readonly scope: Scope;
  isQueued: boolean;
  /** Resolved when the job must be queued again. */
  requeued: Deferred<void> | undefined;
  response: JobResponse | undefined;
  /** The workers whose outputs are being fetched. */
  readonly holders: Set<string>;
  failedFetches: number;
}

const MAX_FAILED_FETCHES = 5;

/** The driver's open jobs. Each is kept until its result arrives, in case the broker loses it. */
export class JobTracker {
  /** Called when a job is cancelled, so that the worker that has it can be told. */
  onCancel: () => void = ignore;
  private readonly jobs = new Map<number, OpenJob>();
  private lastJob = 0;
  private readonly publisher: JobPublisher;

  constructor(private readonly run: FleetRun) {
    const hasQueuedJobs = (): boolean => [...this.jobs.values()].some((each) => each.isQueued);
    this.publisher = new JobPublisher(run, hasQueuedJobs);
  }

  get wanted(): Pick<DriverHeartbeat, 'open' | 'lastJob'> {
    const open = [...this.jobs.keys()];
    // Jobs after `lastJob` count as wanted, so a list too long for one message can end early.
    const cut = open.splice(this.run.broker.maxPayload >> 3)[0];
    return { open, lastJob: cut === undefined ? this.lastJob : cut - 1 };
  }

  get isIdle(): boolean {
    return this.jobs.size === 0;
  }

  async submit(
    request: IncomingRequest,
    input: Item,
    { capIndex, ...options }: JobOptions,
  ): Promise<JobResponse> {
    const id = ++this.lastJob;
    const open: OpenJob = {
      request,
      subject: this.run.names.job(capIndex, id),
      scope: new Scope(request.scope),
      isQueued: false,
      requeued: undefined,
      response: undefined,
      holders: new Set(),
      failedFetches: 0,
    };
    const { scope } = open;
    this.jobs.set(id, open);
    scope.spawn(this.keepQueued(open, { id, meta: request.meta, ...options }, input));
    const reason = await scope.cancelled();
    scope.close();
    this.jobs.delete(id);
    if (open.response) return open.response;
    this.onCancel();
    throw scope.failure ?? reason;
  }

  /**
   * Accepts the first complete result of a job. The worker resends it until it is acknowledged, so
   * if the worker is lost before then, the broker gives the job to another.
   */
  settle(result: JobResult, acknowledge: () => void): void {
    const open = this.jobs.get(result.id);
    if (open === undefined) return acknowledge();
    open.scope.spawn(this.receive(open, result, acknowledge));
  }

  requeue(id: number): void {
    this.jobs.get(id)?.requeued?.resolve();
  }

  log(id: number, entry: LogEntry): void {
    this.jobs.get(id)?.request.log(entry);
  }

  /** Requeues the jobs that the broker has lost. `held` lists the subjects that it still has. */
  async reconcile(held: () => Promise<ReadonlySet<string>>): Promise<void> {
    const queued = [...this.jobs.values()].filter(({ isQueued }) => isQueued);
    const awaited = queued.map(({ subject, requeued }) => ({ subject, requeued }));
    const subjects = await held();
    for (const { subject, requeued } of awaited) if (!subjects.has(subject)) requeued?.resolve();
  }

  private async receive(open: OpenJob, result: JobResult, acknowledge: () => void): Promise<void> {
    const { broker, blobs } = this.run;
    const { scope, holders, request } = open;
    const holder = result.output instanceof Uint8Array ? undefined : result.output.holder;
    if (holder && holders.has(holder)) return;
    if (holder) holders.add(holder);
    const output = await blobs.unpack(result.output, request.folder, scope);
    if (holder) holders.delete(holder);
    if (output === undefined) {
      if (++open.failedFetches < MAX_FAILED_FETCHES) return;
      throw peerFailure(`the broker of ${broker.title} did not pass on its result`);
    }
    if (scope.reason) output.release();
    else open.response = { ...result, output };
    scope.cancel(UNWANTED);
    acknowledge();
  }

  /** Queues the job, and again whenever it is handed back or the broker has lost it. */
  private async keepQueued(open: OpenJob, job: Omit<Job, 'input'>, input: Item): Promise<void> {
    const { scope, subject } = open;
    const publish = this.publisher.prepare(subject, job, input, scope);
    for (;;) {
      const requeued = (open.requeued = deferred());
      await publish();
      open.isQueued = true;
      await scope.race(requeued.promise);
      open.isQueued = false;
    }
  }
}
