import { type Machine, nodesReadBy, type Step } from '../plan/machine.js';
import { indented } from './words.js';

interface Host {
  readonly name: string;
  readonly address: string;
}

/** The groups that a step is placed on. With none, it runs on the driver. */
type HostsOf = (step: Step) => readonly Host[];

/** A node's way from the hosts that make it to those that read it. */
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
  hostsOf: HostsOf,
  driver = DRIVER,
): { steps: Record<string, string[]>; crossings: Crossing[] } {
  const namesOf = (step?: Step): string[] =>
    step && hostsOf(step).length > 0 ? hostsOf(step).map(({ name }) => name) : [driver];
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

/** What `check --deploy` adds, as lines that are yet to be escaped. */
export function describePlacement(machine: Machine, hostsOf: HostsOf, driver?: string): string[] {
  const byHost = new Map<string, string[]>();
  for (const step of machine.steps) {
    const titles = hostsOf(step).map(({ name, address }) => `${name} (${address})`);
    for (const title of titles.length > 0 ? titles : [DRIVER]) {
      if (byHost.get(title)?.push(step.name) === undefined) byHost.set(title, [step.name]);
    }
  }
  const edges = placementOf(machine, hostsOf, driver).crossings.map(
    ({ node, reader, from, to }) =>
      `${node} -> ${reader ?? 'the results'}: from ${from.join(' or ')} to ${to.join(' or ')}`,
  );
  return indented([
    'placement',
    ...indented([...byHost].map(([title, steps]) => `${title}: ${steps.join(', ')}`)),
    'edges that cross hosts',
    ...indented(edges.length > 0 ? edges : ['none']),
  ]);
}
