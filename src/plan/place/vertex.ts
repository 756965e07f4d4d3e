/** A step or a whole map, in the graph of what waits for what within one scope. */
export class WaitVertex {
  private readonly earlier = new Set<WaitVertex>();
  private readonly later = new Set<WaitVertex>();
  /** A cache of the maps that this waits for indirectly. Edges are never removed. */
  private readonly distant = new Set<WaitVertex>();

  /**
   * `series` is shared by the maps over the same nodes, each of which waits for those of lower
   * `rank`, since that is why it was opened.
   */
  constructor(
    private readonly series?: object,
    private readonly rank = 0,
  ) {}

  waitFor(other: WaitVertex): void {
    this.earlier.add(other);
    other.later.add(this);
  }

  /**
   * Whether this is `map` or waits for it, however indirectly. It searches from both ends in turn,
   * so the cost is that of the smaller side.
   */
  follows(map: WaitVertex): boolean {
    const backward = WaitVertex.walk(this, (vertex) =>
      vertex.precedes(map) ? [] : vertex.earlier,
    );
    const forward = WaitVertex.walk(map, (vertex) => vertex.later);
    for (;;) {
      const behind = backward.next().value;
      const ahead = forward.next().value;
      if (behind === undefined || ahead === undefined) return false;
      if (ahead === this || behind.surelyFollows(map)) break;
    }
    this.distant.add(map);
    return true;
  }

  private precedes(map: WaitVertex): boolean {
    return this.later.has(map) || (this.series === map.series && this.rank < map.rank);
  }

  private surelyFollows(map: WaitVertex): boolean {
    return this.distant.has(map) || (this.series === map.series && this.rank >= map.rank);
  }

  /** Yields once per edge, so that a wide vertex does not hold up the other search. */
  private static *walk(
    start: WaitVertex,
    neighbours: (vertex: WaitVertex) => Iterable<WaitVertex>,
  ): Generator<WaitVertex, undefined> {
    yield start;
    const reached = new Set([start]);
    for (const vertex of reached) {
      for (const neighbour of neighbours(vertex)) {
        reached.add(neighbour);
        yield neighbour;
      }
    }
  }
}
