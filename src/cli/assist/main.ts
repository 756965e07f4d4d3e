import type { CommandContext } from '../commands/actions.js';
import type { GlobalFlags, Stdio } from '../global-flags.js';
import { runSimpleCommand } from '../simple-command.js';

/*
 * The entry of dist/assist-cli.js, which is bundled apart so that no other command reads it. It has
 * its own copy of every class, so it prints its own errors.
 */

/** Each command declares the flags that it defines. */
type Work = (context: CommandContext<never>, stdio: Stdio) => Promise<number | void>;

const COMMANDS: Record<string, () => Promise<Work>> = {
  mcp: async () => (await import('./mcp.js')).mcp,
  build: async () => (await import('./build.js')).buildCommand,
};

export async function runAssist(
  name: string,
  words: readonly string[],
  flags: GlobalFlags,
  stdio: Stdio,
): Promise<number> {
  const work = await COMMANDS[name]!();
  return runSimpleCommand(flags, stdio, (printer) =>
    work({ words, flags: flags as never, stdout: stdio.stdout, printer }, stdio),
  );
}
