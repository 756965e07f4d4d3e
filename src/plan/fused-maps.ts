import { isPure } from '../caps/cap.js';
import { hasPolicy } from './layout/chains.js';
import { stepsOf } from './layout/liveness.js';
import { readsOf } from './layout/scope-tree.js';
import { nodesMadeBy, nodesReadBy, type Step } from './machine.js';
import type {
  ChainUnit,
  Export,
  MachinePlan,
  MapUnit,
  PlannedStep,
  Read,
  ScopePlan,
  Unit,
} from './plan.js';

/*
 * A map of quick steps costs more to pass through the host than to compute. If it has nothing for the
 * host to decide, it can instead be the end of the request that makes its items.
 */

/** The chain that gives the map its items, with the map's steps added, if the plan allows that. */
export function withMapFused(
  map: MapUnit,
  plan: MachinePlan,
): { readonly producer: ChainUnit; readonly fused: ChainUnit } | undefined {
  const [source, ...others] = map.sources.flat();
  if (plan.mapFailure !== 'Fail' || plan.sources || others.length > 0 || !source?.live) return;
  const producer = plan.root.units
    .filter((unit) => unit.kind === 'chain')
    .find(({ steps }) => isOnlyRead(source, steps.at(-1)!.step, plan.root));
  const isText = plan.machine.nodes.get(source.node)!.type.has('enc');
  const body = producer && isText && givesOnlyMain(producer) && inOneLine(map);
  if (!body) return;
  const fused: ChainUnit = {
    ...producer,
    steps: [...producer.steps, ...body],
    map: { unit: map, from: producer.steps.length },
  };
  const steps = stepsOf(fused);
  const isOrdered = plan.machine.steps.some(
    (step) => step.after.length > 0 && [step, ...step.after].some((each) => steps.includes(each)),
  );
  const mayRenumber = map.exports[0]!.givesOne || !showsPlaces(map.exports[0]!, plan);
  return mayRenumber && !isOrdered && !mayBeCutShort(map, plan) ? { producer, fused } : undefined;
}

/**
 * The body as one chain, if it is pure steps with constant arguments in a line from the item to the
 * result. Only the last may give nothing, since the host would have to count the others as skipped.
 */
function inOneLine({ body, exports, results }: MapUnit): PlannedStep[] | undefined {
  const line: PlannedStep[] = [];
  for (const unit of body.units) {
    if (unit.kind !== 'chain' || unit.resumable || !givesOnlyMain(unit)) return;
    const [head, ...rest] = unit.steps;
    const [read, ...others] = readsOf(head.inputs);
    const main = head.inputs.find(({ arg }) => arg === head.step.cap.mainArg);
    if (others.length > 0 || main?.members.length !== 1 || main.members[0] !== read) return;
    const before = line.at(-1)?.step;
    const { optional = false, isSequence = false } = before?.cap.mainOutput ?? {};
    const follows = before ? isOnlyRead(read!, before, body) : read!.as === 'item';
    if (!follows || optional || isSequence !== main.arg.isSequence) return;
    line.push({ ...head, inputs: head.inputs.filter((input) => input !== main) }, ...rest);
  }
  const isPlain = line.every(({ step, farm }) => isPure(step.cap) && !hasPolicy(step) && !farm);
  const hasOneResult = results.length === 0 && exports.length === 1;
  return isPlain && hasOneResult && isOnlyRead(exports[0]!.read, line.at(-1)!.step, body)
    ? line
    : undefined;
}

function isOnlyRead(read: Read, { targets }: Step, { readers }: ScopePlan): boolean {
  const [only, ...others] = readers.get(targets[0]?.node ?? '') ?? [];
  return only === read && others.length === 0;
}

function givesOnlyMain({ steps }: ChainUnit): boolean {
  const { cap, targets } = steps.at(-1)!.step;
  return cap.outputs.length === 1 && targets.length === 1 && targets[0]!.output === cap.mainOutput;
}

/** Only the host starts with a few items, so that one which `take` does not need cannot fail the run. */
function mayBeCutShort({ exports }: MapUnit, { machine }: MachinePlan): boolean {
  const below = new Set([exports[0]!.read.node]);
  return machine.steps.some((step) => {
    if (!nodesReadBy(step).some((node) => below.has(node))) return false;
    for (const node of nodesMadeBy(step)) below.add(node);
    return step.cap.metadata.ends === 'early';
  });
}

/** Results that leave a cartridge are numbered anew, which hides the items that gave none or several. */
function showsPlaces({ slot }: Export, { root }: MachinePlan): boolean {
  const ignoresPlaces = (unit: Unit): boolean => {
    if (unit.kind !== 'result') return unit.kind === 'chain';
    const { naming, type } = unit.output;
    return naming === undefined && type.has('enc') && !type.has('ext');
  };
  const readers = root.units.filter(({ needs }) => needs.some((read) => read.slot === slot));
  return !readers.every(ignoresPlaces);
}
