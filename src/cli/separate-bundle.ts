import type { FailureFacts } from '../events/failure.js';
import type { CommandContext } from './commands/actions.js';
import type { GlobalFlags, Stdio } from '../command-line/global-flags.js';
import { runSimpleCommand } from './simple-command.js';

/*
 * The entry of dist/cli-separate.js: the commands with large libraries, which no other command should
 * have to read. It has its own copy of every class, so it prints its own errors.
 */

/** Each command declares the flags that it defines. */
type Work = (
  context: CommandContext<never>,
  stdio: Stdio,
) => Promise<number | void> | number | void;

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
  'schedule list': async () => (await import('./schedule.js')).list,
  'schedule run': async () => (await import('./schedule.js')).run,
  'schedule serve': async () => (await import('./schedule.js')).serve,
} satisfies Record<string, () => Promise<Work>>;

export type SeparateCommand = keyof typeof COMMANDS;

export async function runSeparate(
  name: SeparateCommand,
  words: readonly string[],
  flags: GlobalFlags,
  stdio: Stdio,
): Promise<number> {
  const work: Work = await COMMANDS[name]();
  return runSimpleCommand(flags, stdio, async (printer) =>
    work({ words, flags: flags as never, stdout: stdio.stdout, printer }, stdio),
  );
}

/** For `check`, which makes failures of its own class from them. */
export async function scheduleMistakes(configPath: string): Promise<FailureFacts[]> {
  const { mistakesIn } = await import('../schedule/schedule.js');
  const { configAt } = await import('../project/config-file.js');
  return mistakesIn(configAt(configPath, undefined)).map(({ kind, message, hint, at }) => ({
    kind,
    message,
    hint,
    at,
  }));
}
