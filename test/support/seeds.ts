import { Random } from '../simulation/random.js';

/** `SEEDS=1234` replays one seed, and `SEEDS=1-100000` runs a range. */
export function seedRange(usual: number): [first: number, last: number] {
  const [first, last = first] = (process.env.SEEDS ?? `1-${usual}`).split('-').map(Number);
  return [first, last];
}

/** Runs a case for each seed, and answers how often each outcome came. A failure names its seed. */
export function forSeeds(usual: number, attempt: (random: Random) => string) {
  const [first, last] = seedRange(usual);
  const outcomes: Record<string, number> = {};
  for (let seed = first; seed <= last; seed++) {
    try {
      const outcome = attempt(new Random(seed));
      outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
    } catch (cause) {
      throw new Error(`seed ${seed}: ${cause}`, { cause });
    }
  }
  return outcomes;
}
