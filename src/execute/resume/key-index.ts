/** A key is a digest, so any of its bytes serve as a hash. */
function wordAt(keys: string, at: number): number {
  return (
    (keys.charCodeAt(at) << 24) |
    (keys.charCodeAt(at + 1) << 16) |
    (keys.charCodeAt(at + 2) << 8) |
    keys.charCodeAt(at + 3)
  );
}

/**
 * Says which block may have a key, in 12 bytes for each; a `Map` would take ten times as much.
 * It knows only the first 8 bytes of a key, so the block has the last word.
 */
export class KeyIndex {
  size = 0;
  /** For each slot: two words of the key, and the block's number plus 1. */
  private table = new Int32Array(3 << 8);

  /** Adds the key that starts at `at`. One that is known keeps its block. */
  add(keys: string, at: number, block: number): void {
    if (this.size * 4 >= this.table.length) this.grow();
    this.put(wordAt(keys, at), wordAt(keys, at + 4), block + 1);
  }

  /** -1 if none has. */
  blockOf(key: string): number {
    return this.table[this.slotOf(wordAt(key, 0), wordAt(key, 4)) + 2]! - 1;
  }

  private put(first: number, second: number, value: number): void {
    const { table } = this;
    const slot = this.slotOf(first, second);
    if (table[slot + 2] !== 0) return;
    table[slot] = first;
    table[slot + 1] = second;
    table[slot + 2] = value;
    this.size++;
  }

  private slotOf(first: number, second: number): number {
    const { table } = this;
    let slot = (first & (table.length / 3 - 1)) * 3;
    while (table[slot + 2] !== 0 && (table[slot] !== first || table[slot + 1] !== second))
      slot = (slot + 3) % table.length;
    return slot;
  }

  private grow(): void {
    const old = this.table;
    [this.table, this.size] = [new Int32Array(old.length * 2), 0];
    for (let at = 0; at < old.length; at += 3)
      if (old[at + 2] !== 0) this.put(old[at]!, old[at + 1]!, old[at + 2]!);
  }
}
