import type { PlacedScope } from '../machine.js';
import { WaitVertex } from './vertex.js';

/** The root or a map, while steps are being placed. */
export class NestedScope implements PlacedScope {
  readonly depth: number;
  /** The scopes from the root down to this one. */
  readonly #path: readonly NestedScope[];
  readonly #vertex: WaitVertex;
  readonly #iterates: ReadonlySet<string>;
  /** Its maps, by the nodes that they iterate. */
  readonly #maps = new Map<string, NestedScope[]>();

  constructor(
    readonly parent: NestedScope | undefined = undefined,
    readonly iterated: readonly string[] = [],
    vertex = new WaitVertex(),
  ) {
    this.#path = parent ? [...parent.#path, this] : [this];
    this.depth = this.#path.length - 1;
    this.#vertex = vertex;
    this.#iterates = new Set(iterated);
  }

  /** The map as a whole, in its parent's graph. */
  get vertex(): WaitVertex {
    return this.#vertex;
  }

  iterates(node: string): boolean {
    return this.#iterates.has(node);
  }

  /** A scope encloses itself. */
  encloses(other: NestedScope): boolean {
    return other.#path[this.depth] === this;
  }

  /** The deepest scope that encloses both. */
  commonAncestor(other: NestedScope): NestedScope {
    return this.#path.findLast((scope) => scope.encloses(other))!;
  }

  /** The map directly inside this that encloses `inner`. */
  childToward(inner: NestedScope): NestedScope {
    return inner.#path[this.depth + 1]!;
  }

  /** The first map over these nodes that none of `needs` waits for, or else a new one. */
  mapOver(nodes: ReadonlySet<string>, needs: readonly WaitVertex[]): NestedScope {
    const iterated = [...nodes].sort();
    const series = this.#maps.get(iterated.join()) ?? [];
    this.#maps.set(iterated.join(), series);
    // A binary search works, since waiting for one map of the series implies all before it.
    let [low, high] = [0, series.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (needs.some((need) => need.follows(series[middle]!.vertex))) low = middle + 1;
      else high = middle;
    }
    return (series[low] ??= new NestedScope(this, iterated, new WaitVertex(series, low)));
  }
}
