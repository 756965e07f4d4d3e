import type { CommandEvent } from '../events/command-events.js';
import { LinkedList } from '../async/linked-list.js';
import { Condition } from '../async/waiting.js';

/** `lost` stands for the oldest events, if more than the limit came while nobody was reading. */
export type QueuedEvent = CommandEvent | { readonly type: 'lost'; readonly events: number };

/** An event weighs 1, and 1 more for each KiB of its text. */
const MAX_UNREAD_WEIGHT = 10_000;
const BACKLOG_WEIGHT = 1000;

interface QueueEntry {
  event: CommandEvent;
  readonly weight: number;
}

/** A run's events, for one reader. While it reads, none is lost and the run slows to match. */
export class EventQueue implements AsyncIterable<QueuedEvent> {
  private readonly entries = new LinkedList<QueueEntry>();
  /** For each kind of progress event, the unread entry into which later ones are merged. */
  private readonly counters = new Map<string, QueueEntry>();
  private readonly changed = new Condition();
  private weight = 0;
  private lost = 0;
  private isRead = false;
  private isClosed = false;

  push(event: CommandEvent): void {
    if (this.isClosed) return;
    const key = counterOf(event);
    const earlier = this.counters.get(key);
    if (earlier) return void (earlier.event = merged(earlier.event, event));
    const entry = { event, weight: 1 + (textOf(event).length >> 10) };
    if (key) this.counters.set(key, entry);
    this.entries.add(entry);
    this.weight += entry.weight;
    while (!this.isRead && this.weight > MAX_UNREAD_WEIGHT && this.shift()) this.lost++;
    this.changed.notify();
  }

  close(): void {
    this.isClosed = true;
    this.changed.notify();
  }

  /** Returns a promise to wait for if the reader is far behind. */
  backlog(): Promise<void> | undefined {
    if (!this.isRead || this.weight < BACKLOG_WEIGHT) return undefined;
    return this.changed.wait().then(() => this.backlog());
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<QueuedEvent, void> {
    if (this.isRead) throw new TypeError('the events of a run have one reader at a time');
    this.isRead = true;
    try {
      const events = this.lost;
      this.lost = 0;
      if (events > 0) yield { type: 'lost', events };
      while (this.weight > 0 || !this.isClosed) {
        const event = this.shift();
        if (event) yield event;
        else await this.changed.wait();
      }
    } finally {
      this.isRead = false;
      this.changed.notify();
    }
  }

  private shift(): CommandEvent | undefined {
    const entry = this.entries.shift();
    if (entry === undefined) return undefined;
    this.counters.delete(counterOf(entry.event));
    this.weight -= entry.weight;
    if (this.weight === 0) this.changed.notify();
    return entry.event;
  }
}

/** The key under which progress events merge, so that they do not push out other events. */
function counterOf(event: CommandEvent): string {
  if (event.type === 'step' && event.state === 'running') return `step ${event.index}`;
  if (event.type === 'received') return `input ${event.input}`;
  return event.type === 'written' ? 'written' : '';
}

function merged(earlier: CommandEvent, later: CommandEvent): CommandEvent {
  if (earlier.type === 'received' && later.type === 'received') {
    return { ...later, items: earlier.items + later.items, bytes: earlier.bytes + later.bytes };
  }
  if (earlier.type !== 'written' || later.type !== 'written') return later;
  return { ...later, items: earlier.items + later.items };
}

function textOf(event: CommandEvent): string {
  if ('failure' in event && event.failure)
    return event.failure.message + event.failure.context.join();
  return 'line' in event ? event.line : 'message' in event ? event.message : '';
}
