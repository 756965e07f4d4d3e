import type { PlanJson } from '../../../plan/json.js';
import { type Box, connect, type Drawing, type DrawnStep } from './drawing.js';

export function boxesOf({ maps }: PlanJson): Box[] {
  return maps.map(({ parent, over }) => ({ parent, label: `for each ${over.join(' with ')}` }));
}

/** `items` by the index of the step that each belongs to. */
export function byStep<T>(items: readonly T[], stepOf: (item: T) => number | null): T[][] {
  const lists: T[][] = [];
  for (const item of items) {
    const step = stepOf(item);
    if (step !== null) (lists[step] ??= []).push(item);
  }
  return lists;
}

export function planDrawing(plan: PlanJson): Drawing {
  const reads = byStep(plan.edges, ({ to }) => to);
  const targets = byStep(plan.nodes, ({ step }) => step);
  const steps = plan.steps.map((step, index): DrawnStep => {
    const inputs = step.arguments.map((arg) => ({
      id: arg.name,
      label: arg.main ? '' : arg.name,
      value: arg,
      nodes: (reads[index] ?? []).flatMap((edge) => (edge.argument === arg.name ? edge.node : [])),
    }));
    const constants = step.arguments.flatMap(({ name, constants }) =>
      constants.map(({ json }) => `${name}=${json}`),
    );
    return {
      name: step.name,
      title: step.alias,
      detail: constants.join(', ') || undefined,
      inputs: inputs.filter(({ nodes }) => nodes.length > 0),
      outputs: (targets[index] ?? []).map((value) => ({
        id: value.name,
        label: value.name,
        value,
      })),
      box: step.map,
      after: step.after,
    };
  });
  const nodes = new Map(plan.nodes.map((node) => [node.name, node]));
  return connect(steps, boxesOf(plan), (name) => nodes.get(name));
}
