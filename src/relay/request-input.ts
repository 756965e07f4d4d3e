import type { Cap, CapArg } from '../caps/cap.js';
import type { Channel } from '../values/channel.js';
import { Column } from '../values/column.js';
import type { ItemStream } from '../values/item-stream.js';
import { ItemBatch } from '../values/item-batch.js';
import { Item, type Meta } from '../values/item.js';
import { LiveReference } from '../values/live-selector.js';
import { readAhead } from '../values/read-ahead.js';
import type { Scope } from '../async/scope.js';
import { streamOf, isWhole, Sequence, type Value } from '../values/value.js';
import { andThen, inTurn, type Pending } from '../async/waiting.js';
import type { InputMeta } from '../wire/extension-meta.js';
import type { OutgoingRequest } from '../wire/outgoing.js';
import type { OutStream } from '../wire/streams.js';

export type Argument = Value | LiveReference;

/** Sends the arguments of one request. A handler may end without reading them, which is no error. */
export class RequestInput {
  /** Sending is waiting for the producer of an argument. */
  awaiting = false;
  /** A live sequence is announced before its first item, for a cap that may end without any. */
  opensAtOnce = false;
  /** Is awaited between the last item of a feed and its end. */
  beforeFeedEnds: (() => Promise<void>) | undefined;
  /** The argument being sent, if a producer waits for it to be read. */
  private live: { readonly source: ItemStream; ahead?: Channel } | undefined;

  constructor(
    private readonly request: OutgoingRequest,
    private readonly lifetime: Scope,
    /** Called when `awaiting` has changed. */
    private readonly onChange: () => void,
  ) {}

  /** Sends these arguments, and the defaults of the others. */
  sendAll(cap: Cap, given: (arg: CapArg) => Argument | undefined): Pending {
    return inTurn(inSendingOrder(cap), (arg) => {
      const value = given(arg) ?? defaultOf(arg);
      if (value instanceof LiveReference) {
        return this.send(value.urn.toString(), new Item(value.selectorText || '{}'));
      }
      return value && this.send(arg.label.toString(), value);
    });
  }

  /** `extra` is added to the meta of the stream. */
  send(label: string, value: Value, extra?: InputMeta): Pending {
    if (!(value instanceof Item && value.inMemory)) return this.stream(label, value, extra);
    const meta = extra ? { ...value.meta, ...extra } : value.meta;
    const stream = this.request.openStream({ label, isSequence: false, unbounded: false, meta });
    return andThen(stream.write(ItemBatch.of([value])), () => stream.end());
  }

  /** A value for each call of a batch, as one stream. */
  async sendColumn(label: string, column: Column, extra?: InputMeta): Promise<void> {
    const meta = { ...extra, counts: column.counts };
    const stream = this.request.openStream({ label, isSequence: true, unbounded: false, meta });
    for (const items of column.batches()) {
      try {
        await stream.write(items);
      } finally {
        items.release();
      }
    }
    stream.end();
  }

  /** Buffers the input of a queued request, whose producer may hold the slot that it waits for. */
  readAheadIfQueued(queued: boolean): void {
    const { live } = this;
    if (live === undefined) return;
    if (queued && !this.awaiting && live.ahead === undefined) {
      const ahead = (live.ahead = readAhead(live.source, this.request.folder));
      this.lifetime.onCancel(() => ahead.close());
    }
    live.ahead?.holdBack(!queued);
  }

  private async stream(label: string, value: Value, extra: Meta | undefined): Promise<void> {
    const { request } = this;
    const source = streamOf(value);
    this.live = isWhole(value) ? undefined : { source };
    let stream: OutStream | undefined;
    const opened = (unbounded = source.unbounded): OutStream => {
      const { isSequence } = source;
      const meta = extra ? { ...source.meta, ...extra } : source.meta;
      return (stream ??= request.openStream({ label, isSequence, unbounded, meta }));
    };
    if (this.opensAtOnce && this.live && source.isSequence) opened(true);
    for (let items; !request.closed && (items = await this.next(this.live?.ahead ?? source));) {
      try {
        await opened().write(items);
      } finally {
        items.release();
      }
    }
    this.live = undefined;
    if (this.beforeFeedEnds && source.unbounded) await this.beforeFeedEnds();
    opened().end();
  }

  private async next(source: ItemStream): Promise<ItemBatch | undefined> {
    this.awaiting = true;
    this.onChange();
    try {
      return await this.lifetime.race(source.read(), (late) => late.release());
    } catch (thrown) {
      if (thrown !== this.lifetime.reason) throw thrown;
    } finally {
      this.awaiting = false;
      this.onChange();
    }
  }
}

/** A streaming main input goes last, so that the cap knows the rest before its first item. */
function inSendingOrder({ args, mainArg }: Cap): readonly CapArg[] {
  if (mainArg === undefined || args.length === 1) return args;
  const others = args.filter((arg) => arg !== mainArg);
  return mainArg.streaming ? [...others, mainArg] : [mainArg, ...others];
}

/** The protocol does not say how a list default becomes a sequence, so the cap applies that itself. */
function defaultOf({ defaultText, isSequence }: CapArg): Value | undefined {
  if (defaultText === undefined || (isSequence && defaultText.startsWith('['))) return undefined;
  return isSequence ? new Sequence([new Item(defaultText)]) : new Item(defaultText);
}
