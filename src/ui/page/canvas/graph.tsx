import '@xyflow/react/dist/base.css';
import './graph.css';

import {
  Background,
  type OnConnectEnd,
  Panel,
  ReactFlow,
  ReactFlowProvider,
  useReactFlow,
} from '@xyflow/react';
import { Maximize, Minus, Plus } from 'lucide-react';
import {
  type KeyboardEvent,
  memo,
  type ReactNode,
  type RefObject,
  useLayoutEffect,
  useMemo,
  useRef,
} from 'react';

import { ErrorNotice } from '../common/messages.js';
import { type Drawing, vertexAt } from './drawing.js';
import { EDGE_TYPES, NODE_TYPES } from './elements.js';
import {
  type BoxNode,
  edgesOf,
  nodesOf,
  type PlacedDrawing,
  portOf,
  type VertexNode,
  type WireEdge,
} from './geometry.js';
import { useLayout } from './use-layout.js';
import { useView } from './use-view.js';

/** Dagre overflows the stack on a chain of 1,000 steps, and takes seconds for 1,000 side by side. */
const MAX_STEPS = 500;
/** Above this, vertices out of view are not rendered. */
const MANY_VERTICES = 60;
const DIRECTIONS: Readonly<Record<string, readonly [x: number, y: number]>> = {
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
};

interface GraphProps {
  readonly drawing: Drawing;
  /** The id of a vertex or of a wire. */
  readonly selected: string | undefined;
  readonly onSelect: (id: string | undefined) => void;
  /** A wire was dragged from a port. The end that was let go on nothing is undefined. */
  readonly onWire?: ((from: WireEnd | undefined, to: WireEnd | undefined) => void) | undefined;
}

export interface WireEnd {
  readonly vertex: string;
  /** Undefined if the wire was let go on the vertex itself. */
  readonly port: string | undefined;
}

/** Fills its parent, which must have a height. */
export function Graph(props: GraphProps): ReactNode {
  const count = props.drawing.vertices.filter(({ kind }) => kind === 'step').length;
  const message = `There are ${count} steps, and at most ${MAX_STEPS} are drawn.`;
  return count > MAX_STEPS ? <p className="empty">{message}</p> : <LaidOutGraph {...props} />;
}

function LaidOutGraph(props: GraphProps): ReactNode {
  const { drawing, selected } = props;
  const { placed, error } = useLayout(drawing);
  // The handlers change with every key that is typed, which must not render the graph again.
  const handlers = useRef(props);
  useLayoutEffect(() => void (handlers.current = props));
  if (error)
    return (
      <div className="empty">
        <ErrorNotice error={error} />
      </div>
    );
  return (
    <div className="graph" aria-busy={placed?.drawing !== drawing}>
      <ReactFlowProvider>
        {placed && (
          <PlacedGraph
            placed={placed}
            selected={selected}
            handlers={handlers}
            canEdit={!!props.onWire}
          />
        )}
      </ReactFlowProvider>
    </div>
  );
}

interface PlacedProps {
  readonly placed: PlacedDrawing;
  readonly selected: string | undefined;
  readonly handlers: RefObject<Pick<GraphProps, 'onSelect' | 'onWire'>>;
  readonly canEdit: boolean;
}

const PlacedGraph = memo(({ placed, selected, handlers, canEdit }: PlacedProps): ReactNode => {
  const onSelect = (id: string | undefined): void => handlers.current.onSelect(id);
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
  const current = vertexAt(placed.drawing, selected);
  const wire = edges.find(({ id }) => id === selected);

  function onKeyDown(event: KeyboardEvent): void {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const [direction, button] = [
      DIRECTIONS[event.key],
      buttons.find(({ key }) => key === event.key),
    ];
    if (direction) onSelect(vertices[neighbour(placed, current, direction)]?.id);
    else if (button) press(button);
    else if (event.key === 'Escape') onSelect(undefined);
    else return;
    event.preventDefault();
  }

  const onConnectEnd: OnConnectEnd = (event, { fromHandle, toHandle, isValid }) => {
    const { clientX, clientY } = 'changedTouches' in event ? event.changedTouches[0]! : event;
    const under = document.elementFromPoint(clientX, clientY);
    if (!fromHandle || !under?.closest('.react-flow')) return;
    const handle = isValid ? toHandle : null;
    const vertex = handle?.nodeId ?? under.closest('.vertex')?.parentElement!.dataset.id;
    if (vertex === fromHandle.nodeId) return;
    const start = { vertex: fromHandle.nodeId, port: portOf(fromHandle.id) };
    const end = vertex === undefined ? undefined : { vertex, port: portOf(handle?.id) };
    if (fromHandle.type === 'source') handlers.current.onWire?.(start, end);
    else handlers.current.onWire?.(end, start);
  };

  return (
    <ReactFlow<VertexNode | BoxNode, WireEdge>
      tabIndex={0}
      aria-label={`Graph. The arrow keys choose a step${canEdit ? ', and W a wire into it' : ''}.`}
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
      onNodeClick={(_, node) => onSelect(node.type === 'vertex' ? node.id : undefined)}
      onPaneClick={() => onSelect(undefined)}
      onEdgeClick={canEdit ? (_, edge) => onSelect(edge.id) : undefined}
      nodesConnectable={canEdit}
      onConnectEnd={onConnectEnd}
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
    >
      <Background gap={18} color="var(--border)" size={1.5} />
      <p className="graph-announcement" aria-live="polite">
        {wire
          ? `wire from ${wire.ariaLabel}`
          : vertices[current] &&
            `${selected}: ${vertices[current].problem ?? vertices[current].title}`}
      </p>
      <Panel position="top-right" className="graph-buttons">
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
});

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
