import {
  type Dimensions,
  type Edge,
  type Node,
  type NodeHandle,
  Position,
  type XYPosition,
} from '@xyflow/react';

import type { Drawing, Port, Vertex } from './drawing.js';
import type { GraphLayout } from './layout-worker.js';

/*
 * A drawing in React Flow's terms. The sizes agree with graph.css, so that a vertex can be placed
 * and wired without being rendered.
 */

export interface PlacedDrawing {
  readonly drawing: Drawing;
  readonly layout: GraphLayout;
}

export type VertexNode = Node<{ vertex: Vertex }, 'vertex'>;
export type BoxNode = Node<{ label: string }, 'box'>;
export type WireEdge = Edge<{ points: readonly XYPosition[] }, 'wire'>;

const PORT_HEIGHT = 18;

/** The hidden handle for wires that join vertices, and not ports. */
export const EDGE_HANDLE = 'edge';
export const edgeHandleAt = (ports: readonly Port[]): number => (ports.length > 0 ? 0.06 : 0.5);

/** A port's name may be empty, but a handle's id may not. */
export const handleOf = (port: string): string => `.${port}`;
export const portOf = (handle: string | null | undefined): string | undefined => handle?.slice(1);

/** The size does not depend on any text, so an error or a status moves nothing when it appears. */
export function sizeOf(vertex: Vertex): Dimensions {
  if (vertex.kind !== 'step') return { width: 190, height: 36 };
  const ports = Math.max(vertex.inputs.length, vertex.outputs.length);
  return { width: Math.max(220, ports * 110), height: 58 };
}

function handlesOf({ kind, inputs, outputs }: Vertex, size: Dimensions): NodeHandle[] {
  function row(ports: readonly Port[], isTop: boolean): NodeHandle[] {
    const handle = (id: string, share: number, height: number): NodeHandle => ({
      id,
      type: isTop ? 'target' : 'source',
      position: isTop ? Position.Top : Position.Bottom,
      x: size.width * share,
      y: (isTop ? 0 : size.height) - height / 2,
      width: 0,
      height,
    });
    const height = kind === 'result' ? 0 : PORT_HEIGHT;
    return [
      ...ports.map(({ id }, at) => handle(handleOf(id), (at + 0.5) / ports.length, height)),
      handle(EDGE_HANDLE, edgeHandleAt(ports), 0),
    ];
  }
  return [...row(inputs, true), ...row(outputs, false)];
}

export function nodesOf(
  { drawing, layout }: PlacedDrawing,
  selected: string | undefined,
): (VertexNode | BoxNode)[] {
  const boxes = drawing.boxes.flatMap(({ label }, index): BoxNode[] => {
    if (!layout.boxes[index]) return [];
    const { x, y, ...size } = layout.boxes[index];
    const place = { position: { x, y }, ...size, measured: size, handles: [] };
    // It lies over the wires, so that none crosses its label, but they must still get clicks.
    const style = { pointerEvents: 'none' } as const;
    return [{ id: `box ${index}`, type: 'box', data: { label }, style, ...place }];
  });
  const vertices = withPortsInOrder({ drawing, layout }).map((vertex, index): VertexNode => {
    const { x, y, ...size } = layout.vertices[index]!;
    return {
      id: vertex.id,
      type: 'vertex',
      data: { vertex },
      position: { x, y },
      ...size,
      measured: size,
      handles: handlesOf(vertex, size),
      selected: vertex.id === selected,
      ariaRole: 'group',
      ariaLabel: `${vertex.kind} ${vertex.name}`,
      domAttributes: { 'aria-current': vertex.id === selected },
    };
  });
  return [...boxes, ...vertices];
}

/** Dagre knows nothing of ports, so they are sorted by where their wires go, to cross less. */
function withPortsInOrder({ drawing, layout }: PlacedDrawing): Vertex[] {
  const middleOf = (vertex: number): number =>
    layout.vertices[vertex]!.x + layout.vertices[vertex]!.width / 2;
  const towards = new Map<string, number>();
  drawing.wires.forEach(({ from, to, ports }, index) => {
    const points = layout.wires[index]!;
    towards.set(`${from} out ${ports?.node}`, points[0]?.x ?? middleOf(to));
    towards.set(`${to} in ${ports?.argument}`, points.at(-1)?.x ?? middleOf(from));
  });
  return drawing.vertices.map((vertex, index) => {
    const sorted = <P extends Port>(ports: readonly P[], side: string): P[] => {
      const xOf = ({ id }: P): number => towards.get(`${index} ${side} ${id}`) ?? middleOf(index);
      return ports.toSorted((a, b) => xOf(a) - xOf(b));
    };
    return {
      ...vertex,
      inputs: sorted(vertex.inputs, 'in'),
      outputs: sorted(vertex.outputs, 'out'),
    };
  });
}

export function edgesOf(
  { drawing, layout }: PlacedDrawing,
  selected: string | undefined,
): WireEdge[] {
  return drawing.wires.map((wire, index) => {
    const [from, to] = [drawing.vertices[wire.from]!, drawing.vertices[wire.to]!];
    return {
      id: wire.id,
      type: 'wire',
      data: { points: layout.wires[index]! },
      source: from.id,
      target: to.id,
      sourceHandle: wire.ports ? handleOf(wire.ports.node) : EDGE_HANDLE,
      targetHandle: wire.ports ? handleOf(wire.ports.argument) : EDGE_HANDLE,
      selected: wire.id === selected,
      label: wire.label,
      ariaLabel: `${wire.ports?.node ?? from.name} to ${to.kind} ${to.name}`,
    };
  });
}
