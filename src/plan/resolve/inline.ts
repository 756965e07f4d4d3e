import { isErrorTarget, type Member, type Policy, type Step } from '../machine.js';
import type { BoundMachine, BoundWiring } from './bind.js';
import type { Nodes } from './propagate.js';
import type { Include } from './look-up.js';

export type InlinedStep = Omit<Step, 'index' | 'name' | 'strand'>;

export interface InlinedMachine {
  /** In written order. */
  readonly steps: readonly InlinedStep[];
  readonly nodes: Nodes;
  /** The nodes that belong to included machines. None of them is an output. */
  readonly hidden: ReadonlySet<string>;
}

/** Replaces each use of an included machine by a copy of its steps. */
export function inline({ wirings, nodes }: BoundMachine): InlinedMachine {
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
    return machine.steps.map((step) => ({
      ...step,
      bindings: step.bindings.map(({ arg, members }) => ({ arg, members: members.map(rename) })),
      targets: step.targets.map(({ output, node }) => ({ output, node: names.get(node)! })),
    }));
  }

  const steps = wirings.flatMap((use): InlinedStep[] => {
    const { cap, bindings, targets, at, wiring } = use;
    const alias = wiring.step.text;
    const wiringAt = wiring.at;
    const policy: Policy = targets.some(isErrorTarget)
      ? { ...wiring.policy, onError: 'absent' }
      : wiring.policy;
    if (!('machine' in cap)) return [{ alias, cap, bindings, targets, policy, at, wiringAt }];
    const count = (uses.get(alias) ?? 0) + 1;
    uses.set(alias, count);
    return copy(cap, use, `${alias}#${count}/`);
  });
  return { steps, nodes, hidden };
}
