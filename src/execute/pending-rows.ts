/** The rows of a batch that have yet to reach some point, so that a slow one holds up no other. */
export class PendingRows {
  constructor(
    private rows: readonly number[],
    /** None may overtake an earlier one. */
    private readonly inOrder: boolean,
  ) {}

  get size(): number {
    return this.rows.length;
  }

  get first(): number | undefined {
    return this.rows[0];
  }

  /** Removes and returns the rows that may go on now. */
  take(isReady: (row: number) => boolean): readonly number[] {
    const { rows } = this;
    const held = rows.findIndex((row) => !isReady(row));
    if (held < 0) return this.takeAll();
    const ready = this.inOrder ? rows.slice(0, held) : rows.filter(isReady);
    if (ready.length === 0) return ready;
    this.rows = this.inOrder ? rows.slice(held) : rows.filter((row) => !isReady(row));
    return ready;
  }

  takeAll(): readonly number[] {
    const { rows } = this;
    this.rows = [];
    return rows;
  }
}
