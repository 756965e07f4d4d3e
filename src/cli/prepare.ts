import { dirname } from 'node:path';

import type { Placement } from '../deploy/placement.js';
import type { Tell } from '../events/command-events.js';
import { usage } from '../events/failure.js';
import { RunArgumentLedger } from '../execute/ledger.js';
import { assumeLines, bindInputs } from '../io/inputs/bind.js';
import type { BoundInput } from '../io/inputs/input.js';
import { noPartner, pairFiles, type Pairing } from '../io/inputs/pairing.js';
import { type MachineFile, readMachine } from '../io/machine-file.js';
import type { Outlet } from '../io/outlet.js';
import { realPath } from '../io/paths.js';
import { ResultNaming } from '../io/results/naming.js';
import { suitsStdout } from '../io/results/to-stdout.js';
import { planMachine } from '../plan/layout/plan-machine.js';
import type { Step } from '../plan/machine.js';
import type { Farm, MachinePlan } from '../plan/plan.js';
import { resolveMachine } from '../plan/resolve.js';
import { Host, type HostOptions } from '../project/host.js';
import type { Scope } from '../stream/scope.js';
import { type ArgumentSurroundings, parseSetting, type Update, updatesFor } from './arguments.js';
import { requireFifo } from './control.js';
import type { Deployment } from './deployment.js';
import { hostOptionsOf, type RunFlags } from './flags.js';
import { inputRequest } from './input-request.js';

/** What a command lends to the preparation of a run. */
export interface Context {
  readonly flags: RunFlags;
  readonly stdout: Outlet;
  readonly spare?: HostOptions['spare'];
  readonly scope: Scope;
  readonly onEvent: Tell;
  readonly onFrame?: HostOptions['onFrame'];
  /** The command closes the host, whatever happens next. */
  readonly onHost: (host: Host) => void;
  /** Nothing without `--deploy`. The command closes it too. */
  readonly deployment: () => Promise<Deployment | undefined>;
}

/** All that is decided before a run. `check` shows it, and `run` carries it out. */
export interface Prepared {
  readonly file: MachineFile;
  readonly host: Host;
  readonly plan: MachinePlan;
  /** Nothing if there are no groups. */
  readonly placement: Placement | undefined;
  readonly inputs: readonly BoundInput[];
  readonly pairings: readonly Pairing[];
  readonly updates: readonly Update[];
  readonly ledger: RunArgumentLedger;
  readonly toFiles: boolean;
  readonly naming: ResultNaming;
  /** The files that the run reads besides its inputs. */
  readonly alsoRead: readonly string[];
  readonly around: ArgumentSurroundings;
}

export async function prepare(
  word: string,
  words: readonly string[],
  context: Context,
  toRun = false,
): Promise<Prepared> {
  const { flags, scope, onEvent } = context;
  if (flags.runtime) throw usage('--runtime is for flows', "a machine's steps run in processes");
  const settings = (flags.arg ?? []).map((written) => parseSetting(written, '--arg'));
  const argumentFiles = settings.flatMap(({ value }) => ('path' in value ? [value.path] : []));
  const request = inputRequest(words, flags, [word, ...argumentFiles]);
  if (flags.control !== undefined) requireFifo(flags.control);
  const file = await readMachine(word, scope);

  const deployment = await context.deployment();
  deployment?.file.checkAgainst(file.loaded);
  const host = await Host.open({
    ...hostOptionsOf(flags),
    machineFolder: dirname(file.path ?? '.'),
    isPrivate: true,
    spare: context.spare,
    onEvent,
    onFrame: context.onFrame,
    signal: scope.toSignal(),
  });
  context.onHost(host);
  const placement = await deployment?.placementFor(host);
  const own = await host.definitionsFor(file.loaded, toRun);
  const definitions = placement?.definitionsFor(file.loaded, own) ?? own;
  let machine = resolveMachine(file.loaded, definitions);

  const around = { scope, folder: host.folder, own: ownPaths(file, flags), definitions };
  const bound = await bindInputs(machine, request, around, definitions);
  const planned = toRun
    ? bound
    : [...bound, ...(await assumeLines(machine, bound, request, definitions))];
  const types = new Map(planned.flatMap(({ name, type }) => (type ? [[name, type] as const] : [])));
  const isOutdated = toRun && bound.length === machine.inputs.length && (await host.learnPools());
  if (types.size > 0 || isOutdated) machine = resolveMachine(file.loaded, definitions, types);

  await placement?.place(machine, onEvent);
  const farms = deployment?.file.farms(machine);
  const farmOf = (step: Step): Farm | undefined =>
    flags.workers || farms?.has(step)
      ? { workers: flags.workers ?? 1, emit: 'on_demand', collect: 'ordered', ...farms?.get(step) }
      : undefined;
  const planWith = (resultsPerFile: boolean): MachinePlan =>
    planMachine(machine, {
      inputs: new Map(planned.map(({ name, shape }) => [name, shape])),
      poolsOf: host.poolsOf,
      farmOf,
      mapFailure: flags.keepGoing ? 'DropItem' : 'Fail',
      captureIntermediates: flags.keepIntermediates !== undefined,
      resume: flags.resume === true,
      resultsPerFile,
    });
  const mayUseStdout = machine.outputs.length === 1 && flags.output === undefined && !flags.json;
  const flat = mayUseStdout ? planWith(false) : undefined;
  const toFiles =
    machine.outputs.length > 0 && !(flat && suitsStdout(flat.outputs[0]!, context.stdout));
  const plan = flat && !toFiles ? flat : planWith(true);
  placement?.adopt(plan);
  const pairings = plan.zippedFiles.map((names) =>
    pairFiles(names.map((name) => bound.find((input) => input.name === name)!)),
  );
  const paired = pairings.flatMap((pairing) => pairing.inputs);
  const inputs = bound.map((input) => paired.find(({ name }) => name === input.name) ?? input);
  const unpaired = pairings.flatMap((pairing) => pairing.unpaired);
  if (unpaired.length > 0 && !flags.keepGoing) throw noPartner(unpaired);
  const naming = new ResultNaming(plan, inputs, flags.output ?? '.', file.stem);
  if (toFiles) naming.refuseFeedback();

  const updates = await updatesFor(settings, machine, around);
  const ledger = new RunArgumentLedger(plan, updates);
  const alsoRead = [...file.files, ...argumentFiles, flags.filesFrom ?? '', ...recordFiles(flags)];
  return {
    file,
    host,
    plan,
    placement,
    inputs,
    pairings,
    updates,
    ledger,
    toFiles,
    naming,
    alsoRead,
    around,
  };
}

function recordFiles({ events, trace, traceFrames }: RunFlags): string[] {
  return [events, trace, traceFrames].filter((path) => path !== undefined);
}

/** What a folder or a glob must not give back as input: the machine, and all that the run writes. */
function ownPaths({ files }: MachineFile, flags: RunFlags): Set<string> {
  const written = [flags.output, flags.keepIntermediates, ...recordFiles(flags)];
  return new Set([...files, ...written.filter((path) => path !== undefined).map(realPath)]);
}
