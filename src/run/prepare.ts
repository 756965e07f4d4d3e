import { isLiveSource } from '../caps/cap.js';
import { type Failure, usage } from '../events/failure.js';
import { RunArgumentLedger } from '../execute/ledger.js';
import type { Observer } from '../execute/observer.js';
import { homeIfAny } from '../io/home.js';
import { assumeLines, bindInputs } from '../io/inputs/bind.js';
import { type BoundInput, isFed, isWatched } from '../io/inputs/input.js';
import { noPartner, pairFiles, type Pairing } from '../io/inputs/pairing.js';
import { bytesIn } from '../io/inputs/size.js';
import { realPath } from '../io/paths.js';
import { NameTemplate } from '../io/results/name-template.js';
import { ResultNaming } from '../io/results/naming.js';
import { suitsStdout } from '../io/results/to-stdout.js';
import { UpToDate } from '../io/results/up-to-date.js';
import type { ExecutionPlan } from '../plan/execution.js';
import { LARGE_INPUT_BYTES, SMALL_INPUT_BYTES } from '../plan/input-sizes.js';
import { planMachine } from '../plan/layout/plan-machine.js';
import { isUnseen, type Step } from '../plan/machine.js';
import type { Farm, MachinePlan, PlanOptions } from '../plan/plan.js';
import { resolveMachine } from '../plan/resolve.js';
import { LIVE_SOURCES, type LiveReference } from '../values/live-selector.js';
import { type ArgumentContext, settingsOf, type Update, updatesFor } from './arguments.js';
import { requireFifo } from './control.js';
import {
  failedFiles,
  type FailedInputs,
  refusePartialResults,
  refuseRepeatedLines,
  stdinOf,
} from './failed-inputs.js';
import { inputRequest } from './input-request.js';
import { type OpenMachine, openMachine, type OpenOptions } from './open-machine.js';
import type { RunSpec } from './spec.js';
import type { Supervisor } from './supervisor.js';
import { summariesOf } from './whole-inputs.js';

export interface PrepareOptions extends OpenOptions {
  /** Files that the caller writes, such as `--events`, and that must not be inputs or results. */
  readonly recordFiles?: readonly string[];
  readonly stdoutHasEvents?: boolean;
  /** Given under `rerun --failed`. */
  readonly only?: FailedInputs | undefined;
  readonly observer?: Observer;
  readonly asPrinted?: PlanOptions['asPrinted'];
}

/** All that is decided before a run. `check` shows it, and `execute` carries it out. */
export interface Prepared extends Pick<OpenMachine, 'file' | 'host' | 'placement'> {
  readonly spec: RunSpec;
  readonly plan: MachinePlan;
  readonly execution: ExecutionPlan;
  readonly inputs: readonly BoundInput[];
  readonly pairings: readonly Pairing[];
  /** Under `keepGoing`: the folders that could not be listed. */
  readonly unreadable: ReadonlyMap<string, Failure>;
  readonly updates: readonly Update[];
  readonly ledger: RunArgumentLedger;
  readonly toFiles: boolean;
  readonly naming: ResultNaming;
  /** Given under `skipExisting`. `inputs` then lacks the files that it has left out. */
  readonly upToDate: UpToDate | undefined;
  /** The files that the run reads besides its inputs. */
  readonly alsoRead: readonly string[];
  readonly context: ArgumentContext;
}

const SETTLE_SECONDS = 2;

