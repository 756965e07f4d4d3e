import { rmSync } from 'node:fs';
import { Writable } from 'node:stream';

import type { CommandEvent } from '../events/command-events.js';
import type { Emit } from '../events/events.js';
import { COMPLETED, TOLERATED, type Verdict } from '../events/verdict.js';
import { executePlan } from '../execute/execute-plan.js';
import type { ExecuteOptions, InputValue } from '../execute/options.js';
import type { OutputWriter } from '../execute/terminal-output.js';
import { requireAllBound } from '../io/inputs/bind.js';
import { type BoundInput, filesOf, readsStdin } from '../io/inputs/input.js';
import { openInput } from '../io/inputs/open.js';
import { OutputStream } from '../io/output-stream.js';
import { ResultWriter } from '../io/results/result-writer.js';
import { isSplit } from '../plan/machine.js';
import { counted } from '../report/format.js';
import { isFeed, observed } from '../values/feed.js';
import type { ItemStream } from '../values/item-stream.js';
import { LiveReference } from '../values/live-selector.js';
import { changed, isWhole } from '../values/value.js';
import { ArrivingFiles } from './arriving-files.js';
import { staleCaptures } from './captures.js';
import { readControl } from './control.js';
import { failedLines, suitsRerunFailed } from './failed-inputs.js';
import { hasFeed, type Prepared, type PrepareOptions } from './prepare.js';
import { sourceOptions } from './sources.js';
import type { Supervisor } from './supervisor.js';

/** How a command takes part in its run. If a hook throws, the run fails. */
export interface RunHooks
  extends PrepareOptions, Pick<ExecuteOptions, 'measured' | 'eventBacklog'> {
  /** Throws what ends the run in other words. */
  readonly rethrow?: (thrown: unknown) => never;
  /** Where `resume` keeps its results, in place of the user's store. */
  readonly storeFolder?: string;
  /** Gives what the steps get in place of an input's value. */
  readonly sampled?: (input: BoundInput, value: InputValue) => Promise<InputValue>;
  /** Called after planning, before anything is written. */
  readonly onPlanned?: (prepared: Prepared) => void;
  /** Called once all checks have passed, before any cartridge starts. */
  readonly onAccepted?: () => Promise<void>;
  /** Called once the inputs are open, just before the steps begin. */
  readonly onStart?: (prepared: Prepared) => Promise<void>;
}

/** An output's one value, or one of its items. */
export interface ResultValue {
  readonly data: Buffer;
  /** The file that it came from, where a map ran over several. */
  readonly source: string | undefined;
}

/** Carries out what was prepared. Results that go neither to files nor to a stream go to `values`. */
export async function execute(
  prepared: Prepared,
  supervisor: Supervisor,
  hooks: RunHooks,
  values: Map<string, ResultValue[]>,
): Promise<Verdict> {
  const { spec, plan, host, inputs, ledger, context, upToDate } = prepared;
  const { scope, emit } = supervisor;
  const { stdout, invoked } = supervisor.options;
  const { control, keepIntermediates } = spec;
  hooks.onPlanned?.(prepared);
  const stale = keepIntermediates === undefined ? [] : staleCaptures(keepIntermediates, prepared);
  requireAllBound(plan.machine, inputs);
  ledger.requireComplete();

  const noteSkipped = (): void => {
    const count = upToDate?.skipped.length;
    if (count)
      emit({
        type: 'note',
        message: `skipped ${counted(count, 'file')} whose results are up to date`,
      });
  };
  if (upToDate?.isWholeRun) {
    noteSkipped();
    return COMPLETED;
  }
  const resume = spec.resume
    ? (await import('./resume.js')).openResume(prepared, supervisor, hooks)
    : undefined;
  const journal =
    spec.resume && spec.watch
      ? await (await import('./open-journal.js')).openJournal(prepared, supervisor)
      : undefined;
  const arriving = new ArrivingFiles(prepared, journal, emit);
  const results = new ResultWriter({
    ...prepared,
    force: spec.force === true || upToDate !== undefined,
    written: resume?.written,
    isLive: hasFeed(prepared),
    // With no stream, nothing is written to this.
    stdout: stdout ?? OutputStream.of(new Writable()),
    terminator: spec.null ? '\0' : '\n',
    unlisted:
      stdout === undefined || hooks.stdoutHasEvents === true || invoked?.isDetached === true,
    tags: spec.tag === true,
    guard: host.reaper,
    spools: host.folder,
    journal,
    emit,
  });
  supervisor.atEnd(() => results.close());
  supervisor.hasResultFiles = prepared.toFiles;
  await results.prepare(scope);
  await hooks.onAccepted?.();
  await host.prepare(plan);
  const opened = await openInputs(prepared, results, arriving, supervisor, hooks);
  if (control !== undefined) {
    supervisor.spawn((own) => readControl(control, ledger, { ...context, scope: own }, emit));
  }
  const hasDevice = [...opened.values()].some(
    (each) => each instanceof LiveReference && each.device,
  );
  const devices = hasDevice ? await import('../io/inputs/device.js') : undefined;

  scope.throwIfCancelled();
  await hooks.onStart?.(prepared);
  if (hooks.only?.endedEarly && inputs.some(({ shape }) => shape.sequence))
    emit({
      type: 'note',
      message: `run ${hooks.only.of} did not complete, and any items that it never reached are left out`,
    });
  for (const path of stale) rmSync(path, { recursive: true, force: true });
  const piped = inputs.find(readsStdin);
  const isList = piped?.parts.some(({ kind }) => kind === 'list');
  const stdin = piped && (isList ? 'paths' : piped.lines ? 'lines' : 'data');
  supervisor.history?.begin({ plan, steps: plan.machine.steps, stdin, appends: spec.append });
  supervisor.hasBegun = true;
  const { verdict } = await executePlan(plan, resume?.runtime ?? host.runtime, {
    inputs: opened,
    ...sourceOptions(prepared, (path) => results.protect(path)),
    ledger,
    writeOutput: stdout || prepared.toFiles ? results.write : inMemoryWriter(values),
    onAbsent: results.removeOlder,
    jobs: spec.jobs,
    maxFailures: spec.maxFailures,
    ...arriving.options,
    openDevice: devices && ((device) => new devices.DeviceFeed(device, host.reaper)),
    canRerunFailed: resume && supervisor.history && suitsRerunFailed(prepared),
    expectsUpdates: control !== undefined,
    onEvent(event) {
      if (event.type === 'dropped' || event.type === 'tolerated')
        results.noteFailure(event.failure);
      if (event.type === 'dropped') arriving.noteDropped(event.failure);
      emit(event);
    },
    eventBacklog: hooks.eventBacklog,
    measured: hooks.measured,
    observer: hooks.observer,
    feeds: supervisor.feeds,
    signal: scope.toSignal(),
    transientRoot: keepIntermediates,
  });
  noteSkipped();
  return verdict === 'tolerated' ? TOLERATED : COMPLETED;
}

