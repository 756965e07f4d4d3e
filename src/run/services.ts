import { usage } from '../events/failure.js';
import { type BoundInput, isWatched } from '../io/inputs/input.js';
import { isAppendable } from '../io/results/file-layout.js';
import { code } from '../notation/refuse.js';
import { COLLECT } from '../plan/builtins.js';
import { fileMapOf, nodesFrom } from '../plan/layout/file-maps.js';
import { mainNode } from '../plan/layout/scope-tree.js';
import { nodesReadBy, type Step } from '../plan/machine.js';
import type { MachinePlan, MapUnit } from '../plan/plan.js';
import type { RunSpec } from './spec.js';

interface ServiceFacts {
  readonly spec: RunSpec;
  readonly plan: MachinePlan;
  readonly inputs: readonly BoundInput[];
  readonly destination: 'files' | 'stdout' | 'memory';
  readonly hasFeed: boolean;
}

/** Refuses the uses of `append` and `watch` that would hang, lose results or repeat them. */
export function checkService(facts: ServiceFacts): void {
  const { spec, plan, inputs, hasFeed } = facts;
  if (spec.append && !plan.outputs.some(isAppendable)) {
    throw usage(
      '--append is for results that are lines of text, and this run has none',
      'a sequence of text or records is written as lines, unless its type has an extension or --name has {index} or {file}',
    );
  }
  if (spec.append && spec.resume && !hasFeed && inputs.length === plan.inputs.length) {
    throw usage(
      'with --append, --resume would add the lines of finished work a second time',
      'leave out one of them, or add --watch, which remembers the files that are done',
    );
  }
  for (const input of inputs.filter(isWatched)) {
    refuseWaiting(plan, input.name);
    if (spec.resume) refuseUncertain(facts, input);
  }
}

function refuseWaiting(plan: MachinePlan, input: string): void {
  const { machine, root, zippedFiles } = plan;
  const made = nodesFrom(plan, input);
  const isEndless = (step: Step): boolean => nodesReadBy(step).some((node) => made.has(node));
  const waiting = machine.steps.find(({ after }) => after.some(isEndless));
  if (waiting) {
    throw usage(
      `step ${waiting.name} starts after all the files of ${code(input)}, so under --watch it would never start`,
      "to order the steps of one file, let the later one read the earlier one's result",
    );
  }
  const zips = ({ sources }: MapUnit): boolean =>
    sources.length > 1 && sources.flat().some(({ node }) => node === input);
  const isZipped = root.units.some((unit) => unit.kind === 'map' && zips(unit));
  if (isZipped || zippedFiles.some((set) => set.includes(input))) {
    throw usage(
      `--watch cannot pair the files of ${code(input)} with others, since they come in any order`,
      'watch one folder, and let a step find the partner from {source.stem}',
    );
  }
  for (const unit of root.units) {
    if (unit.kind !== 'map') continue;
    const sources = unit.sources.flat();
    if (!unit.needs.some((read) => read.node === input && !sources.includes(read))) continue;
    throw usage(
      `step ${unit.steps[0]!.name} needs all the files of ${code(input)}, so under --watch it would never start`,
      'give the folder to watch without --input; only that one is then watched',
    );
  }
}

/** A file is done when its turn through one map has ended, so all work on it must be in that map. */
function refuseUncertain({ spec, plan, destination }: ServiceFacts, input: BoundInput): void {
  const refuse = (why: string, hint: string): never => {
    throw usage(`--watch --resume cannot tell when a file is done: ${why}`, hint);
  };
  if (input.lines) {
    const hint = `leave out --lines, and begin the machine with \`doc -> lines -> ${input.name}\``;
    refuse('--lines joins the lines of all files', hint);
  }
  const [map, made] = [fileMapOf(plan, input.name), nodesFrom(plan, input.name)];
  const parts = plan.outputs.filter(({ inParts }) => inParts).map(({ name }) => name);
  const outside = plan.machine.steps.find(
    (step) =>
      nodesReadBy(step).some((node) => made.has(node)) &&
      !map?.steps.includes(step) &&
      !(step.cap === COLLECT && mainNode(step) && parts.includes(step.targets[0]?.node ?? '')),
  );
  if (outside) {
    const hint = 'leave out --resume, or sum up the results in a second run';
    refuse(`step ${outside.name} works on several files together`, hint);
  }
  if (destination === 'memory') refuse('results are kept in memory', 'give `output` or `stdout`');
  for (const output of plan.outputs.filter(({ name, perFile }) => made.has(name) && !perFile)) {
    if (output.inParts && (destination === 'stdout' || (spec.append && isAppendable(output))))
      continue;
    const hint =
      output.inParts && isAppendable(output)
        ? 'add --append'
        : 'give each file a result of its own, as with {stem} in --name and no `collect`';
    refuse(`${code(output.name)} is one result for all files`, hint);
  }
}
