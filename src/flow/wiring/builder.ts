import type { EmitPolicy, NodeShape } from '../blocks/shape.js';
import { miswired } from '../errors.js';
import type { EdgeOptions } from '../types.js';
import {
  DEFAULT_CAPACITY,
  LARGE_CAPACITY,
  type WiringRule,
  type WiredEdge,
  type WiredGraph,
  type WiredLoop,
  type WiredNode,
} from './graph.js';

const DEFAULT_BATCH = 1024;
const MAX_COUNT = { nodes: 20_000, edges: 200_000 };
const ROUND_ROBIN: EmitPolicy = { emit: 'round_robin' };

type MutableNode = { -readonly [Key in keyof WiredNode]: WiredNode[Key] };

/** The two sides of a wired block. */
export interface BlockEnds {
  /** The block's first and last nodes, including sources and sinks. */
  readonly heads: readonly MutableNode[];
  readonly tails: readonly MutableNode[];
  /** What a farm with no emitter asks of the stage before it. */
  readonly wants?:
    (EdgeOptions & { readonly deal: EmitPolicy; readonly crossed?: boolean }) | undefined;
}

/** Where in the tree of farms a block is being wired. */
export interface FarmPosition {
  readonly prefix: string;
  readonly farms: readonly string[];
  readonly worker?: number;
}

/** A graph while it is being wired. */
export class GraphBuilder implements WiredGraph {
  readonly nodes: MutableNode[] = [];
  readonly edges: WiredEdge[] = [];
  readonly loops: WiredLoop[] = [];
  readonly notes: string[] = [];
  private readonly inlets: EdgeOptions[] = [];
  private readonly uses = new Map<string, number>();

  constructor(private readonly defaults: EdgeOptions) {}

  /** The name, numbered if it is taken. */
  claim(name: string): string {
    const count = (this.uses.get(name) ?? 0) + 1;
    this.uses.set(name, count);
    return count === 1 ? name : this.claim(`${name}#${count}`);
  }

  add(
    shape: NodeShape,
    name: string,
    position: FarmPosition,
    more: Partial<WiredNode> = {},
  ): BlockEnds {
    const { parts } = shape;
    const { farms, worker } = position;
    const node: MutableNode = {
      ...{ id: this.nodes.length, name, farms, worker, parts, pool: undefined },
      ...{ deal: ROUND_ROBIN, dealBack: ROUND_ROBIN, collect: 'first_come' },
      movable: worker !== undefined && !parts.some((part) => part.stays),
      ...more,
    };
    this.count('nodes', this.nodes.push(node), name);
    this.inlets.push(shape);
    return { heads: [node], tails: [node] };
  }

  /** Joins two blocks by the rule that their widths call for. */
  connect(
    left: BlockEnds,
    right: BlockEnds,
    kind: WiredEdge['kind'] = 'data',
    own?: EdgeOptions,
  ): void {
    const [{ tails }, { heads, wants }] = [left, right];
    const deal = wants?.deal ?? ROUND_ROBIN;
    // Any policy but round robin needs every sender connected to every worker.
    const rule = ruleFor(tails.length, heads.length, wants?.crossed || deal.emit !== 'round_robin');
    tails.forEach((from, at) => {
      from[kind === 'feedback' ? 'dealBack' : 'deal'] = deal;
      for (const to of rule === 'N-N' ? [heads[at]!] : heads) {
        const options = {
          capacity: own?.capacity ?? wants?.capacity,
          batch: own?.batch ?? wants?.batch,
        };
        this.link(from, to, rule, kind, options);
      }
    });
  }

  link(
    from: MutableNode,
    to: MutableNode,
    rule: WiringRule,
    kind: WiredEdge['kind'],
    given: EdgeOptions,
  ): void {
    if (to.parts[0]?.form === 'source') {
      const fix = 'put the source first, or make it an ordinary node';
      throw miswired(to.name, `is a source, but \`${from.name}\` feeds it`, fix);
    }
    if (from.parts.at(-1)?.isSink && kind !== 'feedback') {
      const fix = 'put the sink last, or make it an ordinary node';
      throw miswired(from.name, `is a sink, but \`${to.name}\` reads it`, fix);
    }
    const [inlet, { defaults }] = [this.inlets[to.id]!, this];
    const batch = inlet.batch ?? given.batch ?? defaults.batch ?? DEFAULT_BATCH;
    const chosen = inlet.capacity ?? given.capacity ?? defaults.capacity;
    let capacity = chosen ?? (kind === 'feedback' ? LARGE_CAPACITY : DEFAULT_CAPACITY);
    // A loop needs room for one item, for the item made from it, and for one more, or nothing could
    // move.
    if (kind === 'feedback') capacity = Math.max(3, given.capacity ?? capacity);
    // The farm's other edges already bound an order edge.
    else if (kind === 'order') capacity = Infinity;
    else if (from.deal.emit === 'on_demand') capacity = from.deal.prefetch ?? 1;
    const ends = { id: this.edges.length, from: from.id, to: to.id };
    const edge = { ...ends, rule, kind, capacity, hasUserCapacity: chosen !== undefined, batch };
    this.count('edges', this.edges.push(edge), to.name);
  }

  private count(what: keyof typeof MAX_COUNT, count: number, name: string): void {
    if (count <= MAX_COUNT[what]) return;
    throw miswired(name, `takes the graph past ${MAX_COUNT[what]} ${what}`, 'use fewer workers');
  }
}

function ruleFor(outputs: number, inputs: number, crossed: boolean): WiringRule {
  if (outputs === 1) return inputs === 1 ? '1-1' : '1xN';
  if (inputs === 1) return 'Nx1';
  return outputs === inputs && !crossed ? 'N-N' : 'NxM';
}
