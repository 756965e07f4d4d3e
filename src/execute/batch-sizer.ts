/** A batch should take about this long: enough to hide its cost, too little to unbalance workers. */
const TARGET_MS = 8;
const GROWTH = 8;

/** Learns how many runs of a stretch make a good batch. It starts with one. */
export class BatchSizer {
  size = 1;
  private msPerRun: number | undefined;

  /** A second batch at hand hides the round trip, but slow ones are better left for whoever is free. */
  get prefetch(): number {
    return (this.msPerRun ?? Infinity) < 5 * TARGET_MS ? 2 : 1;
  }

  measured(runs: number, ms: number): void {
    if (runs === 0) return;
    // A slow batch counts at once, and a fast one by degrees.
    const cost = ms / runs;
    this.msPerRun = Math.max(cost, ((this.msPerRun ?? cost) + cost) / 2);
    const fitting = Math.floor(TARGET_MS / this.msPerRun);
    this.size = Math.max(1, Math.min(fitting, Math.max(this.size, runs * GROWTH)));
  }
}
