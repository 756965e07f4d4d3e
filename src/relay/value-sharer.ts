import type { Cap } from '../caps/cap.js';
import { Item } from '../values/item.js';
import { cancellation, Scope } from '../async/scope.js';
import type { WholeValue } from '../values/value.js';
import { ignore } from '../async/waiting.js';
import type { InputMeta, RequestMeta } from '../wire/extension-meta.js';
import { LinkSession } from '../wire/session.js';
import { RequestInput } from './request-input.js';

const RELEASED = cancellation('ABORTED', 'internal', 'no request needs the value any more');

/** Sends a large argument to one process once, however many requests take it. */
export class ValueSharer {
  private readonly sent = new Map<WholeValue, Promise<Item>>();
  private count = 0;

  constructor(private readonly session: LinkSession) {}

  /** Returns the item to send in the value's place. The process keeps the value for `lifetime`. */
  share(value: WholeValue, cap: Cap, lifetime: Scope): Promise<Item> {
    if (!this.sent.has(value)) this.sent.set(value, this.send(value, cap, lifetime));
    return this.sent.get(value)!;
  }

  private async send(value: WholeValue, cap: Cap, lifetime: Scope): Promise<Item> {
    const meta: RequestMeta = { share: this.count++ };
    const request = this.session.request({ cap: cap.urn.toString(), routingId: 1, meta });
    request.rowId = undefined;
    lifetime.onCancel(() => {
      this.sent.delete(value);
      request.cancel(RELEASED);
    });
    await new RequestInput(request, lifetime, ignore).send('media:', value);
    request.endInput();
    return new Item('', 0, undefined, { shared: meta.share } satisfies InputMeta);
  }
}
