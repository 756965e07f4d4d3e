import { deserialize, serialize } from 'node:v8';

import type { Failure } from '../../events/failure.js';
import type { Message } from './messages.js';

/**
 * Messages to and from a thread, a process or a group. All three get the same bytes, so an item
 * arrives alike whichever it is. What comes before anyone listens is kept.
 */
export class Port {
  private readonly waiting: Message[] = [];
  private listener: ((message: Message) => void) | undefined;

  constructor(private readonly write: (bytes: Buffer) => void) {}

  send(message: Message): void {
    this.write(serialize(message));
  }

  receive(bytes: Uint8Array): void {
    this.deliver(deserialize(bytes) as Message);
  }

  lose(failure: Failure): void {
    this.deliver({ type: 'lost', failure });
  }

  listen(listener: (message: Message) => void): void {
    this.listener = listener;
    for (const message of this.waiting.splice(0)) this.deliver(message);
  }

  next(): Promise<Message> {
    return new Promise((resolve) =>
      this.listen((message) => {
        this.listener = undefined;
        resolve(message);
      }),
    );
  }

  private deliver(message: Message): void {
    if (this.listener) this.listener(message);
    else this.waiting.push(message);
  }
}
