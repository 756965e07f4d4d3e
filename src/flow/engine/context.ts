import { misuse, thrownBy } from '../errors.js';
import { type RawContext, type Room, SKIP } from '../types.js';
import type { Step } from './step.js';

/** The `ctx` of one part of a node. Its functions need no `this`, so they can be taken apart. */
export function contextOf(step: Step): RawContext {
  const { actor, next, part, receiver } = step;
  const { node, inbox, outbox, site } = actor;
  let signal: AbortSignal | undefined;

  /** A send that comes too late is an error, unless nobody wanted it. */
  function accepts(item: unknown): boolean {
    if (actor.wait !== undefined) return item !== SKIP;
    if (actor.halted) return false;
    const hint = 'await the work that sends, or return its promise';
    const failure = misuse('ChannelClosed', 'it sent an item after it had ended', hint);
    site.fail(thrownBy(node, failure));
    throw thrownBy(node, failure);
  }

  function room(): Room {
    return outbox.full || --actor.left <= 0 || actor.halted ? step.room : undefined;
  }

  function forward(item: unknown, output?: number | 'all'): Room {
    if (part.isSink) throw misuse('NoSuchOutput', 'a sink cannot send', 'do not wrap it in sink()');
    if (!accepts(item)) return room();
    if (next !== undefined) {
      step.sent.push(item);
      if (actor.wait === 'work' || actor.wait === 'outside') actor.wake();
    } else if (output === undefined) outbox.send(item);
    else if (output === 'all') outbox.broadcast(item);
    else outbox.to(output, item);
    return room();
  }

  function receive(source?: number): ReturnType<RawContext['receive']> {
    if (part.form === 'raw') return receiver.ask(source);
    throw misuse('NotRaw', 'only a raw node reads its own inputs', 'wrap it in raw()');
  }

  return {
    name: node.name,
    index: node.worker ?? 0,
    outputs: next ? 1 : outbox.forward.edges.length,
    get source() {
      return inbox.sourceOf(actor.at);
    },
    get isFeedback() {
      return inbox.edges[inbox.sourceOf(actor.at)]?.wired.kind === 'feedback';
    },
    get signal() {
      return (signal ??= actor.scope.toSignal());
    },
    send(item, options?: { readonly to?: unknown }) {
      if (options?.to === undefined) return forward(item);
      throw misuse('NoSuchOption', 'ctx.send() has no option `to`', 'call ctx.to(output, item)');
    },
    to: (output, item) => forward(item, Number(output)),
    broadcast: (item) => forward(item, 'all'),
    feedback(item) {
      if (accepts(item)) outbox.feedback(item);
      return room();
    },
    flush() {
      outbox.flush();
      site.flush();
      actor.left = 0;
      return step.room;
    },
    stop: () => actor.stop(),
    receive,
    async *inputs() {
      for (let received; (received = await receive());) yield received;
    },
  };
}
