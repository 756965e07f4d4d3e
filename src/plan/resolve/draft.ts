import type { CapArg, CapOutput } from '../../caps/cap.js';
import { didYouMean } from '../../events/suggest.js';
import { code, listed, refuse } from '../../notation/refuse.js';
import type { Name, NodeMember, Wiring } from '../../notation/syntax.js';
import type { LoadedMachine } from '../load.js';
import type { Machine, Member, Target } from '../machine.js';
import { asInclude, lookUpCap, type Callee, type Definitions } from './look-up.js';

/** A wiring whose names are looked up. Its unnamed members wait for types. */
export interface Draft {
  readonly wiring: Wiring;
  readonly cap: Callee;
  readonly named: ReadonlyMap<CapArg, readonly Member[]>;
  readonly unnamed: readonly NodeMember[];
  /** In the order of `wiring.targets`. */
  readonly targets: readonly Target[];
}

export function draftWirings(
  { wirings, headers }: LoadedMachine,
  included: ReadonlyMap<string, Machine>,
  definitions: Definitions,
): Draft[] {
  const callees = new Map<string, Callee>();
  for (const { step } of wirings) {
    if (callees.has(step.text)) continue;
    const machine = included.get(step.text);
    callees.set(step.text, machine ? asInclude(machine) : lookUpCap(step, headers, definitions));
  }
  checkNodeNames(wirings, (name) => headers.has(name) || callees.has(name));
  return wirings.map((wiring) => {
    const cap = callees.get(wiring.step.text)!;
    if ('machine' in cap && (wiring.policy.retry > 0 || wiring.policy.onError !== 'fail')) {
      const message = 'an included machine cannot have a policy';
      refuse('PolicyOnMachine', wiring.step.at, message, 'put the policy on the steps inside it');
    }
    const unnamed = wiring.sources.flatMap(({ name, member }) => (name ? [] : [member]));
    const named = bindNamed(wiring, cap);
    return { wiring, cap, named, unnamed, targets: takeOutputs(wiring, cap) };
  });
}

function checkNodeNames(wirings: readonly Wiring[], isStep: (name: string) => boolean): void {
  const check = ({ text, at }: Name): void => {
    if (!isStep(text)) return;
    const hint = `give the node another name, such as ${code(`my_${text}`)}`;
    refuse('NodeAliasCollision', at, `${code(text)} names both a node and a step`, hint);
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
        refuse('NodeProducedTwice', node.at, `${code(node.text)} is produced twice`, hint);
      }
      produced.add(node.text);
    }
  }
}

function bindNamed({ sources, step }: Wiring, cap: Callee): Map<CapArg, Member[]> {
  const isMachine = 'machine' in cap;
  const find = isMachine
    ? finder(cap.args, step, 'input', 'UnknownMachineInput')
    : finder(cap.args, step, 'argument', 'UnknownArgName');
  const named = new Map<CapArg, Member[]>();
  for (const { name, member } of sources) {
    if (name === undefined) continue;
    const arg = find(name);
    const members = named.get(arg) ?? [];
    if (members.length > 0 && !arg.isSequence) {
      const message = `${code(name.text)} takes one value, but is given two`;
      const kind = isMachine ? 'MachineInputBinding' : 'ArgBoundTwice';
      refuse(kind, name.at, message, 'remove one of them');
    }
    members.push(member);
    named.set(arg, members);
  }
  return named;
}

function takeOutputs(wiring: Wiring, cap: Callee): Target[] {
  const isMachine = 'machine' in cap;
  const kind = isMachine ? 'UnknownMachineOutput' : 'UnknownOutputName';
  const find = finder(cap.outputs, wiring.step, 'output', kind);
  const named = wiring.targets.map(({ name }) => name && find(name));
  const taken = new Set<CapOutput>();
  return wiring.targets.map(({ node }, index) => {
    const output = named[index] ?? unnamedOutput(wiring.step, cap, new Set(named), node);
    if (taken.has(output)) {
      const message = `the output ${code(output.name)} is taken twice`;
      const hint = 'take it once; any number of steps may read that node';
      refuse(isMachine ? 'MachineOutputTakenTwice' : 'OutputTakenTwice', node.at, message, hint);
    }
    taken.add(output);
    return { output, node: node.text };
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
