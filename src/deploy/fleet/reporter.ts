import type { Msg } from '@nats-io/transport-node';

import type { Scope } from '../../async/scope.js';
import type { LogEntry } from '../../wire/frame-meta.js';
import type { FleetRun } from './run.js';
import { maxCharacters, type WorkerMessage } from './protocol.js';

const MAX_LOG_CHARACTERS = 16_384;

/** Sends a worker's messages to the driver. They arrive in order, but may be lost. */
export class Reporter {
  constructor(private readonly run: FleetRun) {}

  /** The message is dropped during an outage. */
  send(report: WorkerMessage): void {
    const { broker, names, cipher } = this.run;
    broker.publish(names.reports, cipher.encrypt(names.reports, report));
  }

  log(id: number, entry: LogEntry): void {
    const max = Math.min(MAX_LOG_CHARACTERS, maxCharacters(this.run.broker.maxPayload));
    const message = entry.message.slice(0, max);
    this.send({ say: 'log', id, entry: { ...entry, message } });
  }

  stderr(cartridge: string, line: string): void {
    const max = maxCharacters(this.run.broker.maxPayload);
    this.send({ say: 'stderr', cartridge, line: line.slice(0, max) });
  }

  /** Resends until the driver replies. It replies to a result once it has fetched all the parts. */
  async ask(report: WorkerMessage, scope: Scope): Promise<Uint8Array> {
    const { broker, names, cipher, queue } = this.run;
    const encrypted = cipher.encrypt(names.reports, report);
    const options = { timeout: queue.ackWaitMs };
    const request = (): Promise<Msg> =>
      broker.connection.request(names.reports, encrypted, options);
    return (await broker.retry(scope, request, { unlimited: true })).data;
  }
}
