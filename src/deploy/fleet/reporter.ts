import type { Msg } from '@nats-io/transport-node';

import type { Failure, FailureFacts } from '../../events/failure.js';
import type { Scope } from '../../stream/scope.js';
import type { LogEntry } from '../../wire/attribution.js';
import type { Run } from './run.js';
import type { Report } from './talk.js';

const MAX_LOG_CHARACTERS = 16_384;

/** A worker's way to the driver. What it says arrives in order, if it arrives. */
export class Reporter {
  constructor(private readonly run: Run) {}

  /** It is lost in an outage. */
  tell(report: Report): void {
    const { broker, names, seal } = this.run;
    broker.publish(names.reports, seal.close(names.reports, report));
  }

  log(id: number, entry: LogEntry): void {
    const message = entry.message.slice(0, Math.min(MAX_LOG_CHARACTERS, this.maxCharacters));
    this.tell({ say: 'log', id, entry: { ...entry, message } });
  }

  stderr(cartridge: string, line: string): void {
    this.tell({ say: 'stderr', cartridge, line: line.slice(0, this.maxCharacters) });
  }

  /** As much of a failure as a result has room for. */
  factsOf({ kind, class: blame, code, message, context, hint }: Failure): FailureFacts {
    const max = this.maxCharacters;
    const tail = context.join('\n');
    return {
      kind,
      class: blame,
      code,
      message: message.slice(0, max),
      context: tail.length > max ? tail.slice(-max).split('\n') : context,
      hint: hint?.slice(0, max),
    };
  }

  /** Says it until the driver has answered, which it does to a result once it has all the parts. */
  async ask(report: Report, scope: Scope): Promise<Uint8Array> {
    const { broker, names, seal, queue } = this.run;
    const sealed = seal.close(names.reports, report);
    const options = { timeout: queue.ackWaitMs };
    const request = (): Promise<Msg> => broker.connection.request(names.reports, sealed, options);
    return (await broker.persist(scope, request, { patient: true })).data;
  }

  /** Three texts of this length, at three bytes a character, fit in a message beside a value. */
  private get maxCharacters(): number {
    return this.run.broker.maxPayload >> 4;
  }
}
