import { misuse } from '../errors.js';
import { SKIP } from '../types.js';
import type { WiredNode } from '../wiring/graph.js';
import { Router } from './router.js';
import { type Edge, More } from './edge.js';

/** All the outputs of a node. Sending never waits; the node does, while `full` is set. */
export class NodeOutbox {
  /** A send has filled an edge. The node clears this once it has room again. */
  full = false;
  sent = 0;
  readonly forward: Router;
  private readonly back: Router;
  private readonly tagged: Edge | undefined;
  /** On a tagged edge the latest result waits, since it may be the last of its item. */
  private held: unknown = SKIP;

  constructor(
    private readonly all: readonly Edge[],
    node: WiredNode,
    gathers: boolean,
  ) {
    const of = (...kinds: string[]): Edge[] => all.filter((e) => kinds.includes(e.wired.kind));
    this.forward = new Router(of('data', 'tagged'), node.deal, of('order')[0], gathers);
    this.back = new Router(of('feedback'), node.dealBack);
    [this.tagged] = of('tagged');
  }

  get isBlocked(): boolean {
    return this.forward.isBlocked || this.back.isBlocked;
  }

  get blocking(): readonly Edge[] {
    const blocked = [this.forward, this.back].filter((router) => router.isBlocked);
    return blocked.flatMap(({ edges }) => edges.filter((edge) => edge.full));
  }

  /** Every reader has stopped. */
  get unwanted(): boolean {
    const { edges } = this.forward;
    return edges.length > 0 && !edges.some((edge) => edge.wanted);
  }

  /** How many items can be sent without a look at `full`. */
  get space(): number {
    let least = Infinity;
    for (const edge of this.forward.edges) least = Math.min(least, edge.capacity - edge.load);
    return Math.max(1, least);
  }

  /** One result for each of several items, which may be SKIP if `hasGaps`. */
  sendEach(results: unknown[], hasGaps = false): void {
    const items = hasGaps ? results.filter((result) => result !== SKIP) : results;
    const sent = this.tagged ? results : items;
    this.sent += items.length;
    if (sent.length > 0 && this.forward.sendAll(sent)) this.full = true;
  }

  send(item: unknown): void {
    this.sent++;
    if (this.tagged !== undefined) {
      this.flush();
      this.held = item;
    } else if (this.forward.send(item)) this.full = true;
  }

  to(output: number, item: unknown): void {
    if (this.tagged && output === 0) return this.send(item);
    this.note(this.forward.to(output, item));
  }

  broadcast(item: unknown): void {
    if (this.tagged) return this.send(item);
    this.note(this.forward.broadcast(item));
  }

  feedback(item: unknown): void {
    if (this.back.edges.length > 0) return this.note(this.back.send(item));
    const hint = "call it in the last stage of a feedback(…) block; a farm's is its collector";
    throw misuse('NoFeedback', 'it called ctx.feedback(), but no edge leads back from it', hint);
  }

  /** One input item has been dealt with. */
  endItem(): void {
    if (this.tagged === undefined) return;
    const { held } = this;
    this.held = SKIP;
    if (this.tagged.put(held)) this.full = true;
  }

  flush(): void {
    const { held } = this;
    if (held === SKIP) return;
    this.held = SKIP;
    if (this.tagged!.put(new More(held))) this.full = true;
  }

  end(): void {
    this.flush();
    for (const edge of this.all) edge.end();
  }

  private note(full: boolean): void {
    this.sent++;
    this.full ||= full;
  }
}
