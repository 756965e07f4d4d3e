import { type ReactNode, useMemo, useState } from 'react';

import type { PlanJson } from '../../../plan/json.js';
import type { StepStatus } from '../editor/open-machine.js';
import type { Drawing } from './drawing.js';
import { Graph } from './graph.js';
import { planDrawing } from './plan-drawing.js';

interface Statuses {
  /** By step name. A label takes the place of the step's constants, and has about 30 characters. */
  readonly statuses?: ReadonlyMap<string, StepStatus>;
}

/** Fills its parent, which must have a height. */
export function PlanGraph({ plan, statuses }: { plan: PlanJson } & Statuses): ReactNode {
  return <ReadOnlyGraph drawing={useMemo(() => planDrawing(plan), [plan])} statuses={statuses} />;
}

export function ReadOnlyGraph(props: { drawing: Drawing } & Statuses): ReactNode {
  const [selected, setSelected] = useState<string>();
  return <Graph {...props} selected={selected} onSelect={setSelected} />;
}
