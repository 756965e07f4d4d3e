import { activityLimitMs } from '../caps/cap.js';
import { announcesStarts, type Extension, extensionsIn } from '../caps/extensions.js';
import type { Manifest } from '../caps/manifest.js';
import { LARGE_INPUT_BYTES, SMALL_INPUT_BYTES } from './input-sizes.js';
import { withMapFused } from './fused-maps.js';
import { dealsItems, isBuiltIn, mayStreamWithoutEnd } from './layout/chains.js';
import { mayBeKilled, type Step } from './machine.js';
import type { ChainUnit, MachinePlan, MapUnit, PlannedStep, ScopePlan, Unit } from './plan.js';

/* Where each step of a plan runs, how wide, what it is fused with, and whether it takes batches. */

/** One process can fork only some 500 times a second, so commands are spread over several. */
const MAX_FORKING_PROCESSES = 4;
/** A longer request would save next to nothing, and each step's report names its whole group. */
const MAX_FUSED_STEPS = 100;

export type CartridgeKind = 'bundled' | 'commands' | 'group' | 'fleet';

/** A cartridge, as far as the decision needs to know it. */
interface ServingCartridge {
  readonly manifest: Pick<Manifest, 'definition'>;
  readonly kind?: CartridgeKind;
  /** It forks itself for each call. */
  readonly forks?: boolean;
}

export interface ExecutionFacts {
  /** One for each host that serves the step. */
  readonly serversOf: (step: Step) => readonly ServingCartridge[];
  /** The extensions that this host allows. */
  readonly extensions: ReadonlySet<Extension>;
  /** The size of all inputs and arguments. Unset for a feed, or if the user has placed the steps. */
  readonly inputBytes?: number | undefined;
  readonly cores: number;
}

export type PlaceReason =
  'small run' | 'not bundled' | 'may run away' | 'not a small run' | 'deployed';
export type WidthReason =
  | 'not mapped'
  | 'fused map'
  | 'farm'
  | 'timeout'
  | 'forks'
  | 'launches'
  | 'large input'
  | 'no large input'
  | 'may keep state';
/** Why a step is not fused with the one before it in its chain. */
export type FusionReason =
  'other process' | 'no extension' | 'other timeout' | 'stands alone' | 'long chain' | 'declined';
/** Why a mapped step takes a request for each item. */
export type BatchingReason =
  | 'no extension'
  | 'no input'
  | 'starts unknown'
  | 'streams on'
  | 'several live outputs'
  | 'beside another';

export interface StepExecution {
  readonly place: 'host' | 'process' | 'elsewhere';
  /** The most processes per host. With no farm the step starts with one, and adds more if busy. */
  readonly width: number;
  /** The steps that share one request with this step, which is included. */
  readonly fused: readonly Step[];
  readonly batches: boolean;
  /** The name of the step that makes the items of its map, if that step's request runs the map too. */
  readonly mapFusedWith?: string | undefined;
  readonly reasons: {
    readonly place: PlaceReason;
    readonly width: WidthReason;
    readonly fusion?: FusionReason | undefined;
    readonly batching?: BatchingReason | undefined;
  };
}

/** Neighbouring steps of a chain, by position, that are one request. */
export interface FusedGroup {
  readonly from: number;
  readonly to: number;
}

interface ChainExecution {
  readonly groups: readonly FusedGroup[];
  /** The chain's requests are batches, even if its map gives it one row at a time. */
  readonly sendsBatches: boolean;
}

export interface ExecutionPlan {
  /** The plan's root, in which each fused map has become part of a chain. */
  readonly root: ScopePlan;
  /** Built-in steps have none. */
  readonly steps: ReadonlyMap<Step, StepExecution>;
  readonly chains: ReadonlyMap<ChainUnit, ChainExecution>;
  /** The cartridges that are served on the host's own thread. */
  readonly inHost: ReadonlySet<ServingCartridge>;
}

