/** Disjoint sets over any keys. */
class DisjointSets {
  private readonly parents = new Map<unknown, unknown>();

  find(key: unknown): unknown {
    let root = key;
    while (this.parents.has(root)) root = this.parents.get(root);
    for (let at = key; at !== root;) {
      const next = this.parents.get(at);
      this.parents.set(at, root);
      at = next;
    }
    return root;
  }

  join(a: unknown, b: unknown): void {
    const [left, right] = [this.find(a), this.find(b)];
    if (left !== right) this.parents.set(right, left);
  }
}

export interface PoolUser {
  readonly key: object;
  readonly pools: readonly string[];
}

/**
 * Keeps pools from deadlocking. Units joined by live edges hold their slots while they wait for
 * one another, so no circle may run through both live edges and bounded pools. The shortest such
 * circle is two steps that are live together and share a pool; a longer one is two live groups
 * that take the same two pools in opposite orders.
 */
export class PoolCycleGuard {
  private readonly live = new DisjointSets();
  private readonly linked = new DisjointSets();

  /** Records a live edge, unless it would close such a circle. */
  tryConnect(producer: PoolUser, reader: PoolUser): boolean {
    if (this.live.find(producer.key) === this.live.find(reader.key)) return true;
    const [left, right] = [this.groupsOf(producer), this.groupsOf(reader)];
    if (right.some((group) => left.includes(group))) return false;
    return this.connect(producer, reader);
  }

  /** Records a live edge to a reader that takes from each producer without waiting for the others. */
  connect(producer: PoolUser, reader: PoolUser): true {
    const groups = [...this.groupsOf(producer), ...this.groupsOf(reader)];
    this.live.join(producer.key, reader.key);
    for (const group of groups) this.linked.join(producer.key, group);
    return true;
  }

  private groupsOf({ key, pools }: PoolUser): unknown[] {
    return [key, ...pools].map((member) => this.linked.find(member));
  }
}
