import { Readable } from 'node:stream';

import { isLiveSource } from '../caps/cap.js';
import { usage } from '../events/failure.js';
import {
  type BoundInput,
  filesOf,
  isWatched,
  onlyFile,
  pathsIn,
  withoutRows,
} from '../io/inputs/input.js';
import { statIfExists } from '../io/paths.js';
import type { ResultNaming } from '../io/results/naming.js';
import { code } from '../notation/refuse.js';
import { capTargets, nodesMadeBy } from '../plan/machine.js';
import type { MachinePlan, PlannedOutput } from '../plan/plan.js';
import type { ItemBatch } from '../values/item-batch.js';
import type { RunFacts, StoredEvent } from './history/format.js';
import type { RunSpec } from './spec.js';
import { madeFrom, readsAny, shiftedZipOf, summariesOf } from './whole-inputs.js';

/** The part of its input that a run under `rerun --failed` takes. */
export interface FailedInputs {
  /** The id of the run in which they failed. */
  readonly of: string;
  readonly paths: readonly string[];
  readonly lines: readonly string[];
  /** Where each failure was: its step, and its item's index and source. */
  readonly places: readonly Pick<StoredEvent, 'step' | 'item' | 'source'>[];
  /** Some failure came from no one file or line. */
  readonly hasOthers: boolean;
  /** That run did not reach all of its items. */
  readonly endedEarly: boolean;
  readonly stdin: RunFacts['stdin'];
  /** `rerun` was given a folder for these results, so a summary of these items alone is meant. */
  readonly hasOwnFolder: boolean;
}

const RUN_ALL = 'leave out --failed';
const RUN_ALL_RESUMED = `${RUN_ALL}; with --resume, a run repeats only what is missing`;

/** What stands for the lines or paths that were piped into the earlier run. */
export function stdinOf({ stdin, paths, lines }: FailedInputs, nul: boolean): Readable | undefined {
  if (stdin !== 'lines' && stdin !== 'paths') return undefined;
  const [items, end] = stdin === 'lines' ? [lines, '\n'] : [paths, nul ? '\0' : '\n'];
  return Readable.from([Buffer.from(items.map((item) => item + end).join(''))]);
}

/** The inputs, less the files that did not fail. Lines are left out later, by `failedLines`. */
export function failedFiles(
  only: FailedInputs,
  inputs: readonly BoundInput[],
  plan: MachinePlan,
): readonly BoundInput[] {
  const sequences = inputs.filter(({ shape }) => shape.sequence);
  if (hasOwnFeed(plan, inputs))
    throw usage('the machine has a feed of its own, which would begin again', RUN_ALL);
  if (inputs.length > 0 && inputs.every(onlyFile) && sequences.length === 0) return inputs;
  if (inputs.some(isWatched))
    throw usage(
      'a watched folder has its own record of what is done',
      'a dropped file is taken again when it changes, and at each start',
    );
  const failed = failedPaths(only, inputs);
  const has = ({ parts }: BoundInput): boolean =>
    parts.some(({ kind }) => kind === 'list') ||
    [...filesOf(parts)].some(({ path }) => failed.has(path));
  const [picked, other] = sequences.filter((input) =>
    only.lines.length > 0 ? input.lines : !input.lines && has(input),
  );
  const names =
    picked && (plan.zippedFiles.find((set) => set.includes(picked.name)) ?? [picked.name]);
  const isMixed =
    (other && !names!.includes(other.name)) || (only.lines.length > 0 && failed.size > 0);
  if (only.hasOthers || !names || isMixed)
    throw usage(
      `not every failure of run ${only.of} came from a file or a line of one input that is still there`,
      RUN_ALL,
    );
  if (plan.machine.steps.some(({ after }) => after.length > 0))
    throw usage(
      'a step with `after` would start although only the failed items have been through the machine',
      RUN_ALL_RESUMED,
    );
  refuseSummaries(only, plan, names);
  const zip = shiftedZipOf(plan, names);
  if (zip)
    throw usage(
      `step ${zip.steps[0]!.name} pairs items by position, and would give the failed items the partners of others`,
      RUN_ALL_RESUMED,
    );
  if (only.lines.length > 0 || only.stdin === 'paths') return inputs;
  const missing = new Set(failed);
  const rest = withoutRows(
    inputs,
    names,
    (files) => !files.filter(({ path }) => (missing.delete(path), failed.has(path))).length,
  );
  const [gone] = missing;
  if (gone !== undefined)
    throw usage(`${gone} failed in run ${only.of}, and is not among the inputs now`, RUN_ALL);
  return rest;
}

