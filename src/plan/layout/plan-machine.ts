import { isJob, isPure, opensFiles, wantsSource } from '../../caps/cap.js';
import { MediaUrn } from '../../caps/media-urn.js';
import { usage } from '../../events/failure.js';
import { didYouMean } from '../../events/suggest.js';
import { isErrorTarget, type Machine, nodesReadBy, type Step } from '../machine.js';
import { placeSteps } from '../place.js';
import type {
  InputShape,
  MachinePlan,
  PlannedInput,
  PlanOptions,
  Read,
  ScopePlan,
  StepInput,
} from '../plan.js';
import { isBuiltIn } from './chains.js';
import { endedEarly, refuseAwaitingCutSteps } from './ended-early.js';
import { refuseUnorderedZips } from './first-come.js';
import { Lineage } from './lineage.js';
import type { LiveSlots } from './liveness.js';
import { resultOf } from './results.js';
import { notResumable, refuseImpossibleResume } from './resumable.js';
import { type ReadDraft, type ScopeDraft, ScopeTree } from './scope-tree.js';
import { SourcePlanner } from './sources.js';
import { UnitBuilder } from './units.js';
import { validatePlan } from './validate.js';

/** Decides scopes, chains and what is read live. It is a pure function of its arguments. */
export function planMachine(machine: Machine, options: PlanOptions = {}): MachinePlan {
  const shapes = shapesOf(machine, options);
  const having = (key: keyof InputShape): Set<string> =>
    new Set(machine.inputs.filter((name) => shapes.get(name)?.[key]));
  const sequences = having('sequence');
  const tree = new ScopeTree(machine, placeSteps(machine, sequences), sequences);
  const lineage = new Lineage(machine, tree, having('files'));
  // Readers first, since they decide whether a map must mark the rows that it drops.
  for (const map of tree.maps.toReversed()) readSources(map, tree, lineage, options);
  refuseUnorderedZips(machine, tree, options);
  refuseImpossibleResume(machine, tree, options);
  refuseAwaitingCutSteps(machine, tree);
  const sources = new SourcePlanner(machine, tree, shapes);
  const context = { machine, tree, lineage, sources, fileInputs: having('files') };
  const results = machine.outputs.map((name) => resultOf(name, context, options));
  const tracksSources =
    options.tracksSources ||
    machine.steps.some(
      ({ cap, targets }) => wantsSource(cap) || opensFiles(cap) || targets.some(isErrorTarget),
    );
  const liveSlots: LiveSlots = new Map(
    [...having('live')].map((name) => [name, { key: {}, pools: [], streaming: true }]),
  );
  const atRoot = results.filter(({ output }) => !output.perFile && !output.inParts);
  const feeds = new Set([...having('live')].filter((name) => !shapes.get(name)?.finite));
  const early =
    options.resume || options.mapFailure === 'DropItem' ? endedEarly(machine, tree) : undefined;
  const neverCached =
    options.resume && early ? notResumable(machine, tree, feeds, early.steps, options) : undefined;
  const mayBeEndless = (read: Read): boolean => early?.exports.has(read) === true;
  const isResumable = (step: Step): boolean => neverCached !== undefined && !neverCached.has(step);
  const waiting = jobsBelowEffects(machine);
  const awaited = new Set(machine.steps.flatMap(({ after }) => after));
  const builder = new UnitBuilder(tree, new Set(machine.outputs), {
    ...options,
    isResumable,
    mayBeEndless,
    isAwaited: (step) => awaited.has(step),
    waitsForWhole: (step) => waiting.has(step),
  });
  const root = builder.planScope(tree.root, liveSlots, atRoot);
  const inputs = [...shapes].map(([name, shape]): PlannedInput => {
    const handedOver = shape.reference && hasOneLiveStep(name, root, options);
    if (handedOver) (root.readers.get(name)?.[0] as ReadDraft).reference = true;
    return { name, type: typeOf(name, machine), ...shape, handedOver };
  });
  const outputs = results.map(({ output }) => output);
  const plan = {
    machine,
    root,
    inputs,
    outputs,
    mapFailure: options.mapFailure ?? 'Fail',
    sources: tracksSources ? sources : undefined,
    notResumable: neverCached,
    zippedFiles: lineage.zippedFiles(),
  };
  validatePlan(plan);
  return plan;
}

function shapesOf(machine: Machine, options: PlanOptions): Map<string, Required<InputShape>> {
  const known = new Set(machine.inputs);
  for (const name of options.inputs?.keys() ?? []) {
    if (known.has(name)) continue;
    const hint = didYouMean(name, machine.inputs, `its inputs: ${machine.inputs.join(', ')}`);
    throw usage(`the machine has no input \`${name}\``, hint);
  }
  return new Map(
    machine.inputs.map((name) => {
      const given = options.inputs?.get(name) ?? {};
      const {
        reference = false,
        files = false,
        lines = false,
        linesOfFiles = false,
        finite = false,
      } = given;
      const [sequence, live] = [given.sequence || reference, given.live || reference];
      return [name, { sequence, live, finite, reference, files, lines, linesOfFiles }];
    }),
  );
}

/** The jobs below a step that is not pure. They wait for their whole input; other jobs do not. */
function jobsBelowEffects({ steps }: Machine): Set<Step> {
  const afterEffects = new Set<string>();
  const jobs = new Set<Step>();
  for (const step of steps) {
    const isBelow = nodesReadBy(step).some((node) => afterEffects.has(node));
    if (isBelow && isJob(step.cap)) jobs.add(step);
    if (isBelow || !(isPure(step.cap) || isBuiltIn(step)))
      for (const { node } of step.targets) afterEffects.add(node);
  }
  return jobs;
}

function typeOf(node: string, machine: Machine): MediaUrn {
  return machine.nodes.get(node)?.type ?? MediaUrn.TOP;
}

function readSources(
  map: ScopeDraft,
  tree: ScopeTree,
  lineage: Lineage,
  options: PlanOptions,
): void {
  const from = map.parent ?? map;
  const groups = lineage.groupsOf(map);
  const mayMispair = groups.length > 1 && options.mapFailure === 'DropItem';
  const keepsGaps = mayMispair || [...map.exports.values()].some(({ marksGaps }) => marksGaps);
  map.sources = groups.map(({ nodes }) =>
    nodes.map((node) => {
      // The output of `collect` has no gap markers, so its source is read instead.
      const original = lineage.original(node);
      if (!keepsGaps || tree.home(original).depth <= from.depth) return tree.read(node, from, map);
      return Object.assign(tree.read(original, from, map, true), { node });
    }),
  );
}

/** Whether one step alone reads the input, live. Only then can it be sent the reference itself. */
function hasOneLiveStep(input: string, root: ScopePlan, { opensReference }: PlanOptions): boolean {
  const [read, ...others] = root.readers.get(input) ?? [];
  if (!read?.live || others.length > 0) return false;
  const isAlone = ({ arg, members }: StepInput): boolean =>
    members.length === 1 && members[0] === read && opensReference?.(input, arg) !== false;
  return root.units.some((unit) => unit.kind === 'chain' && unit.steps[0].inputs.some(isAlone));
}
