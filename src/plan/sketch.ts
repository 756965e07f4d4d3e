import type { Span } from '../events/failure.js';
import { type Position, positionOf } from '../events/position.js';
import type { WiringStatement } from '../notation/syntax.js';
import type { ArgumentJson, EdgeJson, NodeJson, PlanJson, StepJson } from './json.js';

const UNKNOWN = 'media:';

/**
 * A machine with errors in the form of a plan, for drawing: a step for each wiring, in written
 * order, with all its members. `known` is the plan of those parts that could be resolved.
 */
export function sketchOf(
  wirings: readonly WiringStatement[],
  known: PlanJson | undefined,
): PlanJson {
  const keyOf = ({ file, offset }: Position): string => `${offset} ${file}`;
  const byPlace = <T extends { readonly span: Position }>(all: readonly T[] = []) => {
    const found = new Map(all.map((each) => [keyOf(each.span), each]));
    return (at: Span): T | undefined => found.get(keyOf(positionOf(at)));
  };
  const [stepAt, edgeAt] = [byPlace(known?.steps), byPlace(known?.edges)];
  const typed = new Map(known?.nodes.map((node) => [node.name, node]));
  const nodes = new Map<string, NodeJson>();
  const addNode = (name: string, at: Span, step: number | null, output: string | null): void => {
    const { type = UNKNOWN, sequence = false } = typed.get(name) ?? {};
    if (!nodes.has(name))
      nodes.set(name, { name, type, sequence, step, output, span: positionOf(at) });
  };
  wirings.forEach(({ targets }, index) => {
    for (const { name, node } of targets)
      addNode(node.text, node.at, index, name?.text ?? typed.get(node.text)?.output ?? '');
  });

  const edges: EdgeJson[] = [];
  const steps = wirings.map((wiring, to): StepJson => {
    const step = stepAt(wiring.at);
    const args = new Map(step?.arguments.map((arg) => [arg.name, withoutConstants(arg)]));
    const main = step?.arguments.find((arg) => arg.main)?.name ?? '';
    for (const { name, member } of wiring.sources) {
      const argument = name?.text ?? edgeAt(member.at)?.argument ?? main;
      const arg = args.get(argument) ?? unknownArgument(argument);
      const span = positionOf(member.at);
      const constants = member.kind === 'constant' ? [{ json: member.canonical, span }] : [];
      args.set(argument, { ...arg, constants: [...arg.constants, ...constants] });
      if (member.kind === 'constant') continue;
      addNode(member.node, member.at, null, null);
      edges.push({ node: member.node, from: nodes.get(member.node)!.step, to, argument, span });
    }
    const { onError, ...policy } = wiring.policy;
    const name = wiring.targets[0]?.node.text ?? wiring.step.text;
    // An included machine is drawn where the step that makes its first target is.
    const { map = null } = step ?? known?.steps[typed.get(name)?.step ?? -1] ?? {};
    return {
      name,
      alias: wiring.step.text,
      cap: step?.cap ?? null,
      map,
      policy: step?.policy ?? { ...policy, on_error: onError },
      after: [],
      arguments: [...args.values()],
      span: positionOf(wiring.at),
      alias_span: positionOf(wiring.step.at),
    };
  });
  const read = new Set(edges.map(({ node }) => node));
  const all = [...nodes.values()];
  return {
    format: 1,
    inputs: all
      .filter(({ step }) => step === null)
      .map(({ name }) => ({ node: name, live: false })),
    outputs: all
      .filter(({ name }) => !read.has(name))
      .map(({ name, sequence }) => ({ node: name, sequence, per_file: false })),
    nodes: all,
    steps,
    edges,
    maps: known?.maps ?? [],
  };
}

const withoutConstants = (arg: ArgumentJson): ArgumentJson => ({ ...arg, constants: [] });

function unknownArgument(name: string): ArgumentJson {
  const flags = { main: name === '', sequence: false, required: false };
  return { name, type: UNKNOWN, ...flags, default: null, constants: [] };
}
