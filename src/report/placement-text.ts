import { type Machine, nodesReadBy, type Step } from '../plan/machine.js';
import { indented } from './format.js';

interface PlacedGroup {
  readonly name: string;
  readonly address: string;
}

/** The groups that a step is placed on. With none, it runs on the driver. */
type GroupsOf = (step: Step) => readonly PlacedGroup[];

/** An edge whose producer and reader run in different groups. */
interface Crossing {
  readonly node: string;
  /** The step that reads it, or nothing for an output of the machine. */
  readonly reader: string | undefined;
  readonly from: readonly string[];
  readonly to: readonly string[];
}

const DRIVER = 'driver';

/** `driver` is the name of the group that drives, if one does. */
export function placementOf(
  machine: Machine,
  groupsOf: GroupsOf,
  driver = DRIVER,
): { steps: Record<string, string[]>; crossings: Crossing[] } {
  const namesOf = (step?: Step): string[] =>
    step && groupsOf(step).length > 0 ? groupsOf(step).map(({ name }) => name) : [driver];
  const producers = new Map(
    machine.steps.flatMap((step) => step.targets.map(({ node }) => [node, step])),
  );
  const edge = (node: string, reader?: Step): Crossing => {
    return { node, reader: reader?.name, from: namesOf(producers.get(node)), to: namesOf(reader) };
  };
  const edges = [
    ...machine.steps.flatMap((step) =>
      [...new Set(nodesReadBy(step))].map((node) => edge(node, step)),
    ),
    ...machine.outputs.map((node) => edge(node)),
  ];
  return {
    steps: Object.fromEntries(machine.steps.map((step) => [step.name, namesOf(step)])),
    crossings: edges.filter(({ from, to }) => new Set([...from, ...to]).size > 1),
  };
}

/** What `check --deploy` adds, as unescaped lines. */
export function describePlacement(machine: Machine, groupsOf: GroupsOf, driver?: string): string[] {
  const byGroup = new Map<string, string[]>();
  for (const step of machine.steps) {
    const titles = groupsOf(step).map(({ name, address }) => `${name} (${address})`);
    for (const title of titles.length > 0 ? titles : [DRIVER]) {
      if (byGroup.get(title)?.push(step.name) === undefined) byGroup.set(title, [step.name]);
    }
  }
  const edges = placementOf(machine, groupsOf, driver).crossings.map(
    ({ node, reader, from, to }) =>
      `${node} -> ${reader ?? 'the results'}: from ${from.join(' or ')} to ${to.join(' or ')}`,
  );
  return indented([
    'placement',
    ...indented([...byGroup].map(([title, steps]) => `${title}: ${steps.join(', ')}`)),
    'edges that cross hosts',
    ...indented(edges.length > 0 ? edges : ['none']),
  ]);
}
