import type { Command } from 'commander';

import type { Voice } from '../../report/voice.js';
import type { GlobalFlags, Stdio } from '../global-flags.js';

/** What a command that runs no machine is given. */
export interface Errand<Flags = object> {
  readonly words: readonly string[];
  readonly flags: GlobalFlags & Flags;
  readonly stdout: Stdio['stdout'];
  readonly voice: Voice;
}

/** Gives a command its work, whose code is loaded only when the command is the one asked for. */
type Assign = <Flags>(
  command: Command,
  load: () => Promise<(errand: Errand<Flags>) => Promise<void> | void>,
) => void;

/** The same for a command that has a session, and answers with its own exit status. */
export type Conduct = (command: Command, work: (stdio: Stdio) => Promise<number>) => void;

export interface Assignments {
  readonly assign: Assign;
  readonly conduct: Conduct;
}

export function assignments(stdio: Stdio, onExit: (status: number) => void): Assignments {
  const conduct: Conduct = (command, work) => command.action(async () => onExit(await work(stdio)));
  const assign: Assign = (command, load) =>
    conduct(command, async ({ stdout }) => {
      const [{ runErrand }, work] = await Promise.all([import('../errand.js'), load()]);
      const flags = command.optsWithGlobals<Parameters<typeof work>[0]['flags']>();
      return runErrand(flags, stdio, (voice) =>
        work({ words: command.args, flags, stdout, voice }),
      );
    });
  return { assign, conduct };
}
