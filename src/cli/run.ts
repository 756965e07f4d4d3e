import type { Tell } from '../events/command-events.js';
import { EXIT } from '../events/verdict.js';
import { executePlan } from '../execute/execute-plan.js';
import type { InputValue, PipelineResult } from '../execute/options.js';
import { requireAllBound } from '../io/inputs/bind.js';
import { filesOf, isPiped } from '../io/inputs/input.js';
import { openInput } from '../io/inputs/open.js';
import { noPartner } from '../io/inputs/pairing.js';
import { bytesIn } from '../io/inputs/size.js';
import { Results } from '../io/results/results.js';
import { isSplit, nodesReadBy } from '../plan/machine.js';
import { LARGE_INPUT_BYTES } from '../project/bundled/processes.js';
import { isLiveSource } from '../relay/activity.js';
import { isFeed } from '../stream/feed.js';
import { LiveReference } from '../stream/live-selector.js';
import { isWhole } from '../stream/value.js';
import { takeControl } from './control.js';
import type { Deployment } from './deployment.js';
import { isFlow, type RunFlags } from './flags.js';
import type { Stdio } from './global-flags.js';
import { type Context, prepare, type Prepared } from './prepare.js';
import { guardCaptures } from './record-files.js';
import { Session } from './session.js';
import { beginReport, telling } from './watch.js';

/** `capdag run`. */
export async function perform(
  machine: string,
  words: string[],
  flags: RunFlags,
  stdio: Stdio,
  beforeDeploying?: (deployment: Deployment, context: Context) => Promise<void>,
): Promise<number> {
  const session = new Session(flags, stdio, 'stop');
  return session.conduct([machine, ...words], async () => {
    if (isFlow(machine) || flags.group !== undefined) await stdio.spare?.dismiss();
    if (isFlow(machine)) {
      const { runFlow } = await import('./flow/run.js');
      const { context } = session;
      const launch =
        beforeDeploying && (async () => beforeDeploying((await context.deployment())!, context));
      return runFlow(machine, words, session, launch);
    }
    const deployment = await session.context.deployment();
    if (deployment?.follower) {
      const { follow } = await import('./serve.js');
      return follow(deployment.follower, deployment.file, machine, session);
    }
    if (deployment) await beforeDeploying?.(deployment, session.context);
    const prepared = await prepare(machine, words, session.context, true);
    const result = await execute(prepared, session);
    const isPartial = prepared.pairings.some(({ unpaired }) => unpaired.length > 0);
    const verdict = isPartial ? 'tolerated' : result.verdict;
    return { outcome: verdict, exit: EXIT[verdict] };
  });
}

async function execute(prepared: Prepared, session: Session): Promise<PipelineResult> {
  const { plan, host, inputs, ledger, around } = prepared;
  const { interrupts, report, context } = session;
  const { flags, stdout, scope } = context;
  if (flags.filesFrom !== undefined) session.keepRecordsOutOf(pathsIn(inputs));
  if (flags.keepIntermediates !== undefined)
    guardCaptures(flags.keepIntermediates, plan, pathsIn(inputs));
  requireAllBound(plan.machine, inputs);
  ledger.requireComplete();

  const resume = flags.resume
    ? (await import('./resume.js')).resuming(prepared, session)
    : undefined;
  const results = new Results({
    ...prepared,
    force: flags.force === true,
    written: resume?.written,
    isLive: hasFeed(prepared),
    stdout,
    terminator: flags.null ? '\0' : '\n',
    unlisted: flags.json === true,
    guard: host.reaper,
    tell: report.tell,
  });
  session.atEnd(() => results.close());
  interrupts.hasResultFiles = prepared.toFiles;
  await results.prepare(scope);
  if (flags.stats || flags.trace || flags.traceFrames) {
    (await import('./measures.js')).addMeasures(session);
  }
  await host.prepare(plan, sizeOf(prepared, flags));
  const values = new Map<string, InputValue>();
  for (const input of inputs) {
    const opened = await openInput(input, results.namerFor(input.name), around, {
      isSplit: isSplit(plan.machine, input.name),
      tell: report.tell,
    });
    const flows = !(opened instanceof LiveReference) && !isWhole(opened);
    const value = flows ? telling(input.name, opened, report.tell) : opened;
    values.set(input.name, isFeed(value) ? interrupts.watch(value) : value);
    if (input.parts.every((part) => part.kind === 'files') && filesOf(input.parts).next().done) {
      report.tell({ type: 'note', message: `the input ${input.name} has no files` });
    }
  }
  const { control } = flags;
  if (control !== undefined) {
    session.beside((own) => takeControl(control, ledger, { ...around, scope: own }, report.tell));
  }

  scope.throwIfCancelled();
  await beginReport(prepared, session);
  tellUnpaired(prepared, report.tell);
  interrupts.begin();
  return executePlan(plan, resume?.runtime ?? host.runtime, {
    inputs: values,
    ledger,
    writeOutput: results.write,
    onAbsent: results.removeOlder,
    jobs: flags.jobs,
    expectsUpdates: flags.control !== undefined,
    onEvent: report.tell,
    eventBacklog: () => session.records.backlog(),
    measured: flags.stats ?? flags.trace !== undefined,
    feeds: interrupts.feeds,
    signal: scope.toSignal(),
    transientRoot: flags.keepIntermediates,
  });
}

/** Each is put down to the first step that reads its input. */
function tellUnpaired({ pairings, plan }: Prepared, tell: Tell): void {
  for (const unpaired of pairings.flatMap((pairing) => pairing.unpaired)) {
    const { name, index, cap } = plan.machine.steps.find((step) =>
      nodesReadBy(step).includes(unpaired.input),
    )!;
    const [source, failure] = [unpaired.file.path, noPartner([unpaired])];
    tell({
      type: 'dropped',
      step: name,
      index,
      urn: cap.urn.toString(),
      item: undefined,
      source,
      failure,
    });
  }
}

function pathsIn(inputs: Prepared['inputs']): Iterable<string> {
  return {
    *[Symbol.iterator]() {
      for (const { parts } of inputs) for (const { path } of filesOf(parts)) yield path;
    },
  };
}

/** Nothing where the user has laid the processes out, which then stay so whatever the size. */
function sizeOf(prepared: Prepared, { workers, deploy }: RunFlags): number | undefined {
  if (workers !== undefined || deploy !== undefined || hasFeed(prepared)) return undefined;
  const bytes = bytesIn(prepared.inputs, LARGE_INPUT_BYTES);
  const args = prepared.updates.flatMap(({ values }) => values);
  return bytes === undefined ? undefined : args.reduce((sum, { load }) => sum + load, bytes);
}

function hasFeed({ inputs, plan }: Prepared): boolean {
  const isFed = inputs.some((input) => isPiped(input) || input.shape.reference);
  return isFed || plan.machine.steps.some(({ cap }) => isLiveSource(cap));
}
