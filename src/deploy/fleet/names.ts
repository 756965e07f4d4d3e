/** The subjects and stream names of one run. The run `*` matches every run. */
export class BrokerNames {
  /** What the streams of all the group's runs begin with. */
  readonly prefix: string;
  /** Every subject of the group. */
  readonly all: string;
  /** The work queue. */
  readonly stream: string;
  /** From the driver to all workers. The subject stays fixed, so that other versions are noticed. */
  readonly heartbeat: string;
  /** From a worker to the driver. */
  readonly reports: string;
  /** From a worker that cannot decrypt the heartbeat. The message is empty. */
  readonly refusals: string;
  /** From the driver to any one worker. */
  readonly queries: string;
  /** A worker that starts asks every driver for a heartbeat. */
  readonly hello: string;
  /** From `capdag status` to all workers. */
  readonly status: string;
  readonly jobs: string;
  private readonly base: string;

  constructor(
    group: string,
    readonly run: string,
  ) {
    // A dot separates the tokens of a subject, and is not allowed in a stream's name.
    const token = group.replace(/[._]/g, (mark) => (mark === '.' ? '_d' : '_u'));
    this.prefix = `capdag_${token}__`;
    this.stream = this.prefix + run;
    this.all = `capdag.${token}.>`;
    this.hello = `capdag.${token}.hello`;
    this.status = `capdag.${token}.status`;
    this.base = `capdag.${token}.${run}`;
    this.heartbeat = `${this.base}.beacon`;
    this.reports = `${this.base}.reports`;
    this.refusals = `${this.base}.refusals`;
    this.queries = `${this.base}.questions`;
    this.jobs = `${this.base}.job.>`;
  }

  /** From the driver to that worker. */
  queriesFor(worker: string): string {
    return `${this.queries}.${worker}`;
  }

  /** To the driver or worker that holds a large value. */
  partsOf(holder: string): string {
    return `${this.base}.parts.${holder}`;
  }

  /** The jobs for each cap have a consumer of their own. */
  consumer(capIndex: number): string {
    return `cap-${capIndex}`;
  }

  job(capIndex: number, id: number | '*'): string {
    return `${this.base}.job.${capIndex}.${id}`;
  }
}

export function runIn(subject: string): string {
  return subject.split('.')[2] ?? '';
}
