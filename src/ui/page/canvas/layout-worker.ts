import { type EdgeLabel, Graph, type GraphLabel, layout, type NodeLabel } from '@dagrejs/dagre';
import type { Rect, XYPosition } from '@xyflow/react';

/** All that positions depend on. It has no names, so renaming a step moves nothing. */
export interface Structure {
  readonly vertices: readonly { width: number; height: number; box: number | null }[];
  readonly wires: readonly (readonly [from: number, to: number])[];
  /** The parent of each. */
  readonly boxes: readonly (number | null)[];
}

/** Each list is in the order of the structure's. */
export interface GraphLayout {
  readonly vertices: readonly Rect[];
  /** The points between a wire's ends, which lead it past other vertices. */
  readonly wires: readonly (readonly XYPosition[])[];
  /** Undefined for a box with nothing in it. */
  readonly boxes: readonly (Rect | undefined)[];
}

/** The page imports this module only to learn the address that the build gave it. */
export const address = import.meta.url;
if (typeof window === 'undefined')
  onmessage = ({ data }: MessageEvent<Structure>) => postMessage(layOut(data));

/** Top to bottom: machines are mostly long chains, and the canvas is narrow beside the text. */
function layOut({ vertices, wires, boxes }: Structure): GraphLayout {
  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel>({
    multigraph: true,
    compound: boxes.length > 0,
  });
  graph.setGraph({ rankdir: 'TB', ranksep: 44, nodesep: 20, edgesep: 14 });
  function enclose(id: string, box: number | null): void {
    if (box === null) return;
    if (!graph.hasNode(`box${box}`)) {
      graph.setNode(`box${box}`, { width: 0, height: 0 });
      enclose(`box${box}`, boxes[box]!);
    }
    graph.setParent(id, `box${box}`);
  }
  vertices.forEach(({ width, height, box }, index) => {
    graph.setNode(`v${index}`, { width, height });
    enclose(`v${index}`, box);
  });
  wires.forEach(([from, to], index) => graph.setEdge(`v${from}`, `v${to}`, {}, `w${index}`));
  layout(graph);

  // Dagre puts later steps further left, so all is mirrored to keep the written order.
  const rectOf = (id: string): Rect => {
    const { x = 0, y = 0, width, height } = graph.node(id);
    return { x: -x - width / 2, y: y - height / 2, width, height };
  };
  const rects = vertices.map((_, index) => rectOf(`v${index}`));
  const rowHeights = new Map<number, number>();
  for (const { y, height } of rects)
    rowHeights.set(y + height / 2, Math.max(height, rowHeights.get(y + height / 2) ?? 0));
  // A wire runs straight past each row of vertices, and bends only between rows.
  const pastRow = ({ x, y }: XYPosition): XYPosition[] => {
    const height = rowHeights.get(y);
    return height ? [-1, 1].map((side) => ({ x: -x, y: y + side * (height / 2 + 4) })) : [];
  };
  function pointsOf([from, to]: readonly [number, number], index: number): XYPosition[] {
    const [start, end] = [rects[from]!, rects[to]!];
    if (start.y < end.y)
      return graph.edge(`v${from}`, `v${to}`, `w${index}`).points!.slice(1, -1).flatMap(pastRow);
    // A wire that closes a loop goes back up on the right of all that it passes.
    const passed = rects.filter(({ y }) => y >= end.y && y <= start.y);
    return [{ x: Math.max(...passed.map(({ x, width }) => x + width)) + 52, y: end.y }];
  }
  return {
    vertices: rects,
    wires: wires.map(pointsOf),
    boxes: boxes.map((_, box) => (graph.hasNode(`box${box}`) ? rectOf(`box${box}`) : undefined)),
  };
}
