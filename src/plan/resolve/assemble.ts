import type { MediaUrn } from '../../caps/media-urn.js';
import { didYouMean } from '../../events/suggest.js';
import type { Problems } from '../../notation/problems.js';
import { code, listed, refuse } from '../../notation/refuse.js';
import { type Machine, nodesMadeBy, nodesReadBy, type Step } from '../machine.js';
import {
  append,
  comparable,
  targetType,
  narrowest,
  narrowInputs,
  type Nodes,
  retype,
} from './propagate.js';
import type { InlinedMachine, InlinedStep } from './inline.js';
import { typeMismatch } from './members.js';
import { dependencyOrder } from '../dependency-order.js';

/** Orders the inlined steps, and propagates types again: through includes, and from the inputs. */
export function assemble(
  inlined: InlinedMachine,
  problems: Problems,
  inputTypes: ReadonlyMap<string, MediaUrn> = new Map(),
): Machine {
  const { nodes, hidden } = inlined;
  const { makes, needs, awaited } = linksOf(inlined.steps);
  const { order, cycle } = dependencyOrder(inlined.steps, makes, needs);
  const [looped] = cycle?.flatMap((link) => awaited.get(link) ?? []) ?? [];
  if (looped) {
    const message = `step ${nameOf(looped)} waits for a step that is to start after it`;
    refuse('CyclicMachineStrand', looped.at, message, `remove \`after=${nameOf(looped)}\``);
  }
  if (cycle) {
    const [first = '', ...rest] = cycle;
    const message = `${code(first)} is made from itself${rest[0] ? `, by way of ${listed(rest)}` : ''}`;
    const hint = 'a machine has no loops: give the later value a new name';
    refuse('CyclicMachineStrand', nodes.get(first)!.at, message, hint);
  }
  const strands = findStrands(inlined.steps, (step) => [...needs(step), ...makes(step)]);
  const read = new Set(order.flatMap(nodesReadBy));
  const produced = new Set(order.flatMap(nodesMadeBy));
  const listing = (names: string[]): string[] =>
    names.sort((a, b) => strands.ofNode(a) - strands.ofNode(b) || (a < b ? -1 : 1));
  const inputs = listing([...read].filter((name) => !produced.has(name)));
  const outputs = listing([...produced].filter((name) => !read.has(name) && !hidden.has(name)));

  narrowInputs(order, inputs, nodes);
  applyInputTypes(inputTypes, inputs, inlined);
  for (const step of order) problems.attempt(() => propagateTypes(step, nodes, problems));

  const steps = new Map<InlinedStep, Step>();
  for (const step of order) {
    const after = [...new Set(step.after)].map((other) => steps.get(other)!);
    const [index, strand] = [steps.size, strands.ofStep(step)];
    // V8 is several times slower to add these keys after a spread.
    steps.set(step, Object.assign({}, step, { index, name: nameOf(step), strand, after }));
  }
  return { steps: [...steps.values()], nodes, inputs, outputs, strands: strands.count };
}

function nameOf({ targets, alias }: InlinedStep): string {
  return targets[0]?.node ?? alias;
}

/** What ties steps together: their nodes, and a name that no node can have for each step in an `after`. */
function linksOf(steps: readonly InlinedStep[]): {
  makes: (step: InlinedStep) => string[];
  needs: (step: InlinedStep) => string[];
  awaited: ReadonlyMap<string, InlinedStep>;
} {
  const names = new Map(steps.flatMap(({ after }) => after).map((step, at) => [step, `{${at}}`]));
  return {
    makes: (step) => [...nodesMadeBy(step), ...(names.has(step) ? [names.get(step)!] : [])],
    needs: (step) => [...nodesReadBy(step), ...step.after.map((other) => names.get(other)!)],
    awaited: new Map([...names].map(([step, name]) => [name, step])),
  };
}

function applyInputTypes(
  given: ReadonlyMap<string, MediaUrn>,
  inputs: readonly string[],
  { nodes, steps }: InlinedMachine,
): void {
  const known = new Set(inputs);
  for (const [name, type] of given) {
    if (!known.has(name)) {
      const hint = didYouMean(name, inputs, `its inputs are: ${listed(inputs) || 'none'}`);
      const { at } = nodes.get(name) ?? steps[0]!;
      refuse('UnknownMachineInput', at, `the machine has no input ${code(name)}`, hint);
    }
    if (type.isTop) continue;
    const { type: own, at } = nodes.get(name)!;
    if (!type.satisfies(own)) {
      const message = `the input ${code(name)} takes ${code(own)}, but is given ${code(type)}`;
      refuse(
        'NodeMediaConflict',
        at,
        message,
        'give it another value, or state its type with `--from`',
      );
    }
    retype(nodes, name, type.conformsTo(own) ? type : (type.meet(own) ?? type));
  }
}

function propagateTypes(step: InlinedStep, nodes: Nodes, problems: Problems): void {
  for (const { arg, members } of step.bindings) {
    for (const member of members) {
      if (member.kind === 'constant') continue;
      // A node that was of unknown type when it was bound may be known by now.
      const { type } = nodes.get(member.node)!;
      if (type.satisfies(arg.accepts) || comparable(type, arg.accepts)) continue;
      problems.add(typeMismatch('SourceDoesNotConformToArg', member, type, arg, step.alias));
    }
  }
  for (const target of step.targets) {
    const { name, type, at } = nodes.get(target.node)!;
    retype(nodes, name, narrowest(name, type, [{ type: targetType(step, target, nodes), at }]));
  }
}

interface Strands {
  readonly count: number;
  ofStep(step: InlinedStep): number;
  ofNode(name: string): number;
}

/** Numbers the groups of steps that share nodes, in order of first appearance. */
function findStrands(
  steps: readonly InlinedStep[],
  nodesOf: (step: InlinedStep) => string[],
): Strands {
  const touching = new Map<string, InlinedStep[]>();
  for (const step of steps) for (const node of nodesOf(step)) append(touching, node, step);
  const ofStep = new Map<InlinedStep, number>();
  const ofNode = new Map<string, number>();
  let count = 0;
  for (const first of steps) {
    if (ofStep.has(first)) continue;
    const strand = new Set([first]);
    for (const step of strand) {
      ofStep.set(step, count);
      for (const node of nodesOf(step)) {
        if (ofNode.has(node)) continue;
        ofNode.set(node, count);
        for (const neighbour of touching.get(node)!) strand.add(neighbour);
      }
    }
    count++;
  }
  return { count, ofStep: (step) => ofStep.get(step)!, ofNode: (name) => ofNode.get(name)! };
}
