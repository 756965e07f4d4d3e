import { Scope, UNWANTED } from '../../async/scope.js';
import { type Deferred, deferred, ignore } from '../../async/waiting.js';
import type { Item } from '../../values/item.js';
import type { LogEntry } from '../../wire/attribution.js';
import type { IncomingRequest } from '../../wire/incoming.js';
import { peerFailure } from '../peers.js';
import { Publisher } from './publisher.js';
import type { Run } from './run.js';
import type { Beacon, Job, Result } from './talk.js';

export type JobTerms = Pick<Job, 'network' | 'workers' | 'vouched'> & { readonly lane: number };

export type Response = Pick<Result, 'failure' | 'maker'> & { readonly output: Item };

interface Ticket {
  readonly request: IncomingRequest;
  readonly subject: string;
  /** Cancelled when the job has its response, or is given up. */
  readonly scope: Scope;
  isQueued: boolean;
  /** Resolved when the job must be queued again. */
  requeued: Deferred<void> | undefined;
  response: Response | undefined;
  /** The workers whose outputs are being fetched. */
  readonly holders: Set<string>;
  failedFetches: number;
}

const MAX_FAILED_FETCHES = 5;

/** The driver's open jobs. Each is kept until its result arrives, in case the broker loses it. */
export class Dispatcher {
  /** Called when a job is cancelled, so that the worker that has it can be told. */
  onCancel: () => void = ignore;
  private readonly tickets = new Map<number, Ticket>();
  private lastJob = 0;
  private readonly publisher: Publisher;

  constructor(private readonly run: Run) {
    const hasQueuedJobs = (): boolean => [...this.tickets.values()].some((each) => each.isQueued);
    this.publisher = new Publisher(run, hasQueuedJobs);
  }

  get wanted(): Pick<Beacon, 'open' | 'lastJob'> {
    const open = [...this.tickets.keys()];
    // Jobs after `lastJob` count as wanted, so a list too long for one message can end early.
    const cut = open.splice(this.run.broker.maxPayload >> 3)[0];
    return { open, lastJob: cut === undefined ? this.lastJob : cut - 1 };
  }

  get isIdle(): boolean {
    return this.tickets.size === 0;
  }

  async submit(
    request: IncomingRequest,
    input: Item,
    { lane, ...terms }: JobTerms,
  ): Promise<Response> {
    const id = ++this.lastJob;
    const ticket: Ticket = {
      request,
      subject: this.run.names.job(lane, id),
      scope: new Scope(request.scope),
      isQueued: false,
      requeued: undefined,
      response: undefined,
      holders: new Set(),
      failedFetches: 0,
    };
    const { scope } = ticket;
    this.tickets.set(id, ticket);
    scope.spawn(this.keepQueued(ticket, { id, meta: request.meta, ...terms }, input));
    const reason = await scope.cancelled();
    scope.close();
    this.tickets.delete(id);
    if (ticket.response) return ticket.response;
    this.onCancel();
    throw scope.failure ?? reason;
  }

  /**
   * Accepts the first complete result of a job. The worker resends it until it is acknowledged, so
   * if the worker is lost before then, the broker gives the job to another.
   */
  settle(result: Result, acknowledge: () => void): void {
    const ticket = this.tickets.get(result.id);
    if (ticket === undefined) return acknowledge();
    ticket.scope.spawn(this.receive(ticket, result, acknowledge));
  }

  requeue(id: number): void {
    this.tickets.get(id)?.requeued?.resolve();
  }

  log(id: number, entry: LogEntry): void {
    this.tickets.get(id)?.request.log(entry);
  }

  /** Requeues the jobs that the broker has lost. `held` lists the subjects that it still has. */
  async reconcile(held: () => Promise<ReadonlySet<string>>): Promise<void> {
    const queued = [...this.tickets.values()].filter(({ isQueued }) => isQueued);
    const awaited = queued.map(({ subject, requeued }) => ({ subject, requeued }));
    const subjects = await held();
    for (const { subject, requeued } of awaited) if (!subjects.has(subject)) requeued?.resolve();
  }

  private async receive(ticket: Ticket, result: Result, acknowledge: () => void): Promise<void> {
    const { broker, parcels } = this.run;
    const { scope, holders, request } = ticket;
    const holder = result.output instanceof Uint8Array ? undefined : result.output.holder;
    if (holder && holders.has(holder)) return;
    if (holder) holders.add(holder);
    const output = await parcels.unpack(result.output, request.folder, scope);
    if (holder) holders.delete(holder);
    if (output === undefined) {
      if (++ticket.failedFetches < MAX_FAILED_FETCHES) return;
      throw peerFailure(`the broker of ${broker.title} did not pass on its result`);
    }
    if (scope.reason) output.release();
    else ticket.response = { ...result, output };
    scope.cancel(UNWANTED);
    acknowledge();
  }

  /** Queues the job, and again whenever it is handed back or the broker has lost it. */
  private async keepQueued(ticket: Ticket, job: Omit<Job, 'input'>, input: Item): Promise<void> {
    const { scope, subject } = ticket;
    const publish = this.publisher.prepare(subject, job, input, scope);
    for (;;) {
      const requeued = (ticket.requeued = deferred());
      await publish();
      ticket.isQueued = true;
      await scope.race(requeued.promise);
      ticket.isQueued = false;
    }
  }
}
