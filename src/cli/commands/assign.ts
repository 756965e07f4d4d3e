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
export type Assign = <Flags>(
  command: Command,
  load: () => Promise<(errand: Errand<Flags>) => Promise<void> | void>,
) => void;

export function assigner(stdio: Stdio, onExit: (status: number) => void): Assign {
  return (command, load) =>
    command.action(async () => {
      const [{ runErrand }, work] = await Promise.all([import('../errand.js'), load()]);
      const { stdout } = stdio;
      const flags = command.optsWithGlobals<Parameters<typeof work>[0]['flags']>();
      const words = command.args;
      onExit(await runErrand(flags, stdio, (voice) => work({ words, flags, stdout, voice })));
    });
}
