import type { MediaUrn } from '../caps/media-urn.js';
import { planJson } from '../plan/json.js';
import { nodesReadBy } from '../plan/machine.js';
import type { MachinePlan } from '../plan/plan.js';
import type { JsonRecord } from './records.js';
import { type RouteOf, servingOf } from './serving.js';
import { openArguments, wiringOf } from './wiring.js';

/** What `check --json` says of a machine. */
export function planRecord(
  plan: MachinePlan,
  file: string | undefined,
  notation: string,
  routeOf: RouteOf,
): JsonRecord {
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
    canonical: steps.map((step) => `[${wiringOf(step)}]`).join(''),
    steps: steps.length,
    strands,
    options,
    serving: [...servingOf(plan, routeOf)].map(([step, { fused, batches, farm, live }]) => ({
      step: step.name,
      fused: fused.map(({ name }) => name),
      batches,
      farm,
      live,
    })),
    inputs: plan.inputs.map(node),
    outputs: plan.outputs.map(node),
    plan: planJson(plan),
  };
}
