import { COLLECT } from '../builtins.js';
import type { Machine, Step } from '../machine.js';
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
  { farmOf }: PlanOptions,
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
    const { cap, targets } = step;
    const takesFeed = streamedReads(step, tree).some(isFeed);
    if (isBuiltIn(step)) reasons.set(step, 'built in');
    else if (cap.mainArg === undefined) reasons.set(step, 'source');
    else if (targets.length === 0) reasons.set(step, 'sink');
    else if (cap.metadata.resume === 'never') reasons.set(step, 'opts out');
    else if (tree.scopeOf(step).parent && farmOf?.(step)?.emit === 'key')
      reasons.set(step, 'key farm');
    else if (takesFeed) reasons.set(step, 'takes a feed');
    else if (early.has(step)) reasons.set(step, 'ended early');
    if (hasPolicy(step) || !(takesFeed || cap.mainArg === undefined)) continue;
    for (const { node, output } of targets) {
      if ((output.streaming && !output.optional) || (isBuiltIn(step) && cap !== COLLECT))
        feeds.add(node);
    }
  }
  return reasons;
}
