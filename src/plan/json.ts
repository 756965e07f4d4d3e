import { type Position, positionOf } from '../events/position.js';
import { isUnseen, type Policy, type Step } from './machine.js';
import type { MachinePlan, ScopePlan } from './plan.js';

/**
 * A plan as plain data. Steps and maps are referred to by their place in their lists, and nodes by
 * name. Fields may be added; `format` changes only if one is removed or changes its meaning.
 */
export interface PlanJson {
  readonly format: 1;
  readonly inputs: readonly { readonly node: string; readonly live: boolean }[];
  readonly outputs: readonly {
    readonly node: string;
    readonly sequence: boolean;
    readonly per_file: boolean;
  }[];
  readonly nodes: readonly NodeJson[];
  /** Producers come before their readers. */
  readonly steps: readonly StepJson[];
  readonly edges: readonly EdgeJson[];
  /** A map comes before those inside it. */
  readonly maps: readonly MapJson[];
}

export interface NodeJson {
  readonly name: string;
  /** A media URN. */
  readonly type: string;
  /** Whether its step gives a sequence. From outside a map, every node in it is one. */
  readonly sequence: boolean;
  /** The step and the output that give it. Null for an input. */
  readonly step: number | null;
  readonly output: string | null;
  readonly span: Position;
}

export interface StepJson {
  readonly name: string;
  readonly alias: string;
  /** Its cap's URN, or null if the cap was not loaded. */
  readonly cap: string | null;
  /** The innermost map that it is in. */
  readonly map: number | null;
  /** The optional keys are there only if the step sets them. */
  readonly policy: Omit<Policy, 'onError'> & { readonly on_error: Policy['onError'] };
  /** The steps that must end before it starts. */
  readonly after: readonly number[];
  /** Every argument of its cap, bound or not. */
  readonly arguments: readonly ArgumentJson[];
  /** The position of the step's whole wiring. */
  readonly span: Position;
  readonly alias_span: Position;
}

export interface ArgumentJson {
  readonly name: string;
  readonly type: string;
  readonly main: boolean;
  readonly sequence: boolean;
  readonly required: boolean;
  readonly default: string | null;
  /** Each is JSON text, so that a long integer keeps its digits. */
  readonly constants: readonly { readonly json: string; readonly span: Position }[];
}

/** One reading of a node by a step. */
export interface EdgeJson {
  readonly node: string;
  /** Null from an input. */
  readonly from: number | null;
  readonly to: number;
  readonly argument: string;
  readonly span: Position;
}

export interface MapJson {
  readonly parent: number | null;
  /** The nodes whose items it takes together. */
  readonly over: readonly string[];
}

export function planJson({ machine, root, inputs, outputs }: MachinePlan): PlanJson {
  const maps: MapJson[] = [];
  const mapOf = new Map<Step, number>();
  function addMaps({ units }: ScopePlan, parent: number | null): void {
    for (const unit of units) {
      if (unit.kind !== 'map') continue;
      const index = maps.push({ parent, over: unit.sources.flat().map(({ node }) => node) }) - 1;
      for (const step of unit.steps) mapOf.set(step, index);
      addMaps(unit.body, index);
    }
  }
  addMaps(root, null);

  const sequences = new Set(inputs.filter(({ sequence }) => sequence).map(({ name }) => name));
  const origins = new Map(
    machine.steps.flatMap(({ index, targets }) =>
      targets.map(({ node, output }) => [node, { index, output }]),
    ),
  );
  const nodes = [...machine.nodes.values()].map(({ name, type, at }): NodeJson => {
    const { index = null, output } = origins.get(name) ?? {};
    return {
      name,
      type: type.toString(),
      sequence: output?.isSequence ?? sequences.has(name),
      step: index,
      output: output?.name ?? null,
      span: positionOf(at),
    };
  });
  const edges = machine.steps.flatMap(({ index: to, bindings }) =>
    bindings.flatMap(({ arg, members }) =>
      members
        .filter((member) => member.kind === 'node')
        .map(({ node, at }): EdgeJson => {
          const from = origins.get(node)?.index ?? null;
          return { node, from, to, argument: arg.name, span: positionOf(at) };
        }),
    ),
  );
  return {
    format: 1,
    inputs: inputs.map(({ name, live }) => ({ node: name, live })),
    outputs: outputs.map(({ name, isSequence, perFile }) => {
      return { node: name, sequence: isSequence, per_file: perFile };
    }),
    nodes,
    steps: machine.steps.map((step) => stepJson(step, mapOf.get(step) ?? null)),
    edges,
    maps,
  };
}

function stepJson(step: Step, map: number | null): StepJson {
  const { name, alias, cap } = step;
  const { onError, ...policy } = step.policy;
  const bound = new Map(step.bindings.map(({ arg, members }) => [arg, members]));
  return {
    name,
    alias,
    cap: isUnseen(step) ? null : cap.urn.toString(),
    map,
    policy: { ...policy, on_error: onError },
    after: step.after.map(({ index }) => index),
    arguments: cap.args.map((arg) => ({
      name: arg.name,
      type: arg.accepts.toString(),
      main: arg === cap.mainArg,
      sequence: arg.isSequence,
      required: arg.required,
      default: arg.defaultText ?? null,
      constants: (bound.get(arg) ?? [])
        .filter((member) => member.kind === 'constant')
        .map(({ canonical, at }) => ({ json: canonical, span: positionOf(at) })),
    })),
    span: positionOf(step.wiringAt),
    alias_span: positionOf(step.at),
  };
}
