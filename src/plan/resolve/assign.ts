import type { CapArg } from '../../caps/cap.js';
import type { Span } from '../../events/failure.js';
import { checkLimit } from '../../notation/limits.js';

export interface Assignment {
  /** The argument of each member. */
  readonly args: readonly CapArg[];
  /** Whether another assignment is as good. */
  readonly tied: boolean;
}

/** The best assignment of the members so far, for one set of used arguments. */
interface Candidate {
  readonly score: number;
  readonly tied: boolean;
  readonly arg?: CapArg;
  readonly before?: Candidate;
}

/**
 * Gives each member one of its `options`, so that `main` is filled and the accepted types are as
 * specific as can be. Sequence arguments take several only if the members cannot have one each.
 */
export function assign(
  options: readonly (readonly CapArg[])[],
  main: CapArg | undefined,
  at: Span,
): Assignment | undefined {
  const roomForEach = options.length <= new Set(options.flat()).size;
  return (
    (roomForEach ? search(options, main, false, at) : undefined) ?? search(options, main, true, at)
  );
}

function search(
  options: readonly (readonly CapArg[])[],
  main: CapArg | undefined,
  gathering: boolean,
  at: Span,
): Assignment | undefined {
  const isShared = (arg: CapArg): boolean => gathering && arg.isSequence;
  const tracked = [...new Set(options.flat())].filter((arg) => arg === main || !isShared(arg));
  const bits = new Map(tracked.map((arg, index) => [arg, 1n << BigInt(index)]));
  let candidates = new Map<bigint, Candidate>([[0n, { score: 0, tied: false }]]);
  let trials = 0;
  for (const args of options) {
    trials += candidates.size * args.length;
    checkTrials(trials, at);
    const next = new Map<bigint, Candidate>();
    for (const [used, before] of candidates) {
      for (const arg of args) {
        const bit = bits.get(arg) ?? 0n;
        if (used & bit && !isShared(arg)) continue;
        const candidate = {
          score: before.score + arg.accepts.specificity,
          tied: before.tied,
          arg,
          before,
        };
        next.set(used | bit, better(next.get(used | bit), candidate));
      }
    }
    candidates = next;
  }
  let best: Candidate | undefined;
  for (const [used, candidate] of candidates) {
    if (main === undefined || used & (bits.get(main) ?? 0n)) best = better(best, candidate);
  }
  const args: CapArg[] = [];
  for (let candidate = best; candidate?.arg; candidate = candidate.before) args.push(candidate.arg);
  return best && { args: args.reverse(), tied: best.tied };
}

export function checkTrials(trials: number, at: Span): void {
  checkLimit('trials to match unnamed members to arguments', trials, at, 'name the members');
}

function better(known: Candidate | undefined, candidate: Candidate): Candidate {
  if (known === undefined || candidate.score > known.score) return candidate;
  return candidate.score === known.score ? { ...known, tied: true } : known;
}
