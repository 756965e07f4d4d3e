const SAMPLES = 20;
const SAMPLE_MS = 500;
/** Before this, a rate says more of starting up than of the work. */
const SETTLING_MS = 1000;

/** How fast a count has been rising of late. For a slow count, "of late" reaches further back. */
export class Speed {
  private readonly samples: { readonly at: number; readonly count: number }[];

  constructor(began: number) {
    this.samples = [{ at: began, count: 0 }];
  }

  /** Per second, or nothing while it is too early to say. */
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
