import { CapUrn } from '../../caps/cap-urn.js';
import type { Cap, CapArg, CapOutput } from '../../caps/cap.js';
import { MediaUrn } from '../../caps/media-urn.js';
import { Failure, type Span } from '../../events/failure.js';
import { didYouMean } from '../../events/suggest.js';
import type { Problems } from '../../notation/problems.js';
import { code, listed, refusal, refuse } from '../../notation/refuse.js';
import type { Name, NodeMember, WiringStatement, WrittenPolicy } from '../../notation/syntax.js';
import type { LoadedMachine } from '../load.js';
import { COLLECT, ERROR_OUTPUT, IDENTITY, isMerge } from '../builtins.js';
import { isErrorTarget, isUnseen, type Machine, type Member, type Target } from '../machine.js';
import { append } from './propagate.js';
import {
  asInclude,
  type Callee,
  type Definitions,
  lookUpCap,
  plainArg,
  plainOutput,
} from './look-up.js';

/** A wiring whose names are looked up. Its unnamed members wait for types. */
export interface WiringDraft {
  readonly wiring: WiringStatement;
  readonly cap: Callee;
  readonly named: ReadonlyMap<CapArg, readonly Member[]>;
  readonly unnamed: readonly NodeMember[];
  readonly targets: readonly (Target & { readonly at: Span })[];
  /** The types that it needs are not fully known: its cap is unseen, or a name is wrong. */
  readonly isInexact: boolean;
}

/** The errors of one machine so far, and the nodes that they affect, which cause no more errors. */
export interface CheckState {
  readonly problems: Problems;
  /** Nodes whose real type may be narrower than the one that they have here. */
  readonly inexact: Set<string>;
  /** Nodes that are not taken for inputs, because a wiring with an error may make them. */
  readonly orphans: Set<string>;
}

/** `included` lacks the machines that have errors. */
export function draftWirings(
  machine: LoadedMachine,
  included: ReadonlyMap<string, Machine | undefined>,
  definitions: Definitions,
  state: CheckState,
): WiringDraft[] {
  const { wirings, headers, brokenAliases } = machine;
  const { problems, inexact, orphans } = state;
  const callees = new Map<string, Callee>();
  const triedHeaders = new Set<string>();
  const inexactCallees = new Set<string>();
  for (const { step, targets } of wirings) {
    if (callees.has(step.text)) continue;
    const inner = included.get(step.text);
    if (brokenAliases.has(step.text) || (!inner && headers.get(step.text)?.kind === 'machine')) {
      // Treated as one step, the include could seem to close a cycle that inlining would not.
      for (const { node } of targets) orphans.add(node.text);
      continue;
    }
    // An unknown name is an error at each use, and an unknown URN only in its header.
    if (triedHeaders.has(step.text)) continue;
    if (headers.has(step.text)) triedHeaders.add(step.text);
    const callee = inner ? asInclude(inner) : findCap(step, machine, definitions, problems);
    if (callee) callees.set(step.text, callee);
    if (inner?.steps.some(isUnseen)) inexactCallees.add(step.text);
  }
  const isStep = (name: string): boolean => headers.has(name) || callees.has(name);
  const unseen = new Set(definitions.isPartial ? wirings.map(({ step }) => step.text) : []);
  checkNodeNames(wirings, (name) => isStep(name) || unseen.has(name), state);

  const drafts = wirings.map((wiring) => {
    const cap = callees.get(wiring.step.text);
    const draft = cap ? draftWiring(wiring, cap, state) : draftUnseen(wiring);
    const isOpaque = !cap || inexactCallees.has(wiring.step.text);
    if (isOpaque) for (const { node } of wiring.targets) inexact.add(node.text);
    if (!isOpaque && !draft.isInexact) return draft;
    for (const { member } of wiring.sources) if (member.kind === 'node') inexact.add(member.node);
    return { ...draft, isInexact: true };
  });
  const kept = ({ node }: Target): boolean => !orphans.has(node);
  const whole = drafts.map((draft) => ({ ...draft, targets: draft.targets.filter(kept) }));
  for (const name of machine.brokenNames) orphans.add(name);
  for (const name of orphans) inexact.add(name);
  return whole;
}

