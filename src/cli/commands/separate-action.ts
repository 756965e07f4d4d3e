import type { Command } from 'commander';

import type * as Bundle from '../separate-bundle.js';
import type { Actions } from './actions.js';

/** Has dist/cli-separate.js run the command. */
export function setSeparateAction(
  command: Command,
  name: Bundle.SeparateCommand,
  { setAction }: Actions,
): void {
  setAction(command, async (stdio) => {
    const { runSeparate } = await loadSeparateBundle();
    return runSeparate(name, command.args, command.optsWithGlobals(), stdio);
  });
}

export async function loadSeparateBundle(): Promise<typeof Bundle> {
  const bundle = new URL('cli-separate.js', import.meta.url).href;
  return (await import(bundle)) as typeof Bundle;
}
