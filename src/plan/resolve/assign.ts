import type { CapArg } from '../../caps/cap.js';
import type { Span } from '../../events/failure.js';
import { checkLimit } from '../../notation/limits.js';

export interface Assignment {
  /** The argument of each member. */
  readonly args: readonly CapArg[];
  /** Whether another assignment is as good. */
  readonly tied: boolean;
}

/** The best way found to place the members so far, for one set of used arguments. */
interface Way {
  readonly merit: number;
  readonly tied: boolean;
  readonly arg?: CapArg;
  readonly before?: Way;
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
  let ways = new Map<bigint, Way>([[0n, { merit: 0, tied: false }]]);
  let trials = 0;
  for (const args of options) {
    trials += ways.size * args.length;
    checkTrials(trials, at);
    const next = new Map<bigint, Way>();
    for (const [used, before] of ways) {
      for (const arg of args) {
        const bit = bits.get(arg) ?? 0n;
        if (used & bit && !isShared(arg)) continue;
        const way = {
          merit: before.merit + arg.accepts.specificity,
          tied: before.tied,
          arg,
          before,
        };
        next.set(used | bit, better(next.get(used | bit), way));
      }
    }
    ways = next;
  }
  let best: Way | undefined;
  for (const [used, way] of ways) {
    if (main === undefined || used & (bits.get(main) ?? 0n)) best = better(best, way);
  }
  const args: CapArg[] = [];
  for (let way = best; way?.arg; way = way.before) args.push(way.arg);
  return best && { args: args.reverse(), tied: best.tied };
}

export function checkTrials(trials: number, at: Span): void {
  checkLimit('trials to match unnamed members to arguments', trials, at, 'name the members');
}

function better(known: Way | undefined, way: Way): Way {
  if (known === undefined || way.merit > known.merit) return way;
  return way.merit === known.merit ? { ...known, tied: true } : known;
}