function findCap(
  step: Name,
  machine: LoadedMachine,
  definitions: Definitions,
  problems: Problems,
): Callee | undefined {
  try {
    return lookUpCap(step, machine, definitions);
  } catch (thrown) {
    // A failure from a registry or a group has no source position yet.
    problems.add(thrown instanceof Failure ? thrown.with({ at: thrown.at ?? step.at }) : thrown);
  }
}

function draftWiring(wiring: WiringStatement, cap: Callee, state: CheckState): WiringDraft {
  const { problems } = state;
  if ('machine' in cap && wiring.writtenPolicy?.entries.some(isNotDefault)) {
    const message = 'an included machine cannot have a policy other than `after`';
    const hint = 'put the policy on the steps inside it';
    problems.add(refusal('PolicyOnMachine', wiring.step.at, message, hint));
  }
  const unnamed = wiring.sources.flatMap(({ name, member }) => (name ? [] : [member]));
  const before = problems.count;
  const named = bindNamed(wiring, cap, problems);
  const isInexact = problems.count > before;
  const targets = takeOutputs(wiring, cap, state);
  const written = (name: string): WrittenPolicy['entries'][number] | undefined =>
    wiring.writtenPolicy?.entries.find(({ key }) => key.text === name);
  const [onError, rate] = [written('on_error'), written('rate')];
  if (rate && (cap === COLLECT || cap === IDENTITY || (cap.urn && isMerge(cap)))) {
    const message = `${code(wiring.step.text)} is built in, and has no calls for \`rate\` to space`;
    problems.add(
      refusal('InvalidPolicy', rate.at, message, 'put it on the step that does the work'),
    );
  }
  if (onError?.value.text === 'fail' && targets.some(isErrorTarget)) {
    const message = 'a step with an `error` output goes on after a failure';
    problems.add(refusal('InvalidPolicy', onError.at, message, 'remove `on_error=fail`'));
  }
  return { wiring, cap, named, unnamed, targets, isInexact };
}

function isNotDefault({ key, value }: WrittenPolicy['entries'][number]): boolean {
  if (key.text === 'after') return false;
  return key.text === 'retry' ? Number(value.text) > 0 : value.text !== 'fail';
}

function checkNodeNames(
  wirings: readonly WiringStatement[],
  isStep: (name: string) => boolean,
  { problems, orphans }: CheckState,
): void {
  const collided = new Set<string>();
  const check = ({ text, at }: Name): void => {
    if (!isStep(text) || collided.has(text)) return;
    collided.add(text);
    const hint = `give the node another name, such as ${code(`my_${text}`)}`;
    const message = `${code(text)} names both a node and a step`;
    problems.add(refusal('NodeAliasCollision', at, message, hint));
  };
  const produced = new Set<string>();
  for (const { sources, targets } of wirings) {
    for (const { member } of sources) {
      if (member.kind === 'node') check({ text: member.node, at: member.at });
    }
    for (const { node } of targets) {
      check(node);
      if (produced.has(node.text)) {
        const hint = 'give each result its own name; `(a, b) -> collect -> both` joins two';
        const message = `${code(node.text)} is produced twice`;
        problems.add(refusal('NodeProducedTwice', node.at, message, hint));
        orphans.add(node.text);
      }
      produced.add(node.text);
    }
  }
}

function bindNamed(
  { sources, step }: WiringStatement,
  cap: Callee,
  problems: Problems,
): Map<CapArg, Member[]> {
  const isMachine = 'machine' in cap;
  const find = isMachine
    ? finder(cap.args, step, 'input', 'UnknownMachineInput')
    : finder(cap.args, step, 'argument', 'UnknownArgName');
  const named = new Map<CapArg, Member[]>();
  for (const { name, member } of sources) {
    const arg = name && problems.attempt(() => find(name));
    if (arg === undefined) continue;
    if (!named.has(arg) || arg.isSequence) append(named, arg, member);
    else {
      const message = `${code(arg.name)} takes one value, but is given two`;
      const kind = isMachine ? 'MachineInputBinding' : 'ArgBoundTwice';
      problems.add(refusal(kind, name!.at, message, 'remove one of them'));
    }
  }
  return named;
}