export async function prepare(
  spec: RunSpec,
  supervisor: Supervisor,
  options: PrepareOptions,
): Promise<Prepared> {
  const { stdout, purpose } = supervisor.options;
  const { recordFiles = [], only } = options;
  const toRun = purpose === 'run';
  const settings = settingsOf(spec);
  const argumentFiles = settings.flatMap(({ value }) => ('path' in value ? [value.path] : []));
  const request = inputRequest(spec, argumentFiles);
  if (spec.settle !== undefined && !spec.watch) throw usage('--settle needs --watch');
  if (spec.redo?.length && !spec.resume) throw usage('--redo needs --resume');
  if (spec.control !== undefined) requireFifo(spec.control);
  const opened = await openMachine(spec, supervisor, options);
  const { file, host, placement, definitions } = opened;
  let { machine } = opened;

  // Folders and globs must skip the machine and all that the run writes.
  const written = [spec.output, spec.keepIntermediates, ...recordFiles, spec.watch && homeIfAny()];
  const own = new Set([...file.files, ...written.flatMap((path) => (path ? realPath(path) : []))]);
  const unreadable = new Map<string, Failure>();
  const context = {
    onUnreadable: spec.keepGoing ? unreadable.set.bind(unreadable) : undefined,
    scope: supervisor.scope,
    folder: host.folder,
    stdin: (only && stdinOf(only, spec.null === true)) ?? spec.stdin,
    own,
    settleMs: spec.watch ? (spec.settle ?? SETTLE_SECONDS) * 1000 : undefined,
    definitions,
  };
  const bound = await bindInputs(machine, request, context, definitions);
  const planned = toRun
    ? bound
    : [...bound, ...(await assumeLines(machine, bound, request, definitions))];
  const types = new Map(planned.flatMap(({ name, type }) => (type ? [[name, type] as const] : [])));
  const isOutdated = toRun && bound.length === machine.inputs.length && (await host.learnPools());
  if (types.size > 0 || isOutdated) machine = resolveMachine(file.loaded, definitions, types);

  await placement?.place(machine, supervisor.emit);
  const farms = (await supervisor.deployment())?.file.farms(machine);
  const farmOf = (step: Step): Farm | undefined =>
    spec.workers || farms?.has(step)
      ? { workers: spec.workers ?? 1, emit: 'on_demand', collect: 'ordered', ...farms?.get(step) }
      : undefined;
  const templates = spec.names?.length
    ? (await import('../io/results/name-template.js')).nameTemplates(spec.names, machine)
    : new Map<string, NameTemplate>();
  const planWith = (resultsPerFile: boolean): MachinePlan =>
    planMachine(machine, {
      inputs: new Map(planned.map(({ name, shape }) => [name, shape])),
      // Every cartridge has the synthetic feed. It opens another only if it names that as its input.
      opensReference: (input, { urn }) => {
        const reference = referenceOf(bound, input);
        return reference?.selector !== undefined || reference?.urn.equivalentTo(urn) === true;
      },
      poolsOf: host.poolsOf,
      takesBatches: host.runtime.takesBatches,
      farmOf,
      mapFailure: spec.keepGoing ? 'DropItem' : 'Fail',
      captureIntermediates: spec.keepIntermediates !== undefined,
      observed: options.observer !== undefined,
      resume: spec.resume === true,
      // A try takes only a sample of its input.
      skipsQuickSteps:
        spec.resume &&
        !options.observer &&
        (bytesIn(bound, SMALL_INPUT_BYTES) ?? 0) >= SMALL_INPUT_BYTES,
      resultsPerFile,
      inParts: new Set(spec.resume ? bound.filter(isWatched).map(({ name }) => name) : []),
      nameOf: (output) => templates.get(output)?.parts,
      appends: spec.append === true,
      asPrinted: options.asPrinted,
      tracksSources: spec.tag === true || templates.size > 0,
    });
  const mayUseStdout =
    spec.output === undefined &&
    templates.size === 0 &&
    !spec.skipExisting &&
    !spec.append &&
    !options.stdoutHasEvents;
  const flat =
    mayUseStdout && (!stdout || machine.outputs.length === 1) ? planWith(false) : undefined;
  const toFiles =
    machine.outputs.length > 0 && !(flat && (!stdout || suitsStdout(flat.outputs[0]!, stdout)));
  const plan = flat && !toFiles ? flat : planWith(true);
  if (spec.tag && (toFiles || !stdout))
    throw usage(
      '--tag is for lines on stdout, and this run has several outputs, or one that is not text or goes to files',
      'a function can put `call.source.path` in its result, and a command {source.path}',
    );
  for (const { name, handedOver } of plan.inputs) {
    const reference = referenceOf(bound, name);
    if (reference === undefined || reference.content !== undefined || handedOver) continue;
    throw usage(
      `no live source is called ${reference.urn.toString()}`,
      `${LIVE_SOURCES}; another needs one step that takes it, as a streaming sequence of that type`,
    );
  }
  if (spec.append || spec.watch) {
    const destination = toFiles
      ? 'files'
      : stdout || plan.outputs.length === 0
        ? 'stdout'
        : 'memory';
    const facts = { spec, plan, inputs: bound, hasFeed: hasFeed({ inputs: bound, plan }) };
    (await import('./services.js')).checkService({ ...facts, destination });
  }
  placement?.adopt(plan);
  const pairings = plan.zippedFiles.map((names) =>
    pairFiles(names.map((name) => bound.find((input) => input.name === name)!)),
  );
  const paired = pairings.flatMap((pairing) => pairing.inputs);
  const all = bound.map((input) => paired.find(({ name }) => name === input.name) ?? input);
  const unpaired = pairings.flatMap((pairing) => pairing.unpaired);
  // A cap that was not seen may take the files as sequences, which need no partners.
  if (unpaired.length > 0 && !spec.keepGoing && !machine.steps.some(isUnseen))
    throw noPartner(unpaired);
  const naming = new ResultNaming(plan, all, spec.output ?? '.', file.stem, templates, spec.append);
  naming.refuseClashes();
  if (toFiles) naming.refuseFeedback();
  if (spec.skipExisting && !toFiles)
    throw usage('--skip-existing has no results to look for, since the machine has no output');
  const wanted = only ? failedFiles(only, all, plan) : all;
  naming.narrowTo(wanted);
  const onlyAdds = spec.append && !spec.force;
  const sequences = all.flatMap(({ name, shape }) => (shape.sequence ? name : []));
  if (only && toFiles && (onlyAdds ? summariesOf(plan, sequences) : sequences).length > 0)
    refusePartialResults(plan, naming);
  if (only && onlyAdds) refuseRepeatedLines(plan);
  const upToDate =
    spec.skipExisting && !spec.redo?.length && all.length === machine.inputs.length
      ? new UpToDate(plan, wanted, naming)
      : undefined;
  const inputs = upToDate?.remaining() ?? wanted;

  const updates = await updatesFor(settings, machine, context);
  const ledger = new RunArgumentLedger(plan, updates);
  await host.verifyFetches(ledger, toRun);
  const alsoRead = [...file.files, ...argumentFiles, spec.filesFrom ?? '', ...recordFiles];
  const execution = host.runtime.executionOf(plan, sizeOf(spec, plan, inputs, updates));
  return {
    spec,
    file,
    host,
    plan,
    execution,
    placement,
    inputs,
    pairings,
    unreadable,
    updates,
    ledger,
    context,
    toFiles,
    naming,
    upToDate,
    alsoRead,
  };
}

function referenceOf(inputs: readonly BoundInput[], name: string): LiveReference | undefined {
  const part = inputs.find((input) => input.name === name)?.parts[0];
  return part?.kind === 'live' ? part.reference : undefined;
}

/** The bytes of all inputs and arguments. Undefined if unknown, or if the user chose the processes. */
function sizeOf(
  spec: RunSpec,
  plan: MachinePlan,
  inputs: readonly BoundInput[],
  updates: readonly Update[],
): number | undefined {
  if (spec.workers !== undefined || spec.deploy !== undefined) return undefined;
  if (inputs.length < plan.inputs.length || hasFeed({ inputs, plan })) return undefined;
  const bytes = bytesIn(inputs, LARGE_INPUT_BYTES);
  const args = updates.flatMap(({ values }) => values);
  return bytes === undefined ? undefined : args.reduce((sum, { load }) => sum + load, bytes);
}

export function hasFeed({ inputs, plan }: Pick<Prepared, 'inputs' | 'plan'>): boolean {
  const takesFeed = inputs.some((input) => isFed(input) || input.shape.reference);
  return takesFeed || plan.machine.steps.some(({ cap }) => isLiveSource(cap));
}
