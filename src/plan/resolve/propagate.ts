import type { CapUrn } from '../../caps/cap-urn.js';
import type { CapOutput } from '../../caps/cap.js';
import { UrnError } from '../../caps/errors.js';
import { MediaUrn } from '../../caps/media-urn.js';
import type { Span } from '../../events/failure.js';
import { code, refuse } from '../../notation/refuse.js';
import type { Binding, MachineNode, Target } from '../machine.js';
import type { Callee } from './look-up.js';

/** The parts of a step that type propagation needs. */
export interface TypedStep {
  readonly cap: Callee;
  readonly bindings: readonly Binding[];
  readonly targets: readonly Target[];
  readonly at: Span;
}

export type Nodes = Map<string, MachineNode>;

/** A type that a node must have, and the place that asks for it. */
export interface TypeClaim {
  readonly type: MediaUrn;
  readonly at: Span;
}

export const comparable = (a: MediaUrn, b: MediaUrn): boolean => a.conformsTo(b) || b.conformsTo(a);

export function retype(nodes: Nodes, name: string, type: MediaUrn): void {
  const node = nodes.get(name)!;
  if (node.type !== type) nodes.set(name, { name, type, at: node.at });
}

export function append<K, V>(lists: Map<K, V[]>, key: K, value: V): void {
  const list = lists.get(key);
  if (list) list.push(value);
  else lists.set(key, [value]);
}

/** The type that conforms to all the others, if there is one. */
const narrowestOf = (types: readonly MediaUrn[]): MediaUrn =>
  types.reduce((best, type) =>
    best.conformsTo(type) ? best : type.conformsTo(best) ? type : best,
  );

/** The narrowest of a node's type and the claims on it, in whatever order they come. */
export function narrowest(node: string, own: MediaUrn, claims: readonly TypeClaim[]): MediaUrn {
  const type = narrowestOf([own, ...claims.map((claim) => claim.type)]);
  const conflict = claims.find((claim) => !type.conformsTo(claim.type));
  if (conflict === undefined) return type;
  const message = `${code(node)} cannot be both ${code(type)} and ${code(conflict.type)}`;
  const hint = 'a node has one type: convert it with another step, or use a second node';
  return refuse('NodeMediaConflict', conflict.at, message, hint);
}

/** The URN of a step whose main output takes its type from the input. */
export const typePassingUrn = ({ urn }: Callee): CapUrn | undefined =>
  urn?.effect === 'none' || urn?.effect === 'patch' ? urn : undefined;

/** Whether a further output has the type of the main input, or of the argument with its name. */
export const carriesType = (cap: Callee, output: CapOutput): boolean =>
  output.carriesInput || (cap.urn !== undefined && cap.metadata.carries_argument === output.name);

/** A target's type, given the present types of the step's members. */
export function targetType(step: TypedStep, { output }: Target, nodes: Nodes): MediaUrn {
  const { urn, mainArg, mainOutput } = step.cap;
  const passes = output === mainOutput && typePassingUrn(step.cap);
  if (urn === undefined || !(passes || carriesType(step.cap, output))) return output.urn;
  const from = passes || output.carriesInput ? mainArg?.name : output.name;
  const members = step.bindings.find(({ arg }) => arg.name === from)?.members ?? [];
  const types = members.map((each) => (each.kind === 'node' ? nodes.get(each.node)!.type : urn.in));
  const input = types.reduce((a, b) => (b.conformsTo(a) ? a : a.join(b)), types[0] ?? urn.in);
  if (!input.conformsTo(urn.in)) return passes ? output.urn : urn.in;
  try {
    return passes ? urn.gives(input) : input;
  } catch (error) {
    if (!(error instanceof UrnError)) throw error;
    return refuse('RuntimeMediaInference', step.at, error.message, 'give it another type of input');
  }
}

/** Narrows each input to what its readers need, also through steps that pass its type on. */
export function narrowInputs(
  ordered: readonly TypedStep[],
  inputs: Iterable<string>,
  nodes: Nodes,
): void {
  const needs = new Map<string, MediaUrn[]>();
  const agreed = (types: readonly MediaUrn[]): MediaUrn | undefined => {
    const type = narrowestOf(types);
    return types.every((each) => type.conformsTo(each)) ? type : undefined;
  };
  for (const { cap, bindings, targets } of ordered.toReversed()) {
    const urn = typePassingUrn(cap);
    const main = urn && targets.find(({ output }) => output === cap.mainOutput);
    let onward = main && agreed(needs.get(main.node) ?? [MediaUrn.TOP]);
    if (urn?.effect === 'patch') onward = onward?.unpatched(urn.in, urn.out);
    for (const { arg, members } of bindings) {
      const need = (arg === cap.mainArg ? onward?.meet(arg.accepts) : undefined) ?? arg.accepts;
      for (const member of members) if (member.kind === 'node') append(needs, member.node, need);
    }
  }
  for (const name of inputs) {
    const type = agreed([nodes.get(name)!.type, ...(needs.get(name) ?? [])]);
    if (type) retype(nodes, name, type);
  }
}