function takeOutputs(
  wiring: WiringStatement,
  cap: Callee,
  { problems, orphans }: CheckState,
): WiringDraft['targets'] {
  const isMachine = 'machine' in cap;
  const kind = isMachine ? 'UnknownMachineOutput' : 'UnknownOutputName';
  const addsError = !isMachine && !cap.outputs.some(({ name }) => name === ERROR_OUTPUT.name);
  const outputs = addsError ? [...cap.outputs, ERROR_OUTPUT] : cap.outputs;
  const find = finder(outputs, wiring.step, 'output', kind);
  const named = wiring.targets.map(({ name }) => name && problems.attempt(() => find(name)));
  // An unnamed target takes the output that is left over, which a wrong name makes unknown.
  const isUnclear = isMachine && wiring.targets.some(({ name }, index) => name && !named[index]);
  const taken = new Set<CapOutput>();
  return wiring.targets.flatMap(({ name, node }, index) => {
    const output =
      name || isUnclear
        ? named[index]
        : problems.attempt(() => unnamedOutput(wiring.step, cap, new Set(named), node));
    if (output && !taken.has(output)) {
      taken.add(output);
      return [{ output, node: node.text, at: node.at }];
    }
    if (output) {
      const message = `the output ${code(output.name)} is taken twice`;
      const hint = 'take it once; any number of steps may read that node';
      const twice = isMachine ? 'MachineOutputTakenTwice' : 'OutputTakenTwice';
      problems.add(refusal(twice, node.at, message, hint));
    }
    orphans.add(node.text);
    return [];
  });
}

function unnamedOutput(step: Name, cap: Callee, named: Set<unknown>, node: Name): CapOutput {
  if (cap.mainOutput) return cap.mainOutput;
  if (!('machine' in cap)) {
    refuse('NoMainOutput', node.at, `${code(step.text)} gives nothing`, 'end with `-> ()`');
  }
  const left = cap.outputs.filter((output) => !named.has(output));
  if (left.length === 1) return left[0]!;
  const message = `${code(step.text)} has ${left.length} outputs left for ${code(node.text)}`;
  const hint = left[0] ? `say which, as in \`(${left[0].name}=${node.text})\`` : 'remove it';
  return refuse('UnnamedMachineTarget', node.at, message, hint);
}

/** Looks up a step's arguments or outputs by name. */
function finder<T extends { readonly name: string }>(
  all: readonly T[],
  step: Name,
  what: string,
  kind: string,
): (name: Name) => T {
  const byName = new Map(all.map((each) => [each.name, each]));
  return ({ text, at }) => {
    const found = byName.get(text);
    if (found) return found;
    const names = [...byName.keys()];
    const otherwise = names.length > 0 ? `it has ${listed(names)}` : 'it has none, so remove this';
    const message = `${code(step.text)} has no ${what} ${code(text)}`;
    return refuse(kind, at, message, didYouMean(text, names, otherwise));
  };
}

/**
 * A wiring whose cap has no definition here. It gets a placeholder that takes and gives just what
 * is written, each as one value of unknown type, so that the other wirings can still be checked.
 */
function draftUnseen(wiring: WiringStatement): WiringDraft {
  const args = new Map<string | number, CapArg>();
  const named = new Map<CapArg, Member[]>();
  let unnamed = 0;
  for (const { name, member } of wiring.sources) {
    const key = name?.text ?? unnamed++;
    if (!args.has(key)) args.set(key, plainArg(name?.text ?? '', MediaUrn.TOP));
    append(named, args.get(key)!, member);
  }
  const outputs = wiring.targets.map(({ name }) => plainOutput(name?.text ?? '', MediaUrn.TOP));
  const cap: Cap & { isUnseen: true } = {
    isUnseen: true,
    urn: CapUrn.parse('cap:unseen'),
    title: wiring.step.text,
    aliases: [wiring.step.text],
    description: undefined,
    args: [...args.values()],
    outputs,
    mainArg: args.get(0),
    mainOutput: outputs.find(({ name }) => name === ''),
    metadata: {},
    definition: undefined,
  };
  const targets = wiring.targets.map(({ node: { text, at } }, index) => ({
    output: outputs[index]!,
    node: text,
    at,
  }));
  return { wiring, cap, named, unnamed: [], targets, isInexact: true };
}
