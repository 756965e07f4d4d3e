import type { Msg } from '@nats-io/transport-node';

import type { Scope } from '../../async/scope.js';
import type { LogEntry } from '../../wire/frame-meta.js';
import type { Run } from './run.js';
import { maxCharacters, type Report } from './talk.js';

const MAX_LOG_CHARACTERS = 16_384;

/** A worker's way to the driver. What it says arrives in order, if it arrives. */
export class Reporter {
  constructor(private readonly run: Run) {}

  /** It is lost in an outage. */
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

  /** Says it until the driver has answered, which it does to a result once it has all the parts. */
  async ask(report: Report, scope: Scope): Promise<Uint8Array> {
    const { broker, names, seal, queue } = this.run;
    const sealed = seal.close(names.reports, report);
    const options = { timeout: queue.ackWaitMs };
    const request = (): Promise<Msg> => broker.connection.request(names.reports, sealed, options);
    return (await broker.persist(scope, request, { patient: true })).data;
  }
}
