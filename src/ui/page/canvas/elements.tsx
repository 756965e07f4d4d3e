import {
  BaseEdge,
  type EdgeProps,
  getSmoothStepPath,
  Handle,
  type NodeProps,
  Position,
  type XYPosition,
} from '@xyflow/react';
import { CircleAlert, Flag, LogIn, Repeat } from 'lucide-react';
import { type ReactNode, use } from 'react';

import { StatusesContext } from '../editor/statuses.js';
import { fullType, type Port, shortType } from './drawing.js';
import {
  type BoxNode,
  EDGE_HANDLE,
  edgeHandleAt,
  handleOf,
  type VertexNode,
  type WireEdge,
} from './geometry.js';

function Ports(props: { ports: readonly Port[]; isTop: boolean; canWire: boolean }): ReactNode {
  const { ports, isTop, canWire } = props;
  const side = isTop
    ? ({ type: 'target', position: Position.Top } as const)
    : ({ type: 'source', position: Position.Bottom } as const);
  const handles = ports.map(({ id, label, value }, index) => (
    <Handle
      key={id}
      id={handleOf(id)}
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
  return [
    handles,
    <Handle
      key="(edge)"
      id={EDGE_HANDLE}
      {...side}
      isConnectable={false}
      style={{ left: `${100 * edgeHandleAt(ports)}%` }}
    />,
  ];
}

function VertexCard({ data: { vertex }, isConnectable }: NodeProps<VertexNode>): ReactNode {
  const { kind, name, title, badge, detail, problem } = vertex;
  const statuses = use(StatusesContext);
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
      {kind === 'step' && (
        <div
          className={!problem && status ? 'vertex-detail vertex-status' : 'vertex-detail'}
          title={problem ?? detail}
        >
          {problem ?? status?.label ?? detail}
        </div>
      )}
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

function WirePath(props: EdgeProps<WireEdge>): ReactNode {
  const { data, label, sourceX, sourceY, targetX, targetY } = props;
  const { points } = data!;
  const [path, labelX, labelY] =
    targetY < sourceY
      ? getSmoothStepPath({ ...props, centerX: points[0]?.x, offset: 14, borderRadius: 10 })
      : curveThrough([{ x: sourceX, y: sourceY }, ...points, { x: targetX, y: targetY - 5 }]);
  return (
    <>
      <BaseEdge path={path} label={label} labelX={labelX} labelY={labelY} />
      <path className="arrow" d={`M${targetX},${targetY}l-4,-6h8z`} />
    </>
  );
}

/** It runs straight down through each point. The label's place is on its first bend. */
function curveThrough(points: readonly XYPosition[]): [path: string, x: number, y: number] {
  const [start, second] = points as [XYPosition, XYPosition];
  const bends = points.slice(1).map((to, index) => {
    const from = points[index]!;
    const middle = (from.y + to.y) / 2;
    return `C${from.x},${middle} ${to.x},${middle} ${to.x},${to.y}`;
  });
  return [
    `M${start.x},${start.y}${bends.join('')}`,
    (start.x + second.x) / 2,
    (start.y + second.y) / 2,
  ];
}

export const NODE_TYPES = { vertex: VertexCard, box: BoxFrame };
export const EDGE_TYPES = { wire: WirePath };