async function openInputs(
  { plan, inputs, context, upToDate }: Prepared,
  results: ResultWriter,
  arriving: ArrivingFiles,
  supervisor: Supervisor,
  { only, sampled }: RunHooks,
): Promise<Map<string, InputValue>> {
  const { emit } = supervisor;
  const values = new Map<string, InputValue>();
  for (const input of inputs) {
    const reader = {
      isSplit: isSplit(plan.machine, input.name),
      keepsSources: plan.sources !== undefined,
      ...arriving.optionsFor(input),
      emit,
    };
    const whole = await openInput(input, results.namerFor(input.name), context, reader);
    const isFiltered = only?.lines.length && input.lines && !readsStdin(input);
    const opened: InputValue = isFiltered
      ? changed(whole as ItemStream, () => failedLines(only))
      : ((await sampled?.(input, whole)) ?? whole);
    const isStream = !(opened instanceof LiveReference) && !isWhole(opened);
    const value = isStream ? withReceivedEvents(input.name, opened, emit) : opened;
    values.set(input.name, isFeed(value) ? supervisor.watchPipe(value) : value);
    if (
      input.parts.every((part) => part.kind === 'files') &&
      filesOf(input.parts).next().done &&
      !upToDate?.skipped.length
    ) {
      emit({ type: 'note', message: `the input ${input.name} has no files` });
    }
  }
  return values;
}

/** Wraps an input stream so that it emits a `received` event for each batch. */
function withReceivedEvents(
  input: string,
  stream: ItemStream,
  emit: Emit<CommandEvent>,
): ItemStream {
  return observed(stream, (batch) => {
    const pieces = stream.isSequence ? undefined : batch?.items;
    emit({
      type: 'received',
      input,
      items: stream.isSequence ? (batch?.length ?? 0) : 0,
      bytes: pieces?.reduce((sum, { roughSize }) => sum + roughSize, 0) ?? 0,
      ended: batch === undefined,
    });
  });
}

/** Collects outputs in `values`. Like a result file, an output appears only when complete. */
function inMemoryWriter(values: Map<string, ResultValue[]>): OutputWriter {
  return async (delivery) => {
    const { name, isSequence } = delivery.output;
    const parts: ResultValue[] = [];
    for (let items; (items = await delivery.nextBatch());) {
      for (const item of items) parts.push({ data: item.bytes(), source: item.source?.path });
    }
    const joined = (): Buffer => Buffer.concat(parts.map(({ data }) => data));
    values.set(name, isSequence ? parts : [{ data: joined(), source: undefined }]);
  };
}
