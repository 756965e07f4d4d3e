import {
  BaseEdge,
  type Dimensions,
  type Edge,
  type EdgeProps,
  Handle,
  type Node,
  type NodeHandle,
  type NodeProps,
  Position,
  type XYPosition,
} from '@xyflow/react';
import { CircleAlert, Flag, LogIn, Repeat } from 'lucide-react';
import { createContext, type ReactNode, use } from 'react';

import type { StepStatus } from '../editor/open-machine.js';
import { fullType, type Port, shortType, type Vertex, type Wire } from './drawing.js';

export type VertexNode = Node<{ vertex: Vertex }, 'vertex'>;
export type BoxNode = Node<{ label: string }, 'box'>;
export type WireEdge = Edge<{ wire: Wire; points: readonly XYPosition[] }, 'wire'>;

/** Apart from the nodes, since a run changes these several times a second. */
export const StatusContext = createContext<ReadonlyMap<string, StepStatus>>(new Map());

/** These agree with graph.css, so that a vertex can be placed without being rendered. */
const [PORT_HEIGHT, LINE_HEIGHT] = [18, 18];

/** The hidden handles at the ends of a wire that carries no value. No port has this name. */
export const AFTER = '(after)';

export function sizeOf(vertex: Vertex, hasStatuses: boolean): Dimensions {
  if (vertex.kind !== 'step') return { width: 200, height: 36 };
  const lines = 1 + Number(vertex.detail !== undefined) + Number(hasStatuses);
  const ports = Math.max(vertex.inputs.length, vertex.outputs.length);
  return { width: Math.max(232, ports * 116), height: 22 + lines * LINE_HEIGHT };
}

export function handlesOf({ inputs, outputs }: Vertex, size: Dimensions): NodeHandle[] {
  const row = (ports: readonly Pick<Port, 'id'>[], isTop: boolean): NodeHandle[] =>
    ports.map(({ id }, index) => ({
      id,
      type: isTop ? 'target' : 'source',
      position: isTop ? Position.Top : Position.Bottom,
      x: (size.width * (index + 0.5)) / ports.length,
      y: (isTop ? 0 : size.height) - PORT_HEIGHT / 2,
      width: 0,
      height: PORT_HEIGHT,
    }));
  const after = [{ id: AFTER }];
  return [row(inputs, true), row(outputs, false), row(after, true), row(after, false)].flat();
}

function Ports(props: { ports: readonly Port[]; isTop: boolean; canWire: boolean }): ReactNode {
  const { ports, isTop, canWire } = props;
  const side = isTop
    ? ({ type: 'target', position: Position.Top } as const)
    : ({ type: 'source', position: Position.Bottom } as const);
  const handles = ports.map(({ id, label, value }, index) => (
    <Handle
      key={id}
      id={id}
      {...side}
      isConnectable={canWire}
      isConnectableStart={canWire}
      className="port"
      style={{
        left: `${(100 * (index + 0.5)) / ports.length}%`,
        maxWidth: `${96 / ports.length}%`,
      }}
      title={[id, value && fullType(value)].filter(Boolean).join(': ')}
    >
      {label && <b>{label}</b>}
      {value && <span>{shortType(value)}</span>}
    </Handle>
  ));
  return [handles, <Handle key={AFTER} id={AFTER} {...side} isConnectable={false} />];
}

function VertexCard({ data: { vertex }, isConnectable }: NodeProps<VertexNode>): ReactNode {
  const { kind, name, title, badge, detail, problem } = vertex;
  const statuses = use(StatusContext);
  const status = kind === 'step' ? statuses.get(name) : undefined;
  return (
    <div className="vertex" data-kind={kind} data-tone={problem ? 'danger' : status?.tone}>
      <Ports ports={vertex.inputs} isTop canWire={isConnectable && kind === 'step'} />
      <div className="vertex-title">
        {kind !== 'step' && (kind === 'input' ? <LogIn /> : <Flag />)}
        {problem && <CircleAlert />}
        <strong title={title}>{title}</strong>
        <small title={badge}>{kind === 'step' ? badge : kind}</small>
      </div>
      {detail !== undefined && (
        <div className={problem ? 'vertex-problem' : 'vertex-detail'} title={problem ?? detail}>
          {problem ?? detail}
        </div>
      )}
      {status && <div className="vertex-status">{status.label}</div>}
      <Ports ports={vertex.outputs} isTop={false} canWire={isConnectable} />
    </div>
  );
}

function BoxFrame({ data: { label } }: NodeProps<BoxNode>): ReactNode {
  return (
    <div className="box-label">
      <Repeat /> <span>{label}</span>
    </div>
  );
}

function WirePath({ data, sourceX, sourceY, targetX, targetY }: EdgeProps<WireEdge>): ReactNode {
  let last = { x: sourceX, y: sourceY };
  let path = `M${sourceX},${sourceY}`;
  for (const next of [...data!.points, { x: targetX, y: targetY - 5 }]) {
    const middle = (last.y + next.y) / 2;
    path += `C${last.x},${middle} ${next.x},${middle} ${next.x},${next.y}`;
    last = next;
  }
  return (
    <>
      <BaseEdge path={path} />
      <path className="arrow" d={`M${targetX},${targetY}l-4,-6h8z`} />
    </>
  );
}

export const NODE_TYPES = { vertex: VertexCard, box: BoxFrame };
export const EDGE_TYPES = { wire: WirePath };