/** A pure function, so the dispatcher and `check` get the same answer. */
export function planExecution(plan: MachinePlan, facts: ExecutionFacts): ExecutionPlan {
  const placeReasons = placeReasonsOf(plan, facts);
  const steps = new Map<Step, StepExecution>();
  const chains = new Map<ChainUnit, ChainExecution>();

  function visit(scope: ScopePlan, map?: MapUnit): void {
    const blocked = map && chainsIn(map).some(([chain, body]) => whyNoBatches(chain, body, facts));
    for (const unit of scope.units) {
      if (unit.kind === 'map') visit(unit.body, unit);
      if (unit.kind !== 'chain') continue;
      const own = map && whyNoBatches(unit, scope, facts);
      const fusions = unit.steps.map((_, at) =>
        at > 0 ? whyNotFused(unit, at, facts) : undefined,
      );
      const starts = fusions.flatMap((reason, at) => (at === 0 || reason ? [at] : []));
      const groups = starts.map((from, at) => ({ from, to: starts[at + 1] ?? unit.steps.length }));
      chains.set(unit, { groups, sendsBatches: map !== undefined && own === undefined });
      for (const { from, to } of groups) {
        const fused = unit.steps.slice(from, to).map(({ step }) => step);
        unit.steps.slice(from, to).forEach((planned, at) => {
          const [server] = facts.serversOf(planned.step);
          const place = placeReasons.get(server!)!;
          const [width, widthReason] = widthOf(planned, server!, map !== undefined, facts);
          const batching = own ?? (blocked ? 'beside another' : undefined);
          steps.set(planned.step, {
            place: place === 'small run' ? 'host' : place === 'deployed' ? 'elsewhere' : 'process',
            width,
            fused,
            batches: map !== undefined && batching === undefined,
            reasons: { place, width: widthReason, fusion: fusions[from + at], batching },
          });
        });
      }
    }
  }

  /** Only bundled caps are known to be quick, and to keep no state. */
  function fuse(units: readonly Unit[], map: MapUnit): readonly Unit[] {
    const { producer, fused } = withMapFused(map, plan) ?? {};
    if (!producer || !fused) return units;
    const from = producer.steps.length;
    const isOneRequest =
      map.steps.every(
        (step) => facts.serversOf(step)[0]!.kind === 'bundled' && steps.get(step)!.batches,
      ) && map.steps.every((_, at) => !whyNotFused(fused, from + at, facts));
    if (!isOneRequest) return units;
    const { groups } = chains.get(producer)!;
    const last = { from: groups.at(-1)!.from, to: fused.steps.length };
    chains.set(fused, { groups: groups.with(-1, last), sendsBatches: false });
    const mapFusedWith = producer.steps[from - 1]!.step.name;
    for (const step of map.steps) {
      const own = steps.get(step)!;
      const reasons = { ...own.reasons, width: 'fused map' as const };
      steps.set(step, { ...own, width: 1, mapFusedWith, reasons });
    }
    return units.flatMap((unit) => (unit === map ? [] : unit === producer ? fused : unit));
  }

  visit(plan.root);
  const maps = plan.root.units.filter((unit) => unit.kind === 'map');
  const root = { ...plan.root, units: maps.reduce(fuse, plan.root.units) };
  const inHost = [...placeReasons].flatMap(([server, reason]) =>
    reason === 'small run' ? [server] : [],
  );
  return { root, steps, chains, inHost: new Set(inHost) };
}

/** The chains in a map and in the maps inside it, each with its scope. */
export function chainsIn({ body }: MapUnit): [ChainUnit, ScopePlan][] {
  return body.units.flatMap((unit): [ChainUnit, ScopePlan][] => {
    if (unit.kind === 'map') return chainsIn(unit);
    return unit.kind === 'chain' ? [[unit, body]] : [];
  });
}

export function hasExtension(
  step: Step,
  name: Extension,
  facts: Pick<ExecutionFacts, 'serversOf' | 'extensions'>,
): boolean {
  return facts
    .serversOf(step)
    .every(({ manifest }) => extensionsIn(manifest.definition, facts.extensions).has(name));
}

