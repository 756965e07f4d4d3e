/**
 * Short items in the form in which a cap has made them, such as the cells of some rows. They become
 * bytes only when they leave the process, so a fused step that knows the form can use it directly.
 * A block never changes.
 */
export interface ItemBlock {
  readonly length: number;
  /** The length of all its items as text. An estimate will do. */
  readonly size: number;
  /** A well-formed text for each item. */
  texts(): readonly string[];
  /** The items at these positions. */
  pick(positions: readonly number[]): ItemBlock;
}

export class TextBlock implements ItemBlock {
  readonly length: number;
  readonly size: number;

  constructor(private readonly all: readonly string[]) {
    let size = 0;
    for (let at = 0; at < all.length; at++) size += all[at]!.length;
    [this.length, this.size] = [all.length, size];
  }

  texts(): readonly string[] {
    return this.all;
  }

  pick(positions: readonly number[]): TextBlock {
    return new TextBlock(positions.map((at) => this.all[at]!));
  }
}
