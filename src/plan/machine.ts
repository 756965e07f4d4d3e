import { type Cap, type CapArg, type CapOutput, timesItself } from '../caps/cap.js';
import type { MediaUrn } from '../caps/media-urn.js';
import type { Span } from '../events/failure.js';
import type { Constant, NodeMember, Policy } from '../notation/syntax.js';
import { ERROR_OUTPUT } from './builtins.js';

export type { Policy };

export type Member = NodeMember | Constant;

/** Several members are a gather, in written order. */
export interface Binding {
  readonly arg: CapArg;
  readonly members: readonly Member[];
}

export interface Target {
  readonly output: CapOutput;
  readonly node: string;
}

export interface Step {
  /** Its position in `Machine.steps`. */
  readonly index: number;
  /** Its first target node, or its alias if it has no target. */
  readonly name: string;
  readonly alias: string;
  readonly cap: Cap;
  readonly bindings: readonly Binding[];
  readonly targets: readonly Target[];
  readonly policy: Policy;
  /** The steps that its `after=` names. They come before it in `Machine.steps`. */
  readonly after: readonly Step[];
  readonly strand: number;
  /** The alias, where it is written. */
  readonly at: Span;
  /** The span of its whole wiring. */
  readonly wiringAt: Span;
}

export interface MachineNode {
  readonly name: string;
  readonly type: MediaUrn;
  /** Where it is produced, or first read if it is an input. */
  readonly at: Span;
}

/** Notation with every name looked up, every member bound and every include inlined. */
export interface Machine {
  /** Producers come before their readers; otherwise in written order. */
  readonly steps: readonly Step[];
  readonly nodes: ReadonlyMap<string, MachineNode>;
  readonly inputs: readonly string[];
  readonly outputs: readonly string[];
  readonly strands: number;
}

/** The machine itself, or the body of a map. */
export interface PlacedScope {
  readonly parent: PlacedScope | undefined;
  /** The nodes that the map iterates together, by name, each as seen from `parent`. */
  readonly iterated: readonly string[];
}

/**
 * How a step reads a node. `item` is the current item of the map `from`. `value` is the node as
 * `from` sees it: itself if it lives there, else collected from the map inside `from` that has it.
 * `from` is the step's scope or encloses it.
 */
export interface NodeAccess {
  readonly as: 'value' | 'item';
  readonly from: PlacedScope;
}

export interface ScopeAssignment {
  readonly root: PlacedScope;
  /** By step index. A step's targets live in its scope. */
  readonly scopes: readonly PlacedScope[];
  /** For every node member of every step. */
  readonly access: ReadonlyMap<Member, NodeAccess>;
}

/** Whether the step has a placeholder for a cap that was not loaded, and so cannot run. */
export function isUnseen({ cap }: Pick<Step, 'cap'>): boolean {
  return 'isUnseen' in cap;
}

/** Whether some step cuts this node, or what is made from it, into items. */
export function isSplit({ steps }: Machine, node: string): boolean {
  const derived = new Set([node]);
  for (const step of steps.filter((each) => each.targets.length > 0)) {
    if (!nodesReadBy(step).some((read) => derived.has(read))) continue;
    if (step.targets.some(({ output }) => output.isSequence)) return true;
    for (const target of step.targets) derived.add(target.node);
  }
  return false;
}

function nodeMembers({ bindings }: Pick<Step, 'bindings'>): NodeMember[] {
  return bindings.flatMap(({ members }) => members.filter((member) => member.kind === 'node'));
}

export function nodesReadBy(step: Pick<Step, 'bindings'>): string[] {
  return nodeMembers(step).map(({ node }) => node);
}

export function nodesMadeBy({ targets }: Pick<Step, 'targets'>): string[] {
  return targets.map(({ node }) => node);
}

export function isErrorTarget({ output }: Target): boolean {
  return output === ERROR_OUTPUT;
}

/** The targets that the step's cap gives: all but the engine's `error`. */
export function capTargets({ targets }: Pick<Step, 'targets'>): readonly Target[] {
  return targets.some(isErrorTarget) ? targets.filter((each) => !isErrorTarget(each)) : targets;
}

/** A call that overruns `timeout=` may need its process killed, so the step shares none. */
export function mayBeKilled({ policy, cap }: Step): boolean {
  return policy.timeout !== undefined && !timesItself(cap);
}
