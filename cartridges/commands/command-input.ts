import type { Writable } from 'node:stream';

import { type Item, PIPE_BYTES } from 'capdag/sdk';

import type { CallTimer } from '../common/call-timer.js';

type Next = IteratorResult<Item, unknown>;

/** A command's stdin: the bytes that are there before it starts, and the rest. */
export class CommandInput {
  ready: Buffer = Buffer.alloc(0);
  private items: AsyncIterator<Item> | Iterator<Item> | undefined;
  /** What follows `ready`. Unset if that is all. */
  private next: Promise<Next> | Next | undefined;

  get isAllReady(): boolean {
    return this.next === undefined;
  }

  /** Reads the start of the input, as far as that takes no waiting. */
  async open(input: AsyncIterable<Item> | Iterable<Item>): Promise<void> {
    const items = (this.items =
      Symbol.asyncIterator in input ? input[Symbol.asyncIterator]() : input[Symbol.iterator]());
    let immediate: NodeJS.Immediate | undefined;
    const later = new Promise<undefined>(
      (resolve) => (immediate = setImmediate(resolve, undefined)),
    );
    for (let next; (next = await Promise.race([(this.next = items.next()), later]));) {
      if (next.done === true) this.next = undefined;
      if (next.done === true || !this.add(next.value)) break;
    }
    clearImmediate(immediate);
  }

  /** Writes the input from `offset` on, until it ends or the program closes its stdin. */
  async writeTo(stdin: Writable, offset: number, timer: CallTimer): Promise<void> {
    const fails = (bytes: Buffer): Promise<unknown> =>
      new Promise((written) => stdin.write(bytes, written));
    try {
      if (offset < this.ready.length && (await fails(this.ready.subarray(offset)))) return;
      for (; this.next; this.next = this.items!.next()) {
        const next = await timer.pauseDuring(Promise.resolve(this.next));
        if (next.done === true) break;
        for (const piece of next.value.pieces()) if (await fails(piece)) return;
      }
      stdin.end();
    } finally {
      this.close();
    }
  }

  /** It does not wait, since the input may never end. */
  close(): void {
    if (this.next !== undefined)
      Promise.allSettled([this.next, this.items?.return?.()]).catch(() => undefined);
  }

  private add(item: Item): boolean {
    if (!item.inMemory || this.ready.length + item.roughSize > PIPE_BYTES) return false;
    this.ready = this.ready.length === 0 ? item.bytes() : Buffer.concat([this.ready, item.bytes()]);
    return true;
  }
}
