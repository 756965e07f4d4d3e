import type { Edge } from '../engine/edge.js';
import type { Neighbour, Partition } from '../engine/partition.js';
import type { NodeWait } from '../engine/status.js';
import { thrownBy } from '../errors.js';
import type { WiredNode } from '../wiring/graph.js';
import type { FlowMessage, Traffic } from './messages.js';
import { packed, unpacked } from './packet.js';
import type { WorkerPort } from './port.js';

/**
 * Carries the edges between this partition and a neighbour. Each edge has a half on both sides. An
 * item keeps its place in the first half until it is released from the second, so `capacity` holds
 * across the link, and a node's results arrive before the release of the items that caused them.
 */
export abstract class Bridge implements Neighbour {
  abstract readonly isRemoteGroup: boolean;
  abstract readonly isAwaited: boolean;
  waits: readonly NodeWait[] = [];
  stuckNode: WiredNode | undefined;
  protected partition!: Partition;
  private readonly edges = new Map<number, Edge>();
  /** The open edges. Each inward one is mapped to its count of unreleased items. */
  private readonly inward = new Map<Edge, number>();
  private readonly outward = new Set<Edge>();
  private isDue = false;
  private isBusy = false;

  constructor(protected readonly port: WorkerPort) {}

  join(partition: Partition, inward: readonly Edge[], outward: readonly Edge[]): void {
    this.partition = partition;
    for (const edge of [...inward, ...outward]) this.edges.set(edge.wired.id, edge);
    for (const edge of inward) this.inward.set(Object.assign(edge, { writer: this }), 0);
    for (const edge of outward) this.outward.add(Object.assign(edge, { reader: this }));
  }

  open(): void {
    this.port.listen((message) => {
      if (message.type === 'traffic') this.apply(message);
      else this.onControl(message);
      this.partition.onIdle();
    });
  }

  /** A full batch leaves at once, and the rest when this turn of the event loop ends. */
  wake(): void {
    for (const edge of this.outward) {
      if (edge.available >= edge.sendSize) this.flush();
    }
    if (this.isDue) return;
    this.isDue = true;
    this.partition.clock.soon(() => {
      this.isDue = false;
      this.flush();
    });
  }

  flush(): void {
    if (this.isBusy) return;
    this.isBusy = true;
    for (let traffic; (traffic = this.collect());) this.post(traffic);
    this.isBusy = false;
  }

  stopSources(): void {}

  protected abstract onControl(message: FlowMessage): void;

  /** The statuses and spans for a message. `anyway` is true if it is being sent in any case. */
  protected statusUpdates(_anyway: boolean): Pick<Traffic, 'statuses' | 'spans'> {
    return { statuses: [], spans: [] };
  }

  private collect(): Traffic | undefined {
    const [packets, released]: [Traffic['packets'], Traffic['released']] = [[], []];
    const [ended, unwanted]: [number[], number[]] = [[], []];
    // A cancellation closes every edge, which the other side must not take for an end.
    const isGoing = (): boolean => this.partition.scope.reason === undefined;
    for (const edge of this.outward) {
      const { id, kind, from } = edge.wired;
      const count = Math.min(edge.available, edge.sendSize);
      try {
        if (count > 0) packets.push([id, packed(edge.take(count), kind === 'tagged')]);
      } catch (thrown) {
        this.partition.fail(thrownBy(this.partition.graph.nodes[from]!, thrown));
      }
      if (edge.drained && isGoing() && this.outward.delete(edge)) ended.push(id);
    }
    for (const [edge, unreleased] of isGoing() ? this.inward : []) {
      if (!edge.wanted) {
        this.inward.delete(edge);
        unwanted.push(edge.wired.id);
      } else if (unreleased > edge.load) {
        this.inward.set(edge, edge.load);
        released.push([edge.wired.id, unreleased - edge.load]);
      }
    }
    const size = packets.length + released.length + ended.length + unwanted.length;
    const statusUpdates = this.statusUpdates(size > 0);
    if (size + statusUpdates.statuses.length === 0) return undefined;
    return { type: 'traffic', packets, released, ended, unwanted, ...statusUpdates };
  }

  private post(traffic: Traffic): void {
    this.waits = [];
    try {
      this.port.send(traffic);
    } catch (thrown) {
      const [id] = traffic.packets[0] ?? [];
      if (id === undefined) throw thrown;
      this.partition.fail(
        thrownBy(this.partition.graph.nodes[this.edges.get(id)!.wired.from]!, thrown),
      );
    }
  }

  private apply({ packets, released, ended, unwanted, statuses, spans }: Traffic): void {
    const { partition, edges, inward } = this;
    this.waits = [];
    this.isBusy = true;
    for (const [id, packet] of packets) {
      const edge = edges.get(id)!;
      if (inward.has(edge)) inward.set(edge, inward.get(edge)! + packet.items.length);
      edge.putAll(unpacked(packet));
    }
    for (const [node, status] of statuses) partition.updateRemoteStatus(node, status);
    for (const span of spans) partition.observer.span?.(span);
    for (const [id, count] of released) edges.get(id)!.release(count);
    for (const id of ended) edges.get(id)!.end();
    for (const id of unwanted) edges.get(id)!.close();
    this.isBusy = false;
  }
}
