import type { Msg } from '@nats-io/transport-node';

import type { Scope } from '../../async/scope.js';
import type { LogEntry } from '../../wire/attribution.js';
import type { Run } from './run.js';
import { maxCharacters, type Report } from './talk.js';

const MAX_LOG_CHARACTERS = 16_384;

/** Sends a worker's messages to the driver. They arrive in order, but may be lost. */
export class Reporter {
  constructor(private readonly run: Run) {}

  /** The message is dropped during an outage. */
  emit(report: Report): void {
    const { broker, names, seal } = this.run;
    broker.publish(names.reports, seal.close(names.reports, report));
  }

  log(id: number, entry: LogEntry): void {
    const max = Math.min(MAX_LOG_CHARACTERS, maxCharacters(this.run.broker.maxPayload));
    const message = entry.message.slice(0, max);
    this.emit({ say: 'log', id, entry: { ...entry, message } });
  }

  stderr(cartridge: string, line: string): void {
    const max = maxCharacters(this.run.broker.maxPayload);
    this.emit({ say: 'stderr', cartridge, line: line.slice(0, max) });
  }

  /** Resends until the driver replies. It replies to a result once it has fetched all the parts. */
  async ask(report: Report, scope: Scope): Promise<Uint8Array> {
    const { broker, names, seal, queue } = this.run;
    const sealed = seal.close(names.reports, report);
    const options = { timeout: queue.ackWaitMs };
    const request = (): Promise<Msg> => broker.connection.request(names.reports, sealed, options);
    return (await broker.persist(scope, request, { patient: true })).data;
  }
}
