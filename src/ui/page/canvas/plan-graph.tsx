import { type ReactNode, useMemo, useState } from 'react';

import type { PlanJson } from '../../../plan/json.js';
import type { Drawing } from './drawing.js';
import { Graph } from './graph.js';
import { planDrawing } from './plan-drawing.js';

/** Fills its parent, which must have a height. */
export function PlanGraph({ plan }: { plan: PlanJson }): ReactNode {
  return <ReadOnlyGraph drawing={useMemo(() => planDrawing(plan), [plan])} />;
}

export function ReadOnlyGraph(props: { drawing: Drawing }): ReactNode {
  const [selected, setSelected] = useState<string>();
  return <Graph {...props} selected={selected} onSelect={setSelected} />;
}
