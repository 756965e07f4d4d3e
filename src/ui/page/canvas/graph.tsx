import '@xyflow/react/dist/base.css';
import './graph.css';

import {
  Background,
  Panel,
  ReactFlow,
  type ReactFlowProps,
  ReactFlowProvider,
  useReactFlow,
} from '@xyflow/react';
import { Maximize, Minus, Plus } from 'lucide-react';
import { type KeyboardEvent, type ReactNode, type Ref, useMemo } from 'react';

import { ErrorNotice } from '../common/messages.js';
import type { StepStatus } from '../editor/open-machine.js';
import type { Drawing, Vertex } from './drawing.js';
import {
  AFTER,
  type BoxNode,
  EDGE_TYPES,
  handlesOf,
  NODE_TYPES,
  StatusContext,
  type VertexNode,
  type WireEdge,
} from './elements.js';
import { type PlacedDrawing, useLayout } from './use-layout.js';
import { useView } from './use-view.js';

/** Dagre's time grows much faster than a wide graph does. */
const MAX_STEPS = 1000;
/** Above this, vertices out of view are not rendered. */
const MANY_VERTICES = 60;
const NO_STATUSES = new Map<string, StepStatus>();
const DIRECTIONS: Readonly<Record<string, readonly [x: number, y: number]>> = {
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
};

export interface GraphProps {
  readonly drawing: Drawing;
  readonly statuses?: ReadonlyMap<string, StepStatus> | undefined;
  /** The id of a vertex or of a wire. */
  readonly selected: string | undefined;
  readonly onSelect: (vertex: Vertex | undefined) => void;
  /** Without these the graph is read-only. */
  readonly editing?: Pick<
    ReactFlowProps<VertexNode | BoxNode, WireEdge>,
    'onConnectEnd' | 'onEdgeClick' | 'isValidConnection'
  >;
  /** The element that takes the focus and the keys. */
  readonly ref?: Ref<HTMLDivElement>;
}

/** Fills its parent, which must have a height. */
export function Graph(props: GraphProps): ReactNode {
  const count = props.drawing.vertices.filter(({ kind }) => kind === 'step').length;
  const message = `There are ${count} steps, and at most ${MAX_STEPS} are drawn.`;
  return (
    <div className="graph">
      {count > MAX_STEPS ? <p className="empty">{message}</p> : <LaidOutGraph {...props} />}
    </div>
  );
}

function LaidOutGraph({ statuses = NO_STATUSES, ...props }: GraphProps): ReactNode {
  const { placed, error } = useLayout(props.drawing, statuses.size > 0);
  if (error) return <ErrorNotice error={error} />;
  return (
    <StatusContext value={statuses}>
      <ReactFlowProvider>{placed && <PlacedGraph {...props} placed={placed} />}</ReactFlowProvider>
    </StatusContext>
  );
}

