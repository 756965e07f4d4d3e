import { type Port, type Vertex, vertexAt } from './drawing.js';
import type { MachineDrawing, MachineStep } from './machine-drawing.js';
import type { InsertionPoint, Reading } from './machine-edits.js';

export type Selection =
  | { readonly kind: 'step'; readonly drawn: MachineStep }
  | { readonly kind: 'input' | 'result'; readonly port: Port }
  | { readonly kind: 'wire'; readonly reading: Reading };

/** What the id of a vertex or a wire stands for. */
export function selectionOf(
  { steps, drawing }: MachineDrawing,
  id: string | undefined,
): Selection | undefined {
  const index = drawing.vertices.findIndex((vertex) => vertex.id === id);
  if (steps[index]) return { kind: 'step', drawn: steps[index] };
  const vertex = drawing.vertices[index] as (Vertex & { kind: 'input' | 'result' }) | undefined;
  if (vertex) {
    const ports = drawing.vertices.flatMap(({ outputs }) => outputs);
    return { kind: vertex.kind, port: ports.find((port) => port.id === vertex.name)! };
  }
  const wire = drawing.wires.find((each) => each.id === id);
  const reader = wire && steps[wire.to];
  return reader && wire.ports && { kind: 'wire', reading: { step: reader.step, ...wire.ports } };
}

/** The first wire into the step with this id. For a wire's id, the next one into the same step. */
export function nextWire(
  { steps, drawing }: MachineDrawing,
  id: string | undefined,
): string | undefined {
  const reader = vertexAt(drawing, id);
  const wires = drawing.wires.filter(({ to, ports }) => to === reader && ports && steps[to]);
  return (wires[wires.findIndex((wire) => wire.id === id) + 1] ?? wires[0])?.id;
}

/** The selection as it will be drawn once a node has its new name. */
export function renamedIn(selection: Selection, from: string, to: string): Selection {
  const renamed = <P extends Port>(port: P): P => (port.id === from ? { ...port, id: to } : port);
  if (selection.kind === 'wire') return selection;
  if (selection.kind !== 'step') return { ...selection, port: renamed(selection.port) };
  const { drawn } = selection;
  const step = drawn.step.name === from ? { ...drawn.step, name: to } : drawn.step;
  return { ...selection, drawn: { ...drawn, step, outputs: drawn.outputs.map(renamed) } };
}

/** Where a step is added: after the selection, or else after the only result. */
export function placeAfter(
  { drawing }: MachineDrawing,
  selection: Selection | undefined,
): InsertionPoint {
  switch (selection?.kind) {
    case 'step':
      return { source: selection.drawn.outputs[0]?.id };
    case 'wire':
      return { source: selection.reading.node, reader: selection.reading };
    case 'input':
    case 'result':
      return { source: selection.port.id };
    case undefined:
      return { source: drawing.vertices.findLast(({ kind }) => kind === 'result')?.name };
  }
}
