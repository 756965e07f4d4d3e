import { MediaUrn } from '../../caps/media-urn.js';
import { code, refuse } from '../../notation/refuse.js';
import type { NodeMember } from '../../notation/syntax.js';
import type { WiringDraft, CheckState } from './draft.js';
import { append, comparable, narrowest, retype, type TypeClaim, type Nodes } from './propagate.js';

interface InitialTypes {
  readonly nodes: Nodes;
  readonly inputs: ReadonlySet<string>;
  /** What readers ask of each node. For a produced node it applies once its own type is known. */
  readonly claims: ReadonlyMap<string, readonly TypeClaim[]>;
  /** The unnamed member that seems meant for a step's main input. */
  readonly mainMembers: ReadonlyMap<WiringDraft, NodeMember>;
}

/** The types that follow from each wiring by itself, before they are propagated. */
export function initialTypes(drafts: readonly WiringDraft[], state: CheckState): InitialTypes {
  const { problems, inexact, orphans } = state;
  const { nodes, inputs } = declareNodes(drafts, orphans);
  const claims = new Map<string, TypeClaim[]>();
  const settleInputs = (): void => {
    for (const name of inputs) {
      const type = problems.attempt(() => narrowest(name, MediaUrn.TOP, claims.get(name) ?? []));
      retype(nodes, name, type ?? MediaUrn.TOP);
      if (type !== undefined) continue;
      inputs.delete(name);
      inexact.add(name);
    }
  };
  for (const [{ accepts: type }, members] of drafts.flatMap(({ named }) => [...named])) {
    for (const member of members) {
      if (member.kind === 'node' && inputs.has(member.node)) {
        append(claims, member.node, { type, at: member.at });
      }
    }
  }
  settleInputs();
  const isUntyped = (node: string): boolean =>
    inputs.has(node) && !claims.has(node) && !inexact.has(node);
  const untyped = new Set([...inputs].filter(isUntyped));
  const mainMembers = new Map<WiringDraft, NodeMember>();
  for (const draft of drafts) {
    const before = problems.count;
    const member = draft.cap.urn && problems.attempt(() => mainMember(draft, untyped, nodes));
    if (problems.count > before) for (const { node } of draft.unnamed) inexact.add(node);
    if (member === undefined) continue;
    mainMembers.set(draft, member);
    append(claims, member.node, { type: draft.cap.urn!.in, at: member.at });
  }
  settleInputs();
  for (const { cap, named, unnamed, wiring } of drafts) {
    const example = cap.args.find((arg) => !named.has(arg))?.name ?? 'INPUT';
    for (const member of unnamed.filter(({ node }) => isUntyped(node))) {
      problems.attempt(() =>
        refuseUntyped('UntypedMachineMember', member, wiring.step.text, example),
      );
      inexact.add(member.node);
    }
  }
  return { nodes, inputs, claims, mainMembers };
}

function declareNodes(
  drafts: readonly WiringDraft[],
  orphans: ReadonlySet<string>,
): { nodes: Nodes; inputs: Set<string> } {
  const nodes: Nodes = new Map();
  for (const { cap, targets } of drafts) {
    for (const { node: name, output, at } of targets) {
      const type = output.carriesInput && cap.urn ? cap.urn.in : output.urn;
      nodes.set(name, { name, type, at });
    }
  }
  const inputs = new Set<string>();
  for (const { member } of drafts.flatMap(({ wiring }) => wiring.sources)) {
    if (member.kind === 'constant' || nodes.has(member.node)) continue;
    nodes.set(member.node, { name: member.node, type: MediaUrn.TOP, at: member.at });
    if (!orphans.has(member.node)) inputs.add(member.node);
  }
  return { nodes, inputs };
}

function mainMember(
  draft: WiringDraft,
  untyped: Set<string>,
  nodes: Nodes,
): NodeMember | undefined {
  const { cap, named, unnamed, wiring } = draft;
  const main = cap.mainArg && !named.has(cap.mainArg) ? cap.mainArg : undefined;
  const fresh = unnamed.filter(({ node }) => untyped.has(node));
  const stray = main ? fresh.find(({ node }) => node !== fresh[0]!.node) : fresh[0];
  if (stray) {
    // All the members of a gather are named, or none is.
    const other = cap.args.find((arg) => arg !== main && !named.has(arg));
    const example = (main?.isSequence ? main : other)?.name ?? 'ARGUMENT';
    refuseUntyped('UntypedMachineInput', stray, wiring.step.text, example);
  }
  if (main === undefined || fresh.length > 0) return fresh[0];
  const candidates = unnamed.filter(({ node }) => comparable(nodes.get(node)!.type, main.accepts));
  return candidates.length === 1 ? candidates[0] : undefined;
}

function refuseUntyped(kind: string, { node, at }: NodeMember, step: string, arg: string): never {
  const message = `no step produces ${code(node)}, and nothing says what ${code(step)} takes it as`;
  const hint = `check its spelling; if it is an input, name what it feeds, as in \`${arg}=${node}\``;
  return refuse(kind, at, message, hint);
}
