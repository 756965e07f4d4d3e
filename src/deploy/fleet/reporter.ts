import type { Scope } from '../../stream/scope.js';
import type { Run } from './run.js';
import type { Report } from './talk.js';

/** A worker's way to the driver. What it says arrives in order, if it arrives. */
export class Reporter {
  constructor(private readonly run: Run) {}

  /** It is lost in an outage. */
  tell(report: Report): void {
    const { broker, names, seal } = this.run;
    broker.publish(names.reports, seal.close(names.reports, report));
  }

  /** Says it until the driver has answered. */
  async ask(report: Report, scope: Scope): Promise<Uint8Array> {
    const { broker, names, seal, queue } = this.run;
    const sealed = seal.close(names.reports, report);
    const options = { timeout: queue.ackWaitMs };
    const { data } = await broker.persist(scope, () =>
      broker.connection.request(names.reports, sealed, options),
    );
    return data;
  }
}