/** A cap runs on the host's thread only if it declares `in_host`: nothing could interrupt it there. */
function placeReasonsOf(
  { machine }: MachinePlan,
  { serversOf, inputBytes }: ExecutionFacts,
): Map<ServingCartridge, PlaceReason> {
  const steps = machine.steps.filter((step) => !isBuiltIn(step));
  const isSmall =
    (inputBytes ?? Infinity) <= SMALL_INPUT_BYTES &&
    steps.every(
      (step) => serversOf(step)[0]?.kind === 'bundled' && step.cap.metadata.output_size !== 'any',
    );
  const mayRunAway = new Set(
    steps
      .filter((step) => step.cap.metadata.in_host !== 'true' || mayBeKilled(step))
      .map((step) => serversOf(step)[0]),
  );
  const reasonFor = (server: ServingCartridge): PlaceReason => {
    const { kind } = server;
    if (kind === 'group' || kind === 'fleet') return 'deployed';
    if (kind !== 'bundled') return 'not bundled';
    if (mayRunAway.has(server)) return 'may run away';
    return isSmall ? 'small run' : 'not a small run';
  };
  return new Map(
    steps.map((step) => serversOf(step)[0]!).map((server) => [server, reasonFor(server)]),
  );
}

function widthOf(
  { step, farm }: PlannedStep,
  { kind, forks }: ServingCartridge,
  isMapped: boolean,
  { inputBytes = 0, cores }: ExecutionFacts,
): [number, WidthReason] {
  if (!isMapped) return [1, 'not mapped'];
  if (farm) return [farm.workers, 'farm'];
  if (mayBeKilled(step)) return [1, 'timeout'];
  if (forks) return [Math.min(cores, MAX_FORKING_PROCESSES), 'forks'];
  if (kind === 'commands') return [1, 'launches'];
  if (kind !== 'bundled') return [1, 'may keep state'];
  // A feed gets one process, so that its memory use does not grow.
  return inputBytes >= LARGE_INPUT_BYTES
    ? [Math.min(cores, 2), 'large input']
    : [1, 'no large input'];
}

function whyNotFused(
  { steps, needs }: ChainUnit,
  at: number,
  facts: ExecutionFacts,
): FusionReason | undefined {
  const [before, own] = [steps[at - 1]!, steps[at]!];
  const [theirs, ours] = [facts.serversOf(before.step), facts.serversOf(own.step)];
  const sameServers =
    ours.length === theirs.length && ours.every((each, host) => each === theirs[host]);
  if (!sameServers || (before.farm?.workers ?? 1) !== (own.farm?.workers ?? 1))
    return 'other process';
  if (!hasExtension(own.step, 'fusion', facts)) return 'no extension';
  if ([before, own].some(({ step }) => step.cap.metadata.fusion === 'never')) return 'declined';
  if (at % MAX_FUSED_STEPS === 0) return 'long chain';
  // A request has only one timeout.
  if (activityLimitMs(before.step.cap, false) !== activityLimitMs(own.step.cap, false))
    return 'other timeout';
  // A stop must reach only the feed, and only the first step's items are routed to workers.
  const isFeed = !before.step.cap.mainArg || needs.some((read) => read.reference);
  return at === 1 && (isFeed || dealsItems(before.farm)) ? 'stands alone' : undefined;
}

function whyNoBatches(
  { steps }: ChainUnit,
  { readers }: ScopePlan,
  facts: ExecutionFacts,
): BatchingReason | undefined {
  const [{ step: first, inputs }] = steps;
  const { step: last } = steps.at(-1)!;
  if (!steps.every(({ step }) => hasExtension(step, 'batches', facts))) return 'no extension';
  const isTimed = (first.policy.timeout ?? first.policy.rate) !== undefined;
  if (isTimed && !facts.serversOf(first).every(({ manifest }) => announcesStarts(manifest)))
    return 'starts unknown';
  if (!inputs.some(({ arg }) => arg === first.cap.mainArg)) return 'no input';
  if (steps.slice(0, -1).some(({ step }) => mayStreamWithoutEnd(step))) return 'streams on';
  const isLive = last.targets.some(({ node }) => readers.get(node)?.some(({ live }) => live));
  return isLive && (last.cap.outputs.length > 1 || !last.cap.mainOutput)
    ? 'several live outputs'
    : undefined;
}
