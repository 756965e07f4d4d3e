import type { MediaUrn } from '../caps/media-urn.js';
import { planJson } from '../plan/json.js';
import type { ExecutionPlan } from '../plan/execution.js';
import { nodesReadBy } from '../plan/machine.js';
import type { MachinePlan } from '../plan/plan.js';
import type { EventRecord } from './event-records.js';
import { liveReadsOf, plannedSteps } from './execution-text.js';
import { openArguments, stepNotation } from './step-text.js';

/** What `check --json` says of a machine. */
export function planRecord(
  plan: MachinePlan,
  file: string | undefined,
  notation: string,
  execution: ExecutionPlan,
): EventRecord {
  const { steps, strands } = plan.machine;
  const strandOf = new Map(
    steps.flatMap((step) =>
      [...nodesReadBy(step), ...step.targets.map(({ node }) => node)].map((node) => [
        node,
        step.strand,
      ]),
    ),
  );
  const node = ({ name, type }: { name: string; type: MediaUrn }): object => ({
    name,
    media: type.value('ext') ?? type.value('fmt') ?? (type.has('enc') ? 'text' : 'bytes'),
    urn: type,
    strand: strandOf.get(name),
  });
  const options = steps.flatMap((step) =>
    openArguments(step).map(({ name, required, defaultText }) => ({
      step: step.name,
      option: name,
      required,
      default: defaultText,
    })),
  );
  return {
    type: 'machine',
    file,
    notation,
    canonical: steps.map((step) => `[${stepNotation(step)}]`).join(''),
    steps: steps.length,
    strands,
    options,
    serving: plannedSteps(plan.root).map(([planned, before]) => {
      const { fused = [], batches = false, ...rest } = execution.steps.get(planned.step) ?? {};
      return {
        step: planned.step.name,
        fused: fused.length > 1 ? fused.map(({ name }) => name) : [],
        batches,
        farm: planned.farm,
        live: liveReadsOf(planned, batches ? undefined : before),
        ...rest,
      };
    }),
    inputs: plan.inputs.map(node),
    outputs: plan.outputs.map(node),
    plan: planJson(plan),
  };
}
