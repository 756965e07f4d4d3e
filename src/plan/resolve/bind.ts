import { MediaUrn } from '../../caps/media-urn.js';
import type { WiringStatement } from '../../notation/syntax.js';
import { type Binding, nodesMadeBy, nodesReadBy } from '../machine.js';
import type { WiringDraft, CheckState } from './draft.js';
import { initialTypes } from './initial-types.js';
import {
  carriesType,
  comparable,
  targetType,
  narrowest,
  narrowInputs,
  type Nodes,
  typePassingUrn,
  retype,
  type TypedStep,
} from './propagate.js';
import { bindMembers, type NodeTypes } from './members.js';
import { dependencyOrder } from '../dependency-order.js';

export interface BoundWiring extends TypedStep {
  readonly wiring: WiringStatement;
}

export interface BoundMachine {
  /** In written order. */
  readonly wirings: readonly BoundWiring[];
  readonly nodes: Nodes;
}

/** Binds producers before their readers, so that each member's type is final when it is placed. */
export function bindWirings(drafts: readonly WiringDraft[], state: CheckState): BoundMachine {
  const { problems, inexact } = state;
  const { nodes, inputs, claims, mainMembers } = initialTypes(drafts, state);
  // A cycle through an included machine may vanish when it is inlined, so it is no error yet.
  const { order } = dependencyOrder(drafts, nodesMadeBy, ({ wiring }) =>
    wiring.sources.flatMap(({ member }) => (member.kind === 'node' ? member.node : [])),
  );
  const guesses = order.map((draft) => {
    const bindings = [...draft.named].map(([arg, members]) => ({ arg, members }));
    const arg = draft.cap.mainArg;
    const main = draft.unnamed.length === 1 ? draft.unnamed[0] : mainMembers.get(draft);
    if (arg && main && !draft.named.has(arg)) bindings.push({ arg, members: [main] });
    return withBindings(draft, bindings);
  });
  narrowInputs(guesses, inputs, nodes);

  /** The nodes whose type is exact: a declared output lacks every key that its type omits. */
  const complete = new Set<string>();
  const types: NodeTypes = {
    typeOf: ({ node }) => nodes.get(node)!.type,
    fits(member, { accepts }) {
      const type = types.typeOf(member);
      if (inexact.has(member.node) && comparable(type, accepts)) return true;
      return complete.has(member.node) ? type.satisfies(accepts) : type.conformsTo(accepts);
    },
  };
  const bound = new Map<WiringDraft, BoundWiring>();
  for (const draft of order) {
    const before = problems.count;
    const step = withBindings(draft, bindMembers(draft, types, state));
    const hasInexactInput =
      problems.count > before || nodesReadBy(step).some((node) => inexact.has(node));
    bound.set(draft, step);
    for (const target of step.targets) {
      const { node, output } = target;
      const passes = output === step.cap.mainOutput && typePassingUrn(step.cap);
      if (!passes) complete.add(node);
      const type = problems.attempt(() => {
        const own = targetType(step, target, nodes);
        // An unknown type stays unknown, so that it may feed readers with unrelated needs.
        return own.isTop ? own : narrowest(node, own, claims.get(node) ?? []);
      });
      retype(nodes, node, type ?? MediaUrn.TOP);
      if (!type || (hasInexactInput && (passes || carriesType(step.cap, output))))
        inexact.add(node);
    }
  }
  return { wirings: drafts.map((draft) => bound.get(draft)!), nodes };
}

function withBindings(
  { cap, targets, wiring }: WiringDraft,
  bindings: readonly Binding[],
): BoundWiring {
  return { cap, bindings, targets, wiring, at: wiring.step.at };
}
