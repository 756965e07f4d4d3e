import type { CapArg } from '../../caps/cap.js';
import type { MediaUrn } from '../../caps/media-urn.js';
import type { Failure } from '../../events/failure.js';
import { code, listed, refusal, refuse } from '../../notation/refuse.js';
import type { NodeMember } from '../../notation/syntax.js';
import type { Binding, Member } from '../machine.js';
import { assign, checkTrials, type Assignment } from './assign.js';
import type { WiringDraft, CheckState } from './draft.js';
import { append } from './propagate.js';

export interface NodeTypes {
  typeOf(member: NodeMember): MediaUrn;
  fits(member: NodeMember, arg: CapArg): boolean;
}

const CONVERT = 'convert it with another step first, or pass another node';

/** Checks the named members and places the unnamed. The bindings follow the order of `args`. */
export function bindMembers(
  draft: WiringDraft,
  types: NodeTypes,
  { problems, inexact }: CheckState,
): Binding[] {
  const { cap, named, unnamed, wiring } = draft;
  const isMachine = 'machine' in cap;
  const bound = new Map<CapArg, Member[]>();
  for (const [arg, members] of named) {
    for (const member of members) {
      if (member.kind === 'node' && !types.typeOf(member).isTop && !types.fits(member, arg)) {
        const kind = isMachine ? 'SourceDoesNotConformToMachineInput' : 'SourceDoesNotConformToArg';
        problems.add(typeMismatch(kind, member, types.typeOf(member), arg, wiring.step.text));
      }
      append(bound, arg, member);
    }
  }
  const mayTie = draft.isInexact || unnamed.some(({ node }) => inexact.has(node));
  const placed = problems.attempt(() => placeUnnamed(draft, types, mayTie));
  placed?.forEach((arg, index) => append(bound, arg, unnamed[index]!));
  const missing = cap.args.find((arg) => !bound.has(arg) && (isMachine || arg === cap.mainArg));
  const hasLostMembers = [...bound.values()].flat().length < wiring.sources.length;
  if (missing && !hasLostMembers) {
    const message = `nothing feeds the input ${code(missing.name)} of ${code(wiring.step.text)}`;
    const hint = `add \`${missing.name}=NODE\` to its sources, with a node of ${code(missing.accepts)}`;
    const kind = isMachine ? 'MachineInputBinding' : 'MainInputUnbound';
    problems.add(refusal(kind, wiring.step.at, message, hint));
  }
  return cap.args.filter((arg) => bound.has(arg)).map((arg) => ({ arg, members: bound.get(arg)! }));
}

export function typeMismatch(
  kind: string,
  { node, at }: NodeMember,
  type: MediaUrn,
  arg: CapArg,
  step: string,
): Failure {
  const wanted = `${code(arg.name)} of ${code(step)} takes ${code(arg.accepts)}`;
  return refusal(kind, at, `${code(node)} is ${code(type)}, but ${wanted}`, CONVERT);
}

/** `mayTie` accepts any of the best assignments, since unknown types might settle the tie. */
function placeUnnamed(draft: WiringDraft, types: NodeTypes, mayTie: boolean): readonly CapArg[] {
  const { cap, named, unnamed, wiring } = draft;
  if (unnamed.length === 0) return [];
  const free = cap.args.filter((arg) => !named.has(arg));
  checkTrials(unnamed.length * free.length, wiring.step.at);
  const main = free.find((arg) => arg === cap.mainArg);
  const optionsIf = (takesUnknown: (arg: CapArg) => boolean): CapArg[][] =>
    unnamed.map((member) =>
      free.filter(
        (arg) => types.fits(member, arg) || (types.typeOf(member).isTop && takesUnknown(arg)),
      ),
    );
  const attempt = (takesUnknown: (arg: CapArg) => boolean): Assignment | undefined =>
    assign(optionsIf(takesUnknown), main, wiring.step.at);
  // A value of unknown type fits anywhere, so it is first tried on the required arguments.
  const found =
    attempt(() => false) ??
    attempt((arg) => arg === main || (arg.required && arg.defaultText === undefined)) ??
    attempt(() => true);
  if (found?.tied && !mayTie) refuseTie(draft, found);
  if (found) return found.args;
  const options = optionsIf(() => true);
  // Nothing fits the main input: the caller reports that, if the members have other places.
  const elsewhere =
    main && !options.flat().includes(main) && assign(options, undefined, wiring.step.at);
  if (elsewhere) return elsewhere.args;
  const kind = 'machine' in cap ? 'UnmatchedMachineMember' : 'UnmatchedSourceInCapArgs';
  const step = wiring.step.text;
  const unfit = unnamed[options.findIndex((args) => args.length === 0)];
  const likeliest = main ?? free[0];
  if (unfit && likeliest) throw typeMismatch(kind, unfit, types.typeOf(unfit), likeliest, step);
  const nodes = listed(unnamed.map(({ node }) => node));
  const hint = `name each one's argument, from ${listed(cap.args.map(({ name }) => name)) || 'none'}`;
  return refuse(
    kind,
    unnamed.at(-1)!.at,
    `${code(step)} has too few arguments that take ${nodes}`,
    hint,
  );
}

function refuseTie({ cap, unnamed, wiring }: WiringDraft, { args }: Assignment): never {
  const kind = 'machine' in cap ? 'AmbiguousMachineMembers' : 'AmbiguousMachineNotation';
  const at = { ...unnamed[0]!.at, end: unnamed.at(-1)!.at.end };
  const example = unnamed.slice(0, 8).map(({ node }, index) => `${args[index]!.name}=${node}`);
  const message = `types do not settle which argument of ${code(wiring.step.text)} gets which source`;
  return refuse(kind, at, message, `name them, as in \`(${example.join(', ')})\``);
}
