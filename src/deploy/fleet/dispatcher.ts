import { randomUUID } from 'node:crypto';

import { Admission, claimAll, Pool } from '../../stream/admission.js';
import type { Item } from '../../stream/item.js';
import type { Scope } from '../../stream/scope.js';
import { type Deferred, deferred, ignore } from '../../stream/waiting.js';
import type { LogEntry } from '../../wire/attribution.js';
import type { IncomingRequest } from '../../wire/incoming.js';
import type { Parcel } from './parcels.js';
import type { Run } from './run.js';
import type { Beacon, Job, Result } from './talk.js';

export type JobTerms = Pick<Job, 'network' | 'workers' | 'vouched'> & { readonly lane: number };

export type Response = Pick<Result, 'failure' | 'maker'> & { readonly output: Item };

interface Ticket {
  readonly request: IncomingRequest;
  readonly subject: string;
  isQueued: boolean;
  /** Its result, or nothing if it must be queued again. */
  outcome: Deferred<Result | undefined> | undefined;
}

/** So that jobs do not time out behind one another on a slow link. */
const PUBLISHED_AT_ONCE = 32;

/** The driver's open jobs. Each is kept until its result has come, whatever the broker forgets. */
export class Dispatcher {
  /** Called when a job is given up that a worker may have. */
  onCancel: () => void = ignore;
  private readonly tickets = new Map<number, Ticket>();
  private lastJob = 0;
  private readonly admission = new Admission();
  private readonly claim = claimAll([new Pool('publishing', PUBLISHED_AT_ONCE)]);

  constructor(private readonly run: Run) {}

  get wanted(): Pick<Beacon, 'open' | 'lastJob'> {
    return { open: [...this.tickets.keys()], lastJob: this.lastJob };
  }

  get isIdle(): boolean {
    return this.tickets.size === 0;
  }

  async submit(
    request: IncomingRequest,
    input: Item,
    { lane, ...terms }: JobTerms,
  ): Promise<Response> {
    const { names, parcels } = this.run;
    const { scope, meta, folder } = request;
    const id = ++this.lastJob;
    const ticket: Ticket = {
      request,
      subject: names.job(lane, id),
      isQueued: false,
      outcome: undefined,
    };
    const spent: Parcel[] = [];
    this.tickets.set(id, ticket);
    try {
      for (;;) {
        const outcome = (ticket.outcome = deferred<Result | undefined>());
        const parcel = await parcels.pack(input, scope);
        if (!(parcel instanceof Uint8Array)) spent.push(parcel);
        await this.publish(ticket, { id, meta, ...terms, input: parcel }, scope);
        const result = await scope.race(outcome.promise);
        ticket.isQueued = false;
        if (result === undefined) continue;
        spent.push(result.output);
        const output = await parcels.unpack(result.output, folder, scope);
        if (output !== undefined) return { ...result, output };
      }
    } finally {
      this.tickets.delete(id);
      if (scope.reason) this.onCancel();
      for (const parcel of spent) this.discard(parcel);
    }
  }

  /** Only a job's first result counts. */
  settle(result: Result): void {
    const ticket = this.tickets.get(result.id);
    ticket?.outcome?.resolve(result);
    if (ticket) ticket.outcome = undefined;
  }

  requeue(id: number): void {
    this.tickets.get(id)?.outcome?.resolve(undefined);
  }

  log(id: number, entry: LogEntry): void {
    this.tickets.get(id)?.request.log(entry);
  }

  /** Queues again the jobs that the broker should hold, and by `held` does not. */
  async reconcile(held: () => Promise<ReadonlySet<string>>): Promise<void> {
    const queued = [...this.tickets.values()].filter(({ isQueued }) => isQueued);
    const awaited = queued.map(({ subject, outcome }) => ({ subject, outcome }));
    const subjects = await held();
    for (const { subject, outcome } of awaited) {
      if (!subjects.has(subject)) outcome?.resolve(undefined);
    }
  }

  private async publish(ticket: Ticket, job: Job, scope: Scope): Promise<void> {
    const { broker, seal } = this.run;
    const slots = await this.admission.enter(this, this.claim, scope);
    try {
      const sealed = seal.close(ticket.subject, job);
      // By its id the broker drops a copy that is sent because an acknowledgement was lost.
      const options = { msgID: randomUUID() };
      await broker.persist(scope, () => broker.js.publish(ticket.subject, sealed, options));
      ticket.isQueued = true;
    } finally {
      this.admission.leave(slots);
    }
  }

  private discard(parcel: Parcel): void {
    const { scope, parcels } = this.run;
    scope.spawn(parcels.discard(parcel, scope));
  }
}
