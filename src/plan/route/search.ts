import type { MediaUrn } from '../../caps/media-urn.js';
import { parseType } from '../../caps/shorthand.js';
import { append } from '../resolve/propagate.js';
import {
  type Conversion,
  ConversionIndex,
  conversionsOf,
  type GivenArgument,
  type KnownCap,
} from './conversions.js';
import { explore, pathsTo, type Reached, type RouteStep } from './explore.js';
import { type NodeForm, formatOf, isPlainText, meeting } from './forms.js';

interface RouteRequest {
  readonly source: NodeForm;
  readonly goals: readonly MediaUrn[];
  readonly caps: readonly KnownCap[];
  readonly args: readonly GivenArgument[];
  /** Records that have a goal's format already are still read and written again. */
  readonly rewrites?: boolean;
}

/** The steps to each goal. A goal that the source meets has none. */
export type Route = readonly (readonly RouteStep[])[];

export type SearchResult = { readonly isCut: boolean } & (
  | {
      /** `guessed` routes have a step whose types do not show that it converts. */
      readonly kind: 'found' | 'guessed';
      /** All equally good, and at most `MAX_ROUTES`. */
      readonly routes: readonly Route[];
    }
  | {
      readonly kind: 'none';
      /** The index of the first goal that has no route. */
      readonly goal: number;
      /** Nearest first. */
      readonly reachable: readonly NodeForm[];
      /** The steps that would lead there, if their required arguments were set. */
      readonly locked: readonly Conversion[];
    }
);

const MAX_ROUTES = 64;

/** The best routes from a form to all of the goals. */
export function findRoutes({ source, goals, caps, args, rewrites }: RouteRequest): SearchResult {
  const all = caps.flatMap((known) => conversionsOf(known, args));
  const usable = all.filter(({ unset }) => unset.length === 0);
  // An argument that unlocks a cap asks for that cap, so a longer way that uses it must be kept.
  const tracked = new Set(
    usable.flatMap(({ takes, set }) => takes.filter((at) => set.includes(args[at]!.option))),
  );
  const index = new ConversionIndex(usable);
  const { reached, isCut } = explore(source, index, { guesses: false, tracked });
  const sure = goals.map((goal) => {
    const rewritten = rewrites && meeting(goal)(source) ? throughRecords(reached, goal) : [];
    return rewritten.length > 0 ? rewritten : bestPaths(reached, goal);
  });
  if (sure.every((paths) => paths.length > 0))
    return { kind: 'found', routes: combine(sure), isCut };

  const wider = explore(source, index, { guesses: true, tracked }).reached;
  const guessed = sure.map((paths, at) =>
    paths.length > 0 ? paths : bestPaths(wider, goals[at]!),
  );
  const goal = guessed.findIndex((paths) => paths.length === 0);
  if (goal < 0) return { kind: 'guessed', routes: combine(guessed), isCut };

  const unlocked = explore(source, new ConversionIndex(all), { guesses: false, tracked }).reached;
  const steps = bestPaths(unlocked, goals[goal]!).flat();
  const locked = [...new Set(steps.map(({ by }) => by))].filter(({ unset }) => unset.length > 0);
  return { kind: 'none', goal, reachable: reached.slice(1), locked, isCut };
}

const TEXT = parseType('text');

/** The best paths to a goal, for each set of arguments that a path can use. */
function bestPaths(reached: readonly Reached[], goal: MediaUrn): RouteStep[][] {
  // HTML conforms to `text`, but whoever asks for text would rather have it plain, for one step.
  const wantsPlain = goal.equivalentTo(TEXT);
  const cost = ({ steps, downloads, type }: Reached): number[] => {
    const isMarkedUp = wantsPlain && !isPlainText(type);
    return [isMarkedUp ? Math.max(steps, 1) : steps, Number(isMarkedUp), steps, downloads];
  };
  return grouped(reached.filter(meeting(goal)), ({ used }) => used.join()).flatMap((ends) =>
    pathsTo(cheapest(ends, cost), MAX_ROUTES),
  );
}

/** The best paths that begin by reading records, to a goal that is more exact than any text. */
function throughRecords(reached: readonly Reached[], goal: MediaUrn): RouteStep[][] {
  if (goal.equivalentTo(TEXT)) return [];
  return bestPaths(reached.slice(1), goal).filter(
    ([first]) => formatOf(first!.gives) === 'records',
  );
}

/** Picks a path for each goal. Of otherwise equal routes, those that share the most steps win. */
function combine(pathsByGoal: readonly RouteStep[][][]): Route[] {
  let routes: Route[] = [[]];
  for (const paths of pathsByGoal) {
    const longer = routes.flatMap((route) => paths.map((path) => [...route, path]));
    // A later goal may use an argument, so the routes that have not used it yet are kept too.
    routes = grouped(longer, (route) => argumentsOf(route).join()).flatMap((alike) =>
      cheapest(alike, costOf).slice(0, MAX_ROUTES),
    );
  }
  return cheapest(routes, costOf).slice(0, MAX_ROUTES);
}

function argumentsOf(route: Route): number[] {
  return [...new Set(route.flat().flatMap(({ by }) => by.takes))].sort();
}

function grouped<T>(all: readonly T[], keyOf: (each: T) => string): T[][] {
  const groups = new Map<string, T[]>();
  for (const each of all) append(groups, keyOf(each), each);
  return [...groups.values()];
}

function costOf(route: Route): number[] {
  const steps = route.flat().map(({ by }) => by);
  const distinct = [...new Set(steps)];
  const downloads = distinct.filter(({ isInstalled }) => !isInstalled).length;
  return [-argumentsOf(route).length, steps.length, downloads, distinct.length];
}

/** Those with the lowest cost, whose first number counts most. */
function cheapest<T>(all: readonly T[], costOf: (each: T) => number[]): T[] {
  let [best, lowest]: [T[], number[]] = [[], [Infinity]];
  for (const each of all) {
    const cost = costOf(each);
    const at = cost.findIndex((part, index) => part !== lowest[index]);
    if (at < 0) best.push(each);
    else if (cost[at]! < lowest[at]!) [best, lowest] = [[each], cost];
  }
  return best;
}
