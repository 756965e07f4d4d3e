import { serialize } from 'node:v8';

import type { Failure } from '../../events/failure.js';
import type { FlowMessage } from './messages.js';
import { deserialized } from './packet.js';

export interface Handle {
  ref(): unknown;
  unref(): unknown;
}

/**
 * Messages to and from a thread, a process or a group. All three get the same bytes, so an item
 * arrives alike whichever it is. What comes before anyone listens is kept.
 */
export class WorkerPort {
  /** How many messages have been sent, and received. */
  sent = 0;
  seen = 0;
  /** Called for each message that arrives, before the listener. */
  onArrival: (() => void) | undefined;
  private readonly waiting: FlowMessage[] = [];
  private listener: ((message: FlowMessage) => void) | undefined;
  private isIdle = false;

  constructor(
    private readonly write: (bytes: Buffer) => void,
    /** What keeps this process alive for the sake of the other end. */
    private readonly handles: readonly Handle[] = [],
  ) {}

  /** While the other end only waits for this one, its handles must not keep the event loop alive. */
  idle(isIdle: boolean): void {
    if (isIdle === this.isIdle) return;
    this.isIdle = isIdle;
    for (const handle of this.handles) handle[isIdle ? 'unref' : 'ref']();
  }

  send(message: FlowMessage): void {
    this.idle(false);
    const bytes = serialize(message);
    this.sent++;
    this.write(bytes);
  }

  receive(bytes: Uint8Array): void {
    this.seen++;
    this.onArrival?.();
    this.deliver(deserialized(bytes) as FlowMessage);
  }

  lose(failure: Failure): void {
    this.deliver({ type: 'lost', failure });
  }

  listen(listener: (message: FlowMessage) => void): void {
    this.listener = listener;
    for (const message of this.waiting.splice(0)) this.deliver(message);
  }

  next(): Promise<FlowMessage> {
    return new Promise((resolve) =>
      this.listen((message) => {
        this.listener = undefined;
        resolve(message);
      }),
    );
  }

  private deliver(message: FlowMessage): void {
    this.idle(false);
    if (this.listener) this.listener(message);
    else this.waiting.push(message);
  }
}
