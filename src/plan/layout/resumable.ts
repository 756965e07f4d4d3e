import { code, refuse } from '../../notation/refuse.js';
import { COLLECT } from '../builtins.js';
import {
  capTargets,
  isUnseen,
  type Machine,
  nodesMadeBy,
  nodesReadBy,
  type Step,
} from '../machine.js';
import type { NotResumable, PlanOptions, Read } from '../plan.js';
import { hasPolicy, isBuiltIn } from './chains.js';
import type { ScopeDraft, ScopeTree } from './scope-tree.js';
import { streamedReads } from './ended-early.js';

/**
 * The steps whose results are never cached, and why. A cached step needs whole values, so a step
 * that streams a feed is not cached: it would have to wait for the feed's end.
 */
export function notResumable(
  machine: Machine,
  tree: ScopeTree,
  liveInputs: ReadonlySet<string>,
  early: ReadonlySet<Step>,
  options: PlanOptions,
): Map<Step, NotResumable> {
  const feeds = new Set(liveInputs);
  const liveMaps = new Map<ScopeDraft, boolean>();
  const iteratesFeed = (map: ScopeDraft): boolean => {
    if (!liveMaps.has(map)) liveMaps.set(map, map.sources.flat().some(isFeed));
    return liveMaps.get(map) === true;
  };
  function isFeed({ node, as, depth }: Read): boolean {
    const maps = tree.home(node).pathFrom(tree.root).slice(depth);
    return as === 'value' && (maps.some(iteratesFeed) || feeds.has(node));
  }

  const reasons = new Map<Step, NotResumable>();
  for (const step of machine.steps) {
    const { cap, targets, policy } = step;
    const takesFeed = streamedReads(step, tree).some(isFeed);
    const alwaysRuns = whyAlwaysRuns(step, tree, options);
    if (alwaysRuns) reasons.set(step, alwaysRuns);
    else if (policy.resume === false) reasons.set(step, 'policy');
    else if (cap.metadata.resume === 'never' && !policy.resume) reasons.set(step, 'opts out');
    else if (takesFeed) reasons.set(step, 'takes a feed');
    else if (early.has(step)) reasons.set(step, 'ended early');
    if (hasPolicy(step) || !(takesFeed || cap.mainArg === undefined)) continue;
    for (const { node, output } of targets) {
      if ((output.streaming && !output.optional) || (isBuiltIn(step) && cap !== COLLECT))
        feeds.add(node);
    }
  }
  if (options.skipsQuickSteps) addQuickSteps(machine, reasons);
  return reasons;
}

/**
 * A quick step is stored only if a stored step follows it: `check --resume` runs no step, and needs
 * its results to tell what the later one would reuse.
 */
function addQuickSteps({ steps }: Machine, reasons: Map<Step, NotResumable>): void {
  const beforeStored = new Set<string>();
  for (const step of steps.toReversed()) {
    const isBefore = nodesMadeBy(step).some((node) => beforeStored.has(node));
    const isQuick = step.cap.metadata.quick === 'true' && !step.policy.resume;
    if (isQuick && !isBefore && !reasons.has(step)) reasons.set(step, 'quick');
    if (isBefore || !reasons.has(step))
      for (const node of nodesReadBy(step)) beforeStored.add(node);
  }
}

const ALWAYS_RUNS = {
  'built in': 'it is built in, and does no work',
  source: 'it is a source, with no input to find a stored result by',
  sink: 'it is a sink, and gives no result to store',
  'key farm': 'it is a key farm, whose workers must see every item of their keys',
};

/** The reasons that no `resume=true` can override. */
function whyAlwaysRuns(
  step: Step,
  tree: ScopeTree,
  { farmOf }: PlanOptions,
): keyof typeof ALWAYS_RUNS | undefined {
  if (isBuiltIn(step)) return 'built in';
  if (step.cap.mainArg === undefined) return 'source';
  if (capTargets(step).length === 0) return 'sink';
  return tree.scopeOf(step).parent && farmOf?.(step)?.emit === 'key' ? 'key farm' : undefined;
}

export function refuseImpossibleResume(
  { steps }: Machine,
  tree: ScopeTree,
  options: PlanOptions,
): void {
  for (const step of steps) {
    const why = step.policy.resume && !isUnseen(step) && whyAlwaysRuns(step, tree, options);
    if (!why) continue;
    const message = `${code(step.alias)} cannot have \`resume=true\`: ${ALWAYS_RUNS[why]}`;
    refuse('InvalidPolicy', step.at, message, 'remove it; such a step always runs');
  }
}
