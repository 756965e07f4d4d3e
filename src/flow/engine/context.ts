import type { Failure } from '../../events/failure.js';
import { misuse, thrownBy } from '../errors.js';
import { type Backpressure, type RawContext, SKIP } from '../types.js';
import { HALT, type RunningPart } from './awaiter.js';

/** How many items one call may send beyond what there is room for. */
const MAX_OVERRUN = 4_000_000;

/** The `ctx` of one part of a node. Its functions need no `this`, so they can be taken apart. */
export function contextOf(runner: RunningPart): RawContext {
  const { actor, next, part, awaiter } = runner;
  const { node, inbox, outbox, partition } = actor;
  let signal: AbortSignal | undefined;
  let overrun = 0;

  /** Fails the run directly, in case the node catches the error. */
  function fail(failure: Failure): never {
    partition.fail(thrownBy(node, failure));
    throw thrownBy(node, failure);
  }

  /** A send that comes too late is an error, unless nobody wanted it. */
  function accepts(item: unknown): boolean {
    if (actor.wait === undefined) {
      if (actor.halted) return false;
      const hint = 'await the work that sends, or return its promise';
      fail(misuse('ChannelClosed', 'it sent an item after it had ended', hint));
    }
    runner.noteStyle('sends');
    if (item === SKIP) return false;
    if (outbox.full || runner.hasPending || actor.halted) catchUp();
    else overrun = 0;
    return true;
  }

  /** A loop that awaits no send cannot be paused, so its readers get their turns from within it. */
  function catchUp(): void {
    if (actor.isRunning) runner.forwardEarly();
    const hasRoom = actor.makeRoom() && !runner.hasPending;
    overrun = hasRoom && !actor.halted ? 0 : overrun + 1;
    // With no readers left, only sends within one tick count: HALT thrown in a timer is uncaught.
    if (overrun === 1 && actor.halted) queueMicrotask(() => (overrun = 0));
    if (overrun < MAX_OVERRUN) return;
    overrun = 0;
    if (actor.halted) {
      if (!actor.ending) throw HALT;
      return;
    }
    const message = `it sent ${MAX_OVERRUN.toLocaleString('en')} items more than there is room for`;
    fail(misuse('Overrun', message, 'await each ctx.send(), or yield the items from a generator'));
  }

  function room(): Backpressure {
    return outbox.full || --actor.leftInTurn <= 0 || actor.halted ? awaiter.room : undefined;
  }

  function forward(item: unknown, output?: number | 'all'): Backpressure {
    if (part.isSink) throw misuse('NoSuchOutput', 'a sink cannot send', 'do not wrap it in sink()');
    if (!accepts(item)) return room();
    if (next !== undefined) {
      runner.pending.push(item);
      if (actor.wait === 'work' || actor.wait === 'outside') actor.wake();
    } else if (output === undefined) outbox.send(item);
    else if (output === 'all') outbox.broadcast(item);
    else outbox.to(output, item);
    return room();
  }

  function receive(source?: number): ReturnType<RawContext['receive']> {
    if (part.form === 'raw') return awaiter.receiver.ask(source);
    throw misuse('NotRaw', 'only a raw node reads its own inputs', 'wrap it in raw()');
  }

  return {
    name: node.name,
    index: node.worker ?? 0,
    outputs: next ? 1 : outbox.forward.edges.length,
    get source() {
      return inbox.sourceOf(actor.itemIndex);
    },
    get isFeedback() {
      return inbox.edges[inbox.sourceOf(actor.itemIndex)]?.wired.kind === 'feedback';
    },
    get signal() {
      return (signal ??= actor.scope.toSignal());
    },
    send(item, ...rest: unknown[]) {
      // `forEach` passes an index and its array.
      const [how] = rest.length === 1 ? rest : [];
      const output = typeof how === 'number' ? how : (how as { to?: unknown } | undefined)?.to;
      return forward(item, output === undefined ? undefined : Number(output));
    },
    to(output, ...items) {
      if (items.length > 0) return forward(items[0], Number(output));
      throw misuse('NoSuchOutput', 'ctx.to() was given no item', 'call ctx.to(output, item)');
    },
    broadcast: (item) => forward(item, 'all'),
    feedback(item) {
      if (accepts(item)) outbox.feedback(item);
      return room();
    },
    flush() {
      outbox.flush();
      partition.flush();
      actor.leftInTurn = 0;
      return awaiter.room;
    },
    stop: () => actor.stop(),
    receive,
    async *inputs() {
      for (let received; (received = await receive());) yield received;
    },
  };
}
