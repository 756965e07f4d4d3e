import type {
  BatchingReason,
  FusionReason,
  PlaceReason,
  StepExecution,
  WidthReason,
} from '../plan/execution.js';
import { isMerge } from '../plan/builtins.js';
import { readsOf } from '../plan/layout/scope-tree.js';
import type { Step } from '../plan/machine.js';
import type { Farm, PlannedStep, ScopePlan, StepInput } from '../plan/plan.js';
import { counted } from './format.js';

const PLACES: Readonly<Record<PlaceReason, string>> = {
  'small run': 'runs inside capdag, since the input is small',
  'not a small run': 'runs in a process, since the input may be large or other steps need one',
  'may run away': 'runs in a process, where it can be stopped',
  'not bundled': 'runs in a process of its cartridge',
  deployed: 'runs where the deploy file says',
};

const WIDTHS: Readonly<Record<WidthReason, string | undefined>> = {
  'not mapped': undefined,
  'fused map': undefined,
  farm: undefined,
  timeout: 'which serves no other step, since a timeout may end it',
  forks: 'since each starts programs one at a time',
  launches: 'which starts the programs side by side',
  'large input': 'since the input is large',
  'no large input': 'since the input is not known to be large',
  'may keep state': 'since it may keep state; --workers gives it more',
};

const FUSIONS: Readonly<Record<FusionReason, string>> = {
  'other process': 'another process serves that',
  'no extension': 'its cartridge has no fusion',
  'other timeout': 'their time limits differ',
  declined: 'one of them has `batch`, or is in Python',
  'long chain': 'one request has at most 100 steps',
  'stands alone': 'that one is a feed, or has its items dealt',
};

const BATCHINGS: Readonly<Record<BatchingReason, string>> = {
  'no extension': 'a cartridge of its chain takes no batches',
  'starts unknown': 'its cartridge does not say when a call starts',
  'no input': 'its chain has no input',
  'streams on': 'a step of its chain streams into the next',
  'several live outputs': 'several of its outputs are read as they come',
  'beside another': 'another step of its map takes no batches',
};

/** How a step will be served, and why. `before` is the step that feeds it in its chain. */
export function describeExecution(
  planned: PlannedStep,
  execution: StepExecution | undefined,
  before?: Step,
): string[] {
  const live = [
    ...liveReadsOf(planned, execution?.batches ? undefined : before).map(
      (node) => `reads ${node} live, as it comes`,
    ),
    ...describeWaits(planned),
  ];
  if (execution === undefined) return live;
  const { width, fused, batches, mapFusedWith, reasons } = execution;
  const [first, last] = [fused[0]!, fused.at(-1)!];
  const fusion =
    planned.step === first
      ? `fused with ${fused.length > 2 ? 'the steps up to ' : ''}${last.name}: one request in one process`
      : `fused with ${first.name}`;
  const why = WIDTHS[reasons.width];
  return [
    PLACES[reasons.place],
    reasons.place !== 'small run' &&
      why &&
      `${width > 1 ? `up to ${width} processes` : 'one process'}, ${why}`,
    fused.length > 1 && fusion,
    reasons.fusion && `apart from ${before!.name}: ${FUSIONS[reasons.fusion]}`,
    batches && 'takes its items in batches',
    mapFusedWith && `its map runs in the request of ${mapFusedWith}`,
    reasons.batching && `a request for each item: ${BATCHINGS[reasons.batching]}`,
    planned.farm && describeFarm(planned.farm),
    ...live,
  ].filter((line) => typeof line === 'string');
}

export function liveReadsOf({ step, inputs }: PlannedStep, before?: Step): string[] {
  const hop = before?.cap.mainOutput?.streaming && step.cap.mainArg?.streaming ? [before.name] : [];
  const reads = readsOf(inputs.filter((input) => isMerge(step.cap) || !takesInTurn(input)));
  return [...new Set([...hop, ...reads.flatMap(({ node, live }) => (live ? [node] : []))])];
}

/** A gather reads a member only when the one before it has ended, which a feed may never do. */
function takesInTurn({ members }: StepInput): boolean {
  return members.slice(0, -1).some((member) => typeof member === 'object' && member.live);
}

function describeWaits({ step, inputs }: PlannedStep): string[] {
  return inputs.flatMap((input) => {
    const reads = readsOf([input]);
    if (isMerge(step.cap)) {
      const whole = reads.flatMap(({ node, live }) => (live ? [] : [node]));
      const waits = whole.length > 0 && whole.length < reads.length;
      return waits ? [`begins once it has all of ${whole.join(' and ')}`] : [];
    }
    const order = reads.map(({ node }) => node).join(', then ');
    return takesInTurn(input)
      ? [`reads ${order}, each to its end; \`merge\` takes them together`]
      : [];
  });
}

function describeFarm({ workers, emit, key, collect }: Farm): string {
  const dealt = { on_demand: 'on demand', round_robin: 'in turn', key: `by the key ${key}` }[emit];
  const order = collect === 'ordered' ? 'in order' : 'as they come';
  return `a farm of ${counted(workers, 'worker')}: items dealt ${dealt}, results ${order}`;
}

/** Each step of a plan, with the one that feeds it in its chain. */
export function plannedSteps({ units }: ScopePlan): [PlannedStep, Step?][] {
  return units.flatMap((unit): [PlannedStep, Step?][] => {
    if (unit.kind === 'map') return plannedSteps(unit.body);
    if (unit.kind === 'chain')
      return unit.steps.map((each, at) => [each, unit.steps[at - 1]?.step]);
    return unit.kind === 'forward' ? [[unit]] : [];
  });
}
