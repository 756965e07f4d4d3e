import type { NodePart } from '../blocks/shape.js';
import { SKIP } from '../types.js';
import type { WiredNode } from '../wiring/graph.js';
import type { Actor } from './actor.js';
import type { Edge } from './edge.js';
import { checkIsItem } from './instance.js';
import type { Coroutine } from './scheduler.js';

/** How many results may wait for an older one. */
const READ_AHEAD = 1024;

interface PoolCall {
  readonly edge: Edge;
  result?: { readonly value: unknown };
}

/** Runs many calls of one async function at once. A finished call frees its slot, even if ordered. */
export function* pool(
  actor: Actor,
  part: NodePart,
  { width, ordered }: NonNullable<WiredNode['pool']>,
): Coroutine {
  const { inbox, outbox, partition } = actor;
  const { code, isSink } = part;
  const concurrency = partition.scheduler.lockstep ? 1 : width;
  /** If ordered, all calls as they began; otherwise those that have finished. */
  const queue: PoolCall[] = [];
  const window = concurrency + READ_AHEAD;
  let running = 0;
  let mayBeFactory = true;
  let error: { readonly thrown: unknown } | undefined;

  function begin(item: unknown): void {
    const call: PoolCall = { edge: inbox.edges[inbox.sourceOf(0)]! };
    running++;
    actor.status.itemsIn++;
    if (ordered) queue.push(call);
    const settle = (value: unknown): void => {
      running--;
      call.result = { value };
      if (!ordered) queue.push(call);
      actor.wake();
    };
    (code(item) as Promise<unknown>).then(settle, (thrown: unknown) => {
      error ??= { thrown };
      settle(SKIP);
    });
  }

  while (!actor.halted) {
    if (error) throw error.thrown;
    // The sync runtime must not let others run beside a call, so none is begun without room.
    if (outbox.full && outbox.isBlocked) {
      yield running > 0 ? 'work' : 'output';
      continue;
    }
    outbox.full = false;
    const [oldest] = queue;
    if (oldest?.result) {
      queue.shift();
      if (mayBeFactory) checkIsItem(oldest.result.value, part);
      mayBeFactory = false;
      if (oldest.result.value !== SKIP && !isSink) outbox.send(oldest.result.value);
      oldest.edge.release(1);
      continue;
    }
    const items = running < concurrency && queue.length < window ? inbox.take(1) : [];
    if (items.length > 0) begin(items[0]);
    else if (running > 0) yield 'work';
    else if (inbox.drained) return;
    else yield 'input';
  }
}
