import type { MediaUrn } from '../../caps/media-urn.js';
import { nameOfType } from '../../caps/shorthand.js';
import { escapeControls } from '../../events/escape.js';
import { readsOf } from '../../plan/layout/scope-tree.js';
import type { Step } from '../../plan/machine.js';
import type { MachinePlan, PlannedStep, ScopePlan, Unit } from '../../plan/plan.js';
import { iteratedBy } from '../plan-walk.js';
import { liveReadsOf } from '../execution-text.js';
import { clip } from '../width.js';
import { policyOf, stepNotation } from '../step-text.js';
import { counted } from '../format.js';
import type { DiagramEdge, DiagramElement, DiagramVertex } from './elements.js';

const MAX_CONSTANT = 40;

/** A plan as vertices in boxes, producers first, for any format to draw. */
export function diagramOf({ machine, root, inputs, outputs }: MachinePlan): DiagramElement[] {
  const origins = new Map<string, { id: string; type: string }>();
  let boxes = 0;
  const typed = (type: MediaUrn, isSequence: boolean): string =>
    escapeControls(`${isSequence ? 'sequence of ' : ''}${nameOfType(type)}`);
  inputs.forEach(({ name, type, sequence }, at) => {
    origins.set(name, { id: `in${at}`, type: typed(type, sequence) });
  });
  for (const { index, targets } of machine.steps) {
    for (const { node, output } of targets) {
      const type = typed(machine.nodes.get(node)!.type, output.isSequence);
      origins.set(node, { id: `step${index}`, type });
    }
  }
  const described = (node: string): string => `${node}: ${origins.get(node)!.type}`;
  const edge = (node: string, label: string, live = false): DiagramEdge => {
    return { from: origins.get(node)!.id, node, label: escapeControls(label), live };
  };

  function vertexOf(planned: PlannedStep, live: Set<string>, hop?: Step): DiagramVertex {
    const { step, inputs, farm } = planned;
    const items = readsOf(inputs).flatMap(({ as, node }) => (as === 'item' ? [node] : []));
    const flowing = liveReadsOf(planned, hop);
    const label = [step.alias];
    const edges: DiagramEdge[] = [];
    for (const { arg, members } of step.bindings) {
      for (const member of members) {
        if (member.kind === 'constant') {
          label.push(`${arg.name}=${shorten(member.canonical)}`);
          continue;
        }
        const { node } = member;
        const isLive = flowing.includes(node) || (items.includes(node) && live.has(node));
        const role = arg === step.cap.mainArg ? '' : `as ${arg.name}`;
        const isInput = origins.get(node)!.id.startsWith('in');
        edges.push(
          edge(node, [!isInput && described(node), role].filter(Boolean).join(', '), isLive),
        );
      }
    }
    const workers = farm ? counted(farm.workers, 'worker') : '';
    const types = step.targets.map(({ node }) => origins.get(node)!.type).join(', ');
    const line =
      escapeControls(stepNotation(step, shorten)) +
      (types && `: ${types}`) +
      (workers && `  (${workers})`);
    label.push(policyOf(step), workers);
    const lines = label.filter(Boolean).map(escapeControls);
    return { kind: 'step', id: `step${step.index}`, line, label: lines, edges };
  }

  /** `live` has the sequences that enclosing maps take as they come. */
  function elementsOf({ units }: ScopePlan, live: Set<string>): DiagramElement[] {
    return units.flatMap((unit: Unit): DiagramElement[] => {
      if (unit.kind === 'forward') return [vertexOf(unit, live)];
      if (unit.kind === 'chain') {
        const elements = unit.steps.map((each, at) =>
          vertexOf(each, live, unit.steps[at - 1]?.step),
        );
        return elements.length > 1
          ? [{ kind: 'chain', id: `box${boxes++}`, label: 'chain', elements }]
          : elements;
      }
      if (unit.kind !== 'map') return [];
      const flowing = unit.sources.flat().flatMap((read) => (read.live ? [read.node] : []));
      const label = `for each item of ${iteratedBy(unit).join(' with ')}`;
      const elements = elementsOf(unit.body, new Set([...live, ...flowing]));
      return [{ kind: 'map', id: `box${boxes++}`, label, elements }];
    });
  }

  return [
    ...inputs.map(({ name }, at): DiagramElement => ({
      kind: 'input',
      id: `in${at}`,
      line: described(name),
      label: [described(name)],
      edges: [],
    })),
    ...elementsOf(root, new Set()),
    ...outputs.map(({ name, type, isSequence, perFile }, at): DiagramElement => {
      const label = [`${name}: ${typed(type, isSequence)}${perFile ? ', for each file' : ''}`];
      return { kind: 'output', id: `out${at}`, line: label[0]!, label, edges: [edge(name, '')] };
    }),
  ];
}

function shorten(constant: string): string {
  return clip(constant, MAX_CONSTANT, '...');
}
