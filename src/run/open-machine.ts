import { dirname } from 'node:path';

import type { StepPlacement } from '../deploy/placement.js';
import { toFailure } from '../events/failure.js';
import { type MachineFile, readMachine } from '../io/machine-file.js';
import { Problems } from '../notation/problems.js';
import type { Machine } from '../plan/machine.js';
import { type Definitions, resolveMachine } from '../plan/resolve.js';
import { Host, type HostOptions } from '../project/host.js';
import type { RunSpec } from './spec.js';
import type { Supervisor } from './supervisor.js';

export interface OpenOptions extends Pick<
  HostOptions,
  'prewarmed' | 'onFrame' | 'load' | 'manifests'
> {
  /** Stands for the content of the machine's file. */
  readonly unsaved?: string;
}

export interface OpenMachine {
  readonly file: MachineFile;
  readonly host: Host;
  /** Undefined if there are no groups, or they were not contacted. */
  readonly placement: StepPlacement | undefined;
  readonly definitions: Definitions;
  readonly machine: Machine;
}

/** Reads a machine and finds its caps. If it has errors, all of them are thrown as one `Failure`. */
export async function openMachine(
  spec: RunSpec,
  supervisor: Supervisor,
  options: OpenOptions,
): Promise<OpenMachine> {
  const problems = new Problems();
  const file = await readMachine(
    spec.machine,
    supervisor.scope,
    spec.stdin,
    problems,
    options.unsaved,
  );
  const note = (thrown: unknown): undefined => {
    supervisor.scope.throwIfCancelled();
    problems.add(toFailure(thrown));
  };
  const opened = await findCaps(file, spec, supervisor, options, problems, note).catch(note);
  problems.throwIfAny();
  return opened!;
}

async function findCaps(
  file: MachineFile,
  { cartridges, modules, config, fabric, frozen, offline }: RunSpec,
  supervisor: Supervisor,
  { prewarmed, onFrame, load, manifests }: OpenOptions,
  problems: Problems,
  note: (thrown: unknown) => undefined,
): Promise<OpenMachine | undefined> {
  const { loaded } = file;
  const isIntact = problems.count === 0;
  const deployment = await supervisor.deployment();
  if (isIntact) deployment?.file.checkAgainst(loaded);
  const host = await Host.open({
    ...{
      cartridges,
      modules,
      config,
      fabric,
      frozen,
      offline,
      prewarmed,
      onFrame,
      load,
      manifests,
    },
    machineFolder: dirname(file.path ?? '.'),
    machine: loaded,
    isPrivate: true,
    onEvent: supervisor.emit,
    signal: supervisor.scope.toSignal(),
  });
  supervisor.hosts.push(host);
  const { text } = loaded.source;
  supervisor.history?.describe(file.path ?? text.trim().replace(/\s+/g, ' '), text);

  // Contacting a group makes it load code and may take long, so a broken machine skips that.
  const groups = deployment?.file.groups ?? [];
  const asksGroups = isIntact && load !== false;
  if (!asksGroups) host.catalog.notLoaded.push(...groups.map(({ name }) => `the group ${name}`));
  const placement = asksGroups ? await deployment?.placementFor(host) : undefined;
  const toRun = isIntact && supervisor.options.purpose === 'run';
  const own = await host.definitionsFor(loaded, toRun).catch(note);
  if (own === undefined) host.catalog.notLoaded.push('the registry');
  const definitions = own ? (placement?.definitionsFor(loaded, own) ?? own) : host.catalog;
  const machine = problems.attempt(() => resolveMachine(loaded, definitions, undefined, problems));
  if (problems.count > 0 && groups.length === 0) host.verifyCaps(loaded);
  return machine && { file, host, placement, definitions, machine };
}