/** Whether `rerun --failed` can be suggested. If in doubt, it cannot. */
export function suitsRerunFailed(run: {
  readonly plan: MachinePlan;
  readonly inputs: readonly BoundInput[];
  readonly spec: RunSpec;
  readonly naming: ResultNaming;
  readonly toFiles: boolean;
}): boolean {
  const { plan, inputs, spec, naming, toFiles } = run;
  if (spec.watch || spec.append || inputs.length === 0 || hasOwnFeed(plan, inputs)) return false;
  const [first, other] = inputs.filter(({ shape }) => shape.sequence);
  if (first === undefined) return inputs.every(onlyFile);
  return (
    other === undefined &&
    plan.machine.steps.every(({ after }) => after.length === 0) &&
    summariesOf(plan, [first.name]).length === 0 &&
    shiftedZipOf(plan, [first.name]) === undefined &&
    (!toFiles || plan.outputs.every((output) => isOfOneFile(output, naming)))
  );
}

function hasOwnFeed({ machine }: MachinePlan, inputs: readonly BoundInput[]): boolean {
  return (
    machine.steps.some(({ cap }) => isLiveSource(cap)) ||
    inputs.some(({ shape }) => shape.reference)
  );
}

function isOfOneFile(output: PlannedOutput, naming: ResultNaming): boolean {
  return output.perFile && !naming.templates.get(output.name)?.parts.hasIndex;
}

/**
 * A total of a few items would pass for that of all. A folder of its own makes it plain, but cannot
 * take what a step with no output does.
 */
function refuseSummaries(only: FailedInputs, plan: MachinePlan, inputs: readonly string[]): void {
  const summaries = summariesOf(plan, inputs);
  const summed = madeFrom(plan, summaries.flatMap(nodesMadeBy));
  const sink = plan.machine.steps.find(
    (step) => capTargets(step).length === 0 && (summaries.includes(step) || readsAny(step, summed)),
  );
  const step = sink ?? (only.hasOwnFolder ? undefined : summaries[0]);
  if (step === undefined) return;
  throw usage(
    `${code(step.alias)} in step ${step.name} depends on all items, and would get the failed items alone`,
    sink
      ? RUN_ALL_RESUMED
      : `${RUN_ALL_RESUMED}. For a result of the failed items alone, give it a folder with -o`,
  );
}

/** A folder that could not be listed stands for the files that are below it now. */
function failedPaths({ of, paths }: FailedInputs, inputs: readonly BoundInput[]): Set<string> {
  const folders = paths.filter((path) => path.endsWith('/'));
  const failed = new Set(paths.filter((path) => !path.endsWith('/')));
  if (folders.length === 0) return failed;
  for (const path of pathsIn(inputs))
    if (folders.some((folder) => path.startsWith(folder))) failed.add(path);
  if (failed.size > 0) return failed;
  throw usage(
    `${folders[0]} could not be listed in run ${of}, and gives no file now`,
    'check that you may read it',
  );
}

/** Keeps the lines that failed, wherever they now stand. */
export function failedLines({ lines }: FailedInputs): (items: ItemBatch) => ItemBatch {
  const left = new Map<string, number>();
  for (const line of lines) left.set(line, (left.get(line) ?? 0) + 1);
  const takes = (line: string): boolean => {
    const count = left.get(line) ?? 0;
    if (count > 0) left.set(line, count - 1);
    return count > 0;
  };
  return (batch) =>
    batch.pick(batch.items.flatMap((item, at) => (takes(item.bytes().toString()) ? [at] : [])));
}

/** A result of all items must not be replaced by one of a few, nor an item's by that of another. */
export function refusePartialResults(plan: MachinePlan, naming: ResultNaming): void {
  const hint = 'give these results a folder of their own with -o, or leave out --failed';
  for (const output of plan.outputs) {
    const path = naming.isFixed(output) ? naming.pathOf(output) : naming.folder;
    if (!isOfOneFile(output, naming) && statIfExists(path))
      throw usage(
        `${code(output.name)} would be made from the failed items alone, and ${path} is from all`,
        hint,
      );
  }
}

/** Under `--append`: an item is done again whole, though it may have failed only in part. */
export function refuseRepeatedLines({ machine, root, outputs }: MachinePlan): void {
  const hasRows = root.units.some(
    (unit) => unit.kind === 'map' && unit.body.units.some(({ kind }) => kind === 'map'),
  );
  const tolerates = machine.steps.some(({ policy }) => policy.onError === 'absent');
  if (hasRows || (tolerates && outputs.length > 1))
    throw usage(
      'a failed item may have added some of its lines, and --append would add those again',
      'remove its lines from the results, and run the machine on that item',
    );
}
