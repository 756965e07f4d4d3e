const SAMPLES = 20;
const SAMPLE_MS = 500;
/** A rate over a shorter time would mostly measure start-up. */
const SETTLING_MS = 1000;

/** The recent rate of a count. The window is longer for a count that seldom changes. */
export class Speed {
  private readonly samples: { readonly at: number; readonly count: number }[];

  constructor(began: number) {
    this.samples = [{ at: began, count: 0 }];
  }

  /** The rate per second, or undefined while there are too few samples. */
  measure(count: number, now: number): number | undefined {
    const { samples } = this;
    const last = samples.at(-1)!;
    if (count !== last.count && now - last.at >= SAMPLE_MS) samples.push({ at: now, count });
    if (samples.length > SAMPLES) samples.shift();
    const first = samples[0]!;
    const isKnown = now - first.at >= SETTLING_MS && count > first.count;
    return isKnown ? (1000 * (count - first.count)) / (now - first.at) : undefined;
  }
}
