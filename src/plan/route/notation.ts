import { COLLECT } from '../builtins.js';
import type { Conversion } from './conversions.js';
import type { RouteStep } from './explore.js';
import { formatOf } from './forms.js';
import type { Route } from './search.js';

interface RouteNode {
  readonly from: RouteNode | undefined;
  readonly by: Conversion | undefined;
  readonly next: RouteNode[];
  name: string;
}

const COLLECTING: Conversion = {
  ...{ name: 'collect', cap: COLLECT, isInstalled: true, output: COLLECT.mainOutput! },
  ...{ takes: [], set: [], unset: [] },
};

/** If the last step would join the pieces of each file into a text, has it join those of all files. */
export function collected(path: readonly RouteStep[]): readonly RouteStep[] {
  const [before, last] = [path.at(-2), path.at(-1)];
  if (!before?.gives.isSplit || !last || last.gives.isSplit || !last.gives.type.has('enc'))
    return path;
  return path.toSpliced(-1, 0, { by: COLLECTING, gives: before.gives });
}

/**
 * A route as a machine with the one input `input`, and an output for each of `outputs`.
 * `constants` are written into the steps that take the given arguments with the same indexes.
 */
export function notationOf(
  route: Route,
  outputs: readonly string[],
  constants: readonly ({ readonly option: string; readonly text: string } | undefined)[] = [],
): string {
  const input: RouteNode = { from: undefined, by: undefined, next: [], name: 'input' };
  const nodes: RouteNode[] = [];
  const add = (from: RouteNode, by: Conversion | undefined, name: string): RouteNode => {
    const node = { from, by, next: [], name };
    from.next.push(node);
    nodes.push(node);
    return node;
  };
  const ends = route.map((path) =>
    path.reduce(
      (from, { by, gives }) =>
        from.next.find((node) => node.by === by) ??
        add(from, by, by === COLLECTING ? 'all' : formatOf(gives).replace(/^lines$/, 'line')),
      input,
    ),
  );
  // Only a node that nothing reads is an output.
  const results = ends.map((end) =>
    end === input || end.next.length > 0 || ends.indexOf(end) !== ends.lastIndexOf(end)
      ? add(end, undefined, '')
      : end,
  );
  for (const [at, node] of results.entries()) node.name = outputs[at]!;
  const caps = nodes.map(({ by }) => by?.name ?? 'identity');
  const taken = new Set(['input', 'true', 'false', 'null', ...caps]);
  for (const node of new Set([...results, ...nodes])) {
    const word = node.name.replace(/\W/g, '_').replace(/^(?![a-z])/i, 'to_');
    node.name = word;
    for (let count = 2; taken.has(node.name); count++) node.name = `${word}_${count}`;
    taken.add(node.name);
  }
  return nodes
    .map(({ from, by, name }) => {
      const target = !by || by.output === by.cap.mainOutput ? name : `(${by.output.name}=${name})`;
      const args = (by?.takes ?? [])
        .flatMap((at) => constants[at] ?? [])
        .map(({ option, text }) => `${option}=${JSON.stringify(text)}`);
      const sources = args.length > 0 ? `(${[from!.name, ...args].join(', ')})` : from!.name;
      return `[${sources} -> ${by?.name ?? 'identity'} -> ${target}]`;
    })
    .join('');
}
