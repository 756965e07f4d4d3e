import { cancellation, Scope } from '../async/scope.js';
import { ignore } from '../async/waiting.js';
import { DeployFile } from '../deploy/deploy-file.js';
import { type Group, titleOf } from '../deploy/groups.js';
import { readBootstrap } from '../deploy/launch/bootstrap.js';
import { kindOf } from '../deploy/kinds.js';
import type { ServeOptions } from '../deploy/connection.js';
import type { CommandEvent } from '../events/command-events.js';
import type { Emit } from '../events/events.js';
import { COMPLETED, EXIT, type Verdict } from '../events/verdict.js';
import { machineIfReadable, readMachine } from '../io/machine-file.js';
import { Problems } from '../notation/problems.js';
import { Host, type HostOptions } from '../project/host.js';
import { printNote } from '../report/notes.js';
import type { StderrPrinter } from '../report/stderr-printer.js';
import {
  type CapFlags,
  hostOptionsOf,
  machineFolderOf,
  type ServeFlags,
} from '../command-line/flags.js';
import type { Stdio } from '../command-line/global-flags.js';
import type { CommandSession } from './session.js';
import { exitFor, onEndingSignals } from './signals.js';
import { runSimpleCommand } from './simple-command.js';

/** `capdag serve`. */
export async function main(flags: ServeFlags, stdio: Stdio): Promise<number> {
  const scope = new Scope();
  const stop = (why: string): void => scope.cancel(cancellation('ABORTED', 'environment', why));
  let status: number = EXIT.completed;
  onEndingSignals((signal) => {
    status = exitFor(signal);
    stop(`it was stopped by ${signal}`);
  });
  const failed = await runSimpleCommand(flags, stdio, async (printer) => {
    const { file, machineFolder } = flags.attached
      ? await readBootstrap(process.stdin, flags.deploy, () => stop('its launcher has gone'))
      : { file: new DeployFile(flags.deploy), machineFolder: '.' };

    const emit: Emit<CommandEvent> = (event) => printNote(event, printer);
    const serving = { file, scope, emit, once: flags.attached === true };
    const problems = new Problems();
    const read =
      flags.machine === undefined
        ? undefined
        : await readMachine(flags.machine, scope, undefined, problems);
    problems.throwIfAny();
    const project = {
      machineFolder: flags.machine ? machineFolderOf(flags.machine) : machineFolder,
      machine: read?.loaded,
    };
    await serveGroup(file.group(flags.group), serving, flags, project, printer);
  });
  return failed || status;
}

/** `capdag run --group`, for a group that does not drive. */
export async function follow(
  group: Group,
  file: DeployFile,
  machine: string,
  session: CommandSession,
): Promise<Verdict> {
  const { flags } = session;
  const { scope, emit } = session.supervisor;
  session.interrupts.mayStop = false;
  const serving = { file, scope, emit, once: true };
  const verdict = await serveGroup(
    group,
    serving,
    flags,
    { machineFolder: machineFolderOf(machine), machine: await machineIfReadable(machine) },
    session.printer,
  );
  if (verdict !== undefined) return verdict;
  scope.throwIfCancelled();
  return COMPLETED;
}

async function serveGroup(
  group: Group,
  serving: Omit<ServeOptions, 'openHost' | 'onReady'>,
  flags: CapFlags,
  project: Pick<HostOptions, 'machineFolder' | 'machine'>,
  printer: StderrPrinter,
): Promise<Verdict | undefined> {
  const { file, scope, emit } = serving;
  // A missing or short secret throws here. The key is then made while the caps are loaded.
  file.secret.key().catch(ignore);
  const hostOptions = {
    ...hostOptionsOf(flags),
    ...project,
    onEvent: emit,
    signal: scope.toSignal(),
  };
  try {
    return await (
      await kindOf(group)
    ).serve(group, {
      ...serving,
      offline: flags.offline === true,
      openHost: () => Host.openWithPinned(hostOptions),
      onReady: () => printer.printAlways([`Serving ${titleOf(group)}`]),
    });
  } catch (thrown) {
    if (thrown !== scope.reason) throw thrown;
  }
}
