import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { type ReactNode, useMemo } from 'react';

import type { DiagramVertex } from '../../../report/graph/elements.js';
import { getFlowGraph } from '../../api/analysis.js';
import { call } from '../common/client.js';
import { ErrorNotice } from '../common/messages.js';
import { IfTrusted } from '../common/session.js';
import type { Drawing } from './drawing.js';
import { ReadOnlyGraph } from './plan-graph.js';

interface FlowProps {
  readonly path: string;
  /** Of the file on disk. Drawing a flow loads its code, so unsaved text is never drawn. */
  readonly version: string;
}

export default function FlowGraph(props: FlowProps): ReactNode {
  return (
    <IfTrusted>
      <TrustedFlowGraph {...props} />
    </IfTrusted>
  );
}

function TrustedFlowGraph({ path, version }: FlowProps): ReactNode {
  const { data, error } = useQuery({
    queryKey: [getFlowGraph.path, path, version],
    queryFn: ({ signal }) => call(getFlowGraph, { path }, signal),
    placeholderData: keepPreviousData,
    refetchOnWindowFocus: false,
  });
  const drawing = useMemo(() => data && flowDrawing(data), [data]);
  return (
    <div className="canvas-graph">
      <span className="canvas-top badge">Read-only, as last saved</span>
      <div className="canvas-messages">
        <ErrorNotice error={error} />
      </div>
      {drawing ? (
        <ReadOnlyGraph drawing={drawing} />
      ) : (
        !error && <p className="empty">Loading the flow…</p>
      )}
    </div>
  );
}

function flowDrawing(diagram: readonly DiagramVertex[]): Drawing {
  const indexes = new Map(diagram.map(({ id }, index) => [id, index]));
  return {
    vertices: diagram.map(({ id, label: [name = '', detail] }) => {
      return { id, kind: 'step', name, title: name, detail, inputs: [], outputs: [], box: null };
    }),
    wires: diagram.flatMap(({ id, edges }, to) =>
      edges.map(({ from, label }, index) => ({
        id: `${id} ${index}`,
        from: indexes.get(from)!,
        to,
        // One-to-one is the default, so its label would be on nearly every wire.
        label: label === '1-1' ? '' : label,
      })),
    ),
    boxes: [],
  };
}