function PlacedGraph(props: GraphProps & { placed: PlacedDrawing }): ReactNode {
  const { placed, selected, onSelect, editing, ref } = props;
  const { vertices } = placed.drawing;
  const nodes = useMemo(() => nodesOf(placed, selected), [placed, selected]);
  const edges = useMemo(() => edgesOf(placed, selected), [placed, selected]);
  const onMoved = useView(placed, selected);
  const { zoomIn, zoomOut, fitView } = useReactFlow();
  const buttons = [
    { label: 'Zoom out', key: '-', icon: Minus, act: () => zoomOut() },
    { label: 'Zoom in', key: '+', icon: Plus, act: () => zoomIn() },
    { label: 'Show all', key: '0', icon: Maximize, act: () => fitView({ maxZoom: 1 }) },
  ];
  const press = ({ act }: (typeof buttons)[number]): void => {
    onMoved();
    act().catch(reportError);
  };
  const current = vertices.findIndex(({ id }) => id === selected);

  function onKeyDown(event: KeyboardEvent): void {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const [direction, button] = [
      DIRECTIONS[event.key],
      buttons.find(({ key }) => key === event.key),
    ];
    if (direction) onSelect(vertices[neighbour(placed, current, direction)]);
    else if (button) press(button);
    else if (event.key === 'Escape') onSelect(undefined);
    else return;
    event.preventDefault();
  }

  return (
    <ReactFlow<VertexNode | BoxNode, WireEdge>
      ref={ref}
      tabIndex={0}
      aria-label="Graph. The arrow keys choose a step."
      onKeyDown={onKeyDown}
      nodes={nodes}
      edges={edges}
      nodeTypes={NODE_TYPES}
      edgeTypes={EDGE_TYPES}
      onlyRenderVisibleElements={vertices.length > MANY_VERTICES}
      minZoom={0.05}
      maxZoom={1.5}
      panOnScroll
      zoomOnDoubleClick={false}
      onMove={(event) => event && onMoved()}
      onNodeClick={(_, node) => onSelect(node.type === 'vertex' ? node.data.vertex : undefined)}
      onPaneClick={() => onSelect(undefined)}
      nodesConnectable={editing !== undefined}
      connectOnClick={false}
      connectionDragThreshold={4}
      // Positions come from the layout, and the selection and its keys from the props.
      nodesDraggable={false}
      elementsSelectable={false}
      nodesFocusable={false}
      edgesFocusable={false}
      disableKeyboardA11y
      zIndexMode="manual"
      deleteKeyCode={null}
      selectionKeyCode={null}
      panActivationKeyCode={null}
      attributionPosition="bottom-right"
      {...editing}
    >
      <Background gap={18} color="var(--border)" size={1.5} />
      <p className="graph-announcement" aria-live="polite">
        {vertices[current] &&
          `${selected}: ${vertices[current].problem ?? vertices[current].title}`}
      </p>
      <Panel position="bottom-left" className="graph-buttons">
        {buttons.map((button) => (
          <button
            key={button.key}
            className="quiet"
            aria-label={button.label}
            title={`${button.label} (${button.key})`}
            onClick={() => press(button)}
          >
            <button.icon />
          </button>
        ))}
      </Panel>
    </ReactFlow>
  );
}

function nodesOf(
  { drawing, layout }: PlacedDrawing,
  selected: string | undefined,
): (VertexNode | BoxNode)[] {
  const boxes = drawing.boxes.flatMap(({ label }, index): BoxNode[] => {
    if (!layout.boxes[index]) return [];
    const { x, y, ...size } = layout.boxes[index];
    const place = { position: { x, y }, ...size, measured: size, handles: [], zIndex: -1 };
    return [{ id: `box ${index}`, type: 'box', data: { label }, ...place }];
  });
  const vertices = drawing.vertices.map((vertex, index): VertexNode => {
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

function edgesOf({ drawing, layout }: PlacedDrawing, selected: string | undefined): WireEdge[] {
  return drawing.wires.map((wire, index) => {
    const [from, to] = [drawing.vertices[wire.from]!, drawing.vertices[wire.to]!];
    return {
      id: wire.id,
      type: 'wire',
      data: { wire, points: layout.wires[index]! },
      source: from.id,
      target: to.id,
      sourceHandle: wire.ports?.node ?? AFTER,
      targetHandle: wire.ports?.argument ?? AFTER,
      selected: wire.id === selected,
      className: wire.ports ? '' : 'after',
      ariaLabel: wire.ports ? `${wire.ports.node} to ${to.id}` : `${to.name} after ${from.name}`,
    };
  });
}

/** The nearest vertex in a direction, or the topmost if none is selected. */
function neighbour(
  { layout }: PlacedDrawing,
  current: number,
  [dx, dy]: readonly [number, number],
): number {
  const centres = layout.vertices.map((r) => ({ x: r.x + r.width / 2, y: r.y + r.height / 2 }));
  const from = centres[current];
  const costs = centres.map(({ x, y }) => {
    if (!from) return y;
    const ahead = (x - from.x) * dx + (y - from.y) * dy;
    // Rows come first, so that the keys reach every vertex.
    return ahead > 0 ? Math.abs(y - from.y) * 1e6 + Math.abs(x - from.x) : Infinity;
  });
  const least = Math.min(...costs);
  return least === Infinity ? current : costs.indexOf(least);
}
