import type { ArgumentJson, PlanJson, StepJson } from '../../../plan/json.js';
import {
  type Box,
  type Drawing,
  type ValueType,
  type Vertex,
  vertexId,
  type Wire,
} from './drawing.js';

/** It refers to nodes and steps by name, so steps of different plans can be drawn together. */
export interface DrawnStep extends Omit<Vertex, 'id' | 'kind'> {
  readonly step: StepJson;
  readonly after: readonly string[];
}

export function planDrawing(plan: PlanJson): Drawing {
  const results = new Set(plan.outputs.map(({ node }) => node));
  return connect(stepsOf(plan), plan, (node) => results.has(node));
}

/** An argument has a port if a node feeds it, or if it is the main input and nothing does. */
export function stepsOf(plan: PlanJson): DrawnStep[] {
  const reads = byStep(plan.edges, ({ to }) => to);
  const targets = byStep(plan.nodes, ({ step }) => step);
  return plan.steps.map((whole, index): DrawnStep => {
    // A cap that is not loaded may have several arguments with an empty name.
    const args = whole.arguments.filter(
      ({ name }, at, all) => all.findIndex((each) => each.name === name) === at,
    );
    const step = { ...whole, arguments: args };
    const inputs = step.arguments.flatMap((arg) => {
      const nodes = (reads[index] ?? []).flatMap((edge) =>
        edge.argument === arg.name ? edge.node : [],
      );
      const hasPort = nodes.length > 0 || (arg.main && arg.constants.length === 0);
      return hasPort ? { id: arg.name, label: arg.main ? '' : arg.name, value: arg, nodes } : [];
    });
    const isOpen = (arg: ArgumentJson): boolean =>
      arg.required && arg.default === null && !inputs.some(({ id }) => id === arg.name);
    const settings = step.arguments.flatMap((arg) =>
      arg.constants.length === 0 && isOpen(arg)
        ? `${arg.name}=?`
        : arg.constants.map(({ json }) => `${arg.name}=${json}`),
    );
    const { retry, on_error: onError, ...others } = step.policy;
    const policy = [
      ...(retry > 0 ? [`retry=${retry}`] : []),
      ...Object.entries(others).map(([key, value]) => `${key}=${value}`),
      ...(onError === 'fail' ? [] : [`on_error=${onError}`]),
    ];
    return {
      step,
      name: step.name,
      title: step.alias,
      badge: policy.join(', '),
      detail: settings.join(', ') || undefined,
      inputs,
      outputs: (targets[index] ?? []).map((value) => ({
        id: value.name,
        label: value.name,
        value,
        output: value.output,
      })),
      box: step.map,
      after: step.after.map((other) => plan.steps[other]!.name),
    };
  });
}

/** Joins steps by their nodes, and adds a vertex for each input and each result. */
export function connect(
  steps: readonly DrawnStep[],
  plan: Pick<PlanJson, 'nodes' | 'maps'>,
  mayBeResult: (node: string) => boolean = () => true,
): Drawing {
  const vertices: Vertex[] = [];
  const indexes = new Map<string, number>();
  function add(vertex: Omit<Vertex, 'id'>): number {
    let earlier = 0;
    while (indexes.has(vertexId(vertex.kind, vertex.name, earlier))) earlier++;
    const id = vertexId(vertex.kind, vertex.name, earlier);
    indexes.set(id, vertices.length);
    return vertices.push({ ...vertex, id }) - 1;
  }
  const addEnd = (kind: Vertex['kind'], name: string, ports: Partial<Vertex>): number =>
    add({ kind, name, title: name, inputs: [], outputs: [], box: null, ...ports });
  const wires = new Map<string, Wire>();
  function wire(from: number, to: number, more: Pick<Wire, 'ports' | 'label'>): void {
    const id = [
      vertices[from]!.id,
      more.ports?.node,
      vertices[to]!.id,
      more.ports?.argument,
    ].join();
    wires.set(id, { id, from, to, ...more });
  }

  const producers = new Map<string, number>();
  for (const step of steps) {
    const index = add({ ...step, kind: 'step' });
    for (const { id } of step.outputs) if (!producers.has(id)) producers.set(id, index);
  }
  const types = new Map<string, ValueType>(plan.nodes.map((node) => [node.name, node]));
  const unread = new Set(producers.keys());
  steps.forEach(({ inputs, after }, to) => {
    for (const { id: argument, nodes } of inputs) {
      for (const node of nodes) {
        unread.delete(node);
        const outputs = [{ id: node, label: '', value: types.get(node) }];
        if (!producers.has(node)) producers.set(node, addEnd('input', node, { outputs }));
        wire(producers.get(node)!, to, { ports: { node, argument } });
      }
    }
    for (const name of after) {
      const from = indexes.get(vertexId('step', name));
      if (from !== undefined) wire(from, to, { label: 'after' });
    }
  });
  for (const node of [...unread].filter(mayBeResult)) {
    const inputs = [{ id: node, label: '', value: undefined, nodes: [node] }];
    const to = addEnd('result', node, { inputs });
    wire(producers.get(node)!, to, { ports: { node, argument: node } });
  }
  return { vertices, wires: [...wires.values()], boxes: boxesOf(plan) };
}

export function boxesOf({ maps }: Pick<PlanJson, 'maps'>): Box[] {
  return maps.map(({ parent, over }) => ({ parent, label: `for each ${over.join(' with ')}` }));
}

function byStep<T>(items: readonly T[], stepOf: (item: T) => number | null): T[][] {
  const lists: T[][] = [];
  for (const item of items) {
    const step = stepOf(item);
    if (step !== null) (lists[step] ??= []).push(item);
  }
  return lists;
}
