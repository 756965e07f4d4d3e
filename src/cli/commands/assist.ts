import type { Command } from 'commander';

import type * as Assist from '../assist/main.js';
import type { Actions } from './actions.js';

/** Has dist/assist-cli.js run the command of this name. */
export function setAssistAction(command: Command, { setAction }: Actions): void {
  setAction(command, async (stdio) => {
    const bundle = new URL('assist-cli.js', import.meta.url).href;
    const { runAssist } = (await import(bundle)) as typeof Assist;
    return runAssist(command.name(), command.args, command.optsWithGlobals(), stdio);
  });
}
