import { didYouMean } from '../../events/suggest.js';
import { code, refusal } from '../../notation/refuse.js';
import { isErrorTarget, type Member, type Policy, type Step } from '../machine.js';
import type { BoundMachine, BoundWiring } from './bind.js';
import type { CheckState } from './draft.js';
import { append, type Nodes } from './propagate.js';
import type { Include } from './look-up.js';

export interface InlinedStep extends Omit<Step, 'index' | 'name' | 'strand' | 'after'> {
  readonly after: InlinedStep[];
}

export interface InlinedMachine {
  /** In written order. */
  readonly steps: readonly InlinedStep[];
  readonly nodes: Nodes;
  /** The nodes that belong to included machines. None of them is an output. */
  readonly hidden: ReadonlySet<string>;
}

/** Replaces each use of an included machine by a copy of its steps. */
export function inline({ wirings, nodes }: BoundMachine, state: CheckState): InlinedMachine {
  const hidden = new Set<string>();
  const uses = new Map<string, number>();

  function copy({ machine }: Include, use: BoundWiring, prefix: string): InlinedStep[] {
    const fed = new Map(use.bindings.map(({ arg, members }) => [arg.name, members[0]!]));
    const names = new Map(use.targets.map(({ output, node }) => [output.name, node]));
    for (const node of machine.nodes.values()) {
      if (fed.has(node.name) || names.has(node.name)) continue;
      const name = prefix + node.name;
      names.set(node.name, name);
      nodes.set(name, { ...node, name });
      hidden.add(name);
    }
    // Always a new object, because placement tells members apart by identity.
    const rename = (member: Member): Member => {
      if (member.kind === 'constant') return { ...member };
      const outer = fed.get(member.node);
      return outer ? { ...outer } : { ...member, node: names.get(member.node)! };
    };
    const copies: InlinedStep[] = [];
    for (const step of machine.steps)
      copies.push({
        ...step,
        after: step.after.map(({ index }) => copies[index]!),
        bindings: step.bindings.map(({ arg, members }) => ({ arg, members: members.map(rename) })),
        targets: step.targets.map(({ output, node }) => ({ output, node: names.get(node)! })),
      });
    return copies;
  }

  const steps = wirings.map((use): InlinedStep[] => {
    const { cap, bindings, targets, at, wiring } = use;
    const alias = wiring.step.text;
    const wiringAt = wiring.at;
    const policy: Policy = targets.some(isErrorTarget)
      ? { ...wiring.policy, onError: 'absent' }
      : wiring.policy;
    if (!('machine' in cap))
      return [{ alias, cap, bindings, targets, policy, after: [], at, wiringAt }];
    const count = (uses.get(alias) ?? 0) + 1;
    uses.set(alias, count);
    return copy(cap, use, `${alias}#${count}/`);
  });
  linkAfter(wirings, steps, state);
  return { steps: steps.flat(), nodes, hidden };
}

/** `after=` names a wiring by a node that it makes, or else by its cap. `steps` has those of each wiring. */
function linkAfter(
  wirings: readonly BoundWiring[],
  steps: readonly InlinedStep[][],
  { problems, orphans }: CheckState,
): void {
  const [byNode, byCap] = [new Map<string, number[]>(), new Map<string, number[]>()];
  wirings.forEach(({ wiring }, index) => {
    for (const { node } of wiring.targets) append(byNode, node.text, index);
    append(byCap, wiring.step.text, index);
  });
  wirings.forEach(({ wiring }, own) => {
    for (const { key, value } of wiring.writtenPolicy?.entries ?? []) {
      if (key.text !== 'after' || orphans.has(value.text)) continue;
      const named = byNode.get(value.text) ?? byCap.get(value.text);
      const others = named?.flatMap((index) => (index === own ? [] : steps[index]!)) ?? [];
      for (const step of steps[own]!) for (const other of others) step.after.push(other);
      // A wiring with an error may have been meant to make that node.
      if (others.length > 0 || (!named && orphans.size > 0)) continue;
      const message = named
        ? 'a step cannot start after itself'
        : `there is no step ${code(value.text)}`;
      const otherwise = 'name another step by a node that it makes, or by its cap';
      const hint = named
        ? otherwise
        : didYouMean(value.text, [...byNode.keys(), ...byCap.keys()], otherwise);
      problems.add(refusal('InvalidPolicy', value.at, message, hint));
    }
  });
}
