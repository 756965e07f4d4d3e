/** The runs of a batch that have yet to reach some point, so that a slow one holds up no other. */
export class Waitlist {
  constructor(
    private runs: readonly number[],
    /** None may overtake an earlier one. */
    private readonly inOrder: boolean,
  ) {}

  get size(): number {
    return this.runs.length;
  }

  /** Those that may go on now, which then leave the list. */
  take(isReady: (run: number) => boolean): readonly number[] {
    const { runs } = this;
    const held = runs.findIndex((run) => !isReady(run));
    if (held < 0) return this.takeAll();
    const ready = this.inOrder ? runs.slice(0, held) : runs.filter(isReady);
    if (ready.length === 0) return ready;
    this.runs = this.inOrder ? runs.slice(held) : runs.filter((run) => !isReady(run));
    return ready;
  }

  takeAll(): readonly number[] {
    const { runs } = this;
    this.runs = [];
    return runs;
  }
}
