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
interface PartialAssignment {
  readonly score: number;
  readonly tied: boolean;
  readonly arg?: CapArg;
  readonly before?: PartialAssignment;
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
  let partials = new Map<bigint, PartialAssignment>([[0n, { score: 0, tied: false }]]);
  let trials = 0;
  for (const args of options) {
    trials += partials.size * args.length;
    checkTrials(trials, at);
    const next = new Map<bigint, PartialAssignment>();
    for (const [used, before] of partials) {
      for (const arg of args) {
        const bit = bits.get(arg) ?? 0n;
        if (used & bit && !isShared(arg)) continue;
        const partial = {
          score: before.score + arg.accepts.specificity,
          tied: before.tied,
          arg,
          before,
        };
        next.set(used | bit, better(next.get(used | bit), partial));
      }
    }
    partials = next;
  }
  let best: PartialAssignment | undefined;
  for (const [used, partial] of partials) {
    if (main === undefined || used & (bits.get(main) ?? 0n)) best = better(best, partial);
  }
  const args: CapArg[] = [];
  for (let partial = best; partial?.arg; partial = partial.before) args.push(partial.arg);
  return best && { args: args.reverse(), tied: best.tied };
}

export function checkTrials(trials: number, at: Span): void {
  checkLimit('trials to match unnamed members to arguments', trials, at, 'name the members');
}

function better(
  known: PartialAssignment | undefined,
  partial: PartialAssignment,
): PartialAssignment {
  if (known === undefined || partial.score > known.score) return partial;
  return partial.score === known.score ? { ...known, tied: true } : known;
}
