import type { Command } from 'commander';

import type { StderrPrinter } from '../../report/stderr-printer.js';
import type { GlobalFlags, Stdio } from '../../command-line/global-flags.js';

/** What a command that runs no machine is given. */
export interface CommandContext<Flags = object> {
  readonly words: readonly string[];
  readonly flags: GlobalFlags & Flags;
  readonly stdout: Stdio['stdout'];
  readonly printer: StderrPrinter;
}

/** Sets the action of a command that runs no machine. Its code is loaded only when it is used. */
type SetSimpleAction = <Flags>(
  command: Command,
  load: () => Promise<(context: CommandContext<Flags>) => Promise<number | void> | void>,
) => void;

/** Sets an action that returns its own exit status. */
export type SetAction = (command: Command, work: (stdio: Stdio) => Promise<number>) => void;

export interface Actions {
  readonly setSimpleAction: SetSimpleAction;
  readonly setAction: SetAction;
  readonly stdio: Stdio;
}

export function actionsFor(stdio: Stdio, onExit: (status: number) => void): Actions {
  const setAction: SetAction = (command, work) =>
    command.action(async () => onExit(await work(stdio)));
  const setSimpleAction: SetSimpleAction = (command, load) =>
    setAction(command, async ({ stdout }) => {
      const [{ runSimpleCommand }, work] = await Promise.all([
        import('../simple-command.js'),
        load(),
      ]);
      const flags = command.optsWithGlobals<Parameters<typeof work>[0]['flags']>();
      return runSimpleCommand(flags, stdio, (printer) =>
        work({ words: command.args, flags, stdout, printer }),
      );
    });
  return { setSimpleAction, setAction, stdio };
}
