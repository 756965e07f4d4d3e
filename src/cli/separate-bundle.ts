import type { CommandContext } from './commands/actions.js';
import type { GlobalFlags, Stdio } from './global-flags.js';
import { runSimpleCommand } from './simple-command.js';

/*
 * The entry of dist/cli-separate.js: the commands with large libraries, which no other command should
 * have to read. It has its own copy of every class, so it prints its own errors.
 */

/** Each command declares the flags that it defines. */
type Work = (context: CommandContext<never>, stdio: Stdio) => Promise<number | void> | void;

const COMMANDS = {
  mcp: async () => (await import('./assist/mcp.js')).mcp,
  build: async () => (await import('./assist/build.js')).buildCommand,
  ui: async () => (await import('./ui.js')).ui,
  'user add': async () => (await import('./user.js')).add,
  'user list': async () => (await import('./user.js')).list,
  'user remove': async () => (await import('./user.js')).remove,
  'user password': async () => (await import('./user.js')).password,
  'user role': async () => (await import('./user.js')).role,
  'user token': async () => (await import('./user.js')).token,
} satisfies Record<string, () => Promise<Work>>;

export type SeparateCommand = keyof typeof COMMANDS;

export async function runSeparate(
  name: SeparateCommand,
  words: readonly string[],
  flags: GlobalFlags,
  stdio: Stdio,
): Promise<number> {
  const work: Work = await COMMANDS[name]();
  return runSimpleCommand(flags, stdio, (printer) =>
    work({ words, flags: flags as never, stdout: stdio.stdout, printer }, stdio),
  );
}
