import * as v from 'valibot';

import type { Position } from '../../events/position.js';
import type { PlanJson } from '../../plan/json.js';
import type { DiagramVertex } from '../../report/graph/elements.js';
import { endpoint, type Refusal } from './endpoint.js';

export interface Problem extends Refusal {
  /** It may be in another file, such as capdag.toml or an included machine. */
  readonly at: Position | undefined;
  /** The name of the step in whose wiring it is. */
  readonly step?: string | undefined;
}

/** What `check` says of the text of a machine or a capdag.toml, which need not have been saved. */
export interface Analysis {
  readonly problems: readonly Problem[];
  /** Undefined if there are problems. */
  readonly plan: PlanJson | undefined;
  /** What can be drawn of a machine that has problems: a step for each wiring that parses. */
  readonly sketch?: PlanJson | undefined;
  /** Caps that are not known until the project is trusted, or its modules have loaded. */
  readonly unseen: readonly string[];
  /** A module or a registry has not answered yet, so a later answer will know more. */
  readonly isLoading?: boolean;
}

export interface CapPort {
  readonly name: string;
  /** A media URN. */
  readonly type: string;
  readonly main: boolean;
  readonly sequence: boolean;
  readonly description: string;
}

interface CapArgument extends CapPort {
  readonly required: boolean;
  readonly default: string | null;
}

export interface CapFacts {
  readonly name: string;
  readonly description: string;
  /** Who serves it, in words. */
  readonly from: string;
  readonly arguments: readonly CapArgument[];
  readonly outputs: readonly CapPort[];
}

export const analyse = endpoint<Analysis>('POST', '/api/analyse', {
  role: 'member',
  maxBytes: 4 << 20,
})({ path: v.string(), text: v.string() });

/**
 * The caps that the machine at `path` can use, by name. With `takes`, only those whose main input
 * may be a node of that type. With `gives`, only those whose main output may feed an argument of
 * that type. Sequences rule none out, since the planner maps and collects as needed.
 */
export const listCaps = endpoint<CapFacts[]>('GET', '/api/caps', { role: 'member' })({
  path: v.string(),
  takes: v.optional(v.string()),
  gives: v.optional(v.string()),
});

/** The graph of a flow, as it is saved. */
export const getFlowGraph = endpoint<DiagramVertex[]>('GET', '/api/flow-graph', {
  role: 'member',
  needsTrust: true,
})({ path: v.string() });
