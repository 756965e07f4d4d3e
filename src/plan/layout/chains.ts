import { isJob, isPure, opensFiles } from '../../caps/cap.js';
import { COLLECT, IDENTITY, isMerge } from '../builtins.js';
import type { Step } from '../machine.js';
import type { Boundary, Farm, PlanOptions, Read } from '../plan.js';
import { readsOf, type ScopeDraft, type ScopeTree } from './scope-tree.js';

export interface LayoutOptions extends PlanOptions {
  readonly isResumable: (step: Step) => boolean;
  /** Whether the step is a job whose input may still fail after part of it has come. */
  readonly waitsForWhole: (step: Step) => boolean;
  /** Whether another step starts after this one. */
  readonly isAwaited: (step: Step) => boolean;
  /** Whether a map collects this read only for steps that end early, such as `take`. */
  readonly mayBeEndless: (read: Read) => boolean;
}

export interface ChainDraft {
  readonly steps: [Step, ...Step[]];
  readonly boundary: Boundary;
}

export function isBuiltIn(step: Step): boolean {
  return step.cap === COLLECT || step.cap === IDENTITY || isMerge(step.cap);
}

/** A step with a policy is a chain by itself, and takes and gives whole values. */
export function hasPolicy({ policy: { retry, onError, rate, timeout } }: Step): boolean {
  return retry > 0 || onError !== 'fail' || rate !== undefined || timeout !== undefined;
}

/**
 * A step that may never finish cannot be batched, since in a batch each step finishes before the
 * next begins.
 */
export function mayStreamWithoutEnd({ cap }: Step): boolean {
  return cap.mainOutput?.streaming === true && !isPure(cap);
}

/** Whether each item goes to a particular worker, and not to whichever has room. */
export function dealsItems(farm: Farm | undefined): boolean {
  return farm !== undefined && farm.emit !== 'on_demand';
}

/** Splits a scope's steps into the longest chains that the rules allow. */
export function chainsOf(
  scope: ScopeDraft,
  tree: ScopeTree,
  outputs: ReadonlySet<string>,
  {
    poolsOf = () => [],
    isResumable,
    farmOf,
    takesBatches = () => false,
    waitsForWhole,
    isAwaited,
    observed,
  }: LayoutOptions,
): ChainDraft[] {
  const stepReading = new Map<Read, Step>();
  for (const step of scope.steps) {
    for (const read of readsOf(tree.inputsOf(step))) stepReading.set(read, step);
  }

  function successor(step: Step, heldPools: ReadonlySet<string>): Step | Boundary {
    const [target, ...others] = step.targets;
    if (target === undefined) return 'no output';
    if (observed) return 'observed';
    if (others.length > 0) return 'several readers';
    if (outputs.has(target.node)) return 'output of the machine';
    const [read, ...moreReads] = scope.readers.get(target.node) ?? [];
    if (read === undefined) return 'no output';
    if (moreReads.length > 0) return 'several readers';
    const reader = stepReading.get(read);
    if (reader === undefined) return 'read in another scope';
    if (isBuiltIn(reader)) return 'built-in reader';
    if (target.output !== step.cap.mainOutput) return 'not the main output';
    if (target.output.optional) return 'optional output';
    if (hasPolicy(step) || hasPolicy(reader)) return 'policy';
    if (opensFiles(step.cap) || opensFiles(reader.cap)) return 'opens files';
    if (isJob(step.cap)) return 'must succeed first';
    if (reader.after.length > 0 || isAwaited(step)) return 'after';
    if (isResumable(step) || isResumable(reader)) return 'stored';
    if (scope.parent && farmOf?.(step)?.emit === 'key') return 'key farm';
    if (scope.parent && dealsItems(farmOf?.(reader))) return 'reader is dealt items';
    const inputs = tree.inputsOf(reader);
    const input = inputs.find(({ members }) => members.includes(read));
    if (input === undefined || input.members.length > 1) return 'gathered';
    if (input.arg.isSequence !== target.output.isSequence) return 'gathered';
    // An optional main input may be absent, which must be known before the request starts.
    const isMain = input.arg === reader.cap.mainArg && input.arg.required;
    if (!isMain || readsOf(inputs).length > 1) return 'reader has other inputs';
    if (target.output.streaming && !input.arg.streaming) return 'reader needs the whole';
    if (isJob(reader.cap) && (!target.output.streaming || waitsForWhole(reader)))
      return 'must succeed first';
    if (scope.parent && mayStreamWithoutEnd(step) && takesBatches(step) && takesBatches(reader))
      return 'batched apart';
    return poolsOf(reader).some((pool) => heldPools.has(pool)) ? 'shared pool' : reader;
  }

  const chained = new Set<Step>();
  const chains: ChainDraft[] = [];
  for (const head of scope.steps) {
    if (chained.has(head) || isBuiltIn(head)) continue;
    const steps: ChainDraft['steps'] = [head];
    const pools = new Set(poolsOf(head));
    let next = successor(head, pools);
    for (; typeof next !== 'string'; next = successor(next, pools)) {
      steps.push(next);
      chained.add(next);
      for (const pool of poolsOf(next)) pools.add(pool);
    }
    chains.push({ steps, boundary: next });
  }
  return chains;
}
