import { Command, CommanderError } from 'commander';

import { ignore } from '../async/waiting.js';
import { withoutCredentials } from '../events/credentials.js';
import { usage } from '../events/failure.js';
import { addRunFlags, addRunOnlyFlags, isFlow, type RunFlags } from './flags.js';
import { addGlobalFlags } from './global-flags.js';
import { specOf } from './run-spec.js';

/** It has the flags of `capdag run`, and prints and runs nothing. */
export function runParser(): Command {
  const run = new Command().exitOverride().helpOption(false).configureOutput({ writeErr: ignore });
  addGlobalFlags(run);
  return addRunOnlyFlags(addRunFlags(run.argument('[words...]')));
}

/** The paths of `--input NAME=@PATH`. */
export function namedFilesOf({ input = [] }: RunFlags): string[] {
  return input.flatMap((each) => /^[^=]*=@(.*)/s.exec(each)?.[1] ?? []);
}

/**
 * Parses the words after `capdag` as the command would, and runs nothing. Throws for words that it
 * would refuse. Returns the paths that they give as inputs.
 */
export function inputsOfRun(words: readonly ['run', ...string[]]): string[] {
  const run = runParser();
  try {
    run.parse(words.slice(1), { from: 'user' });
  } catch (thrown) {
    if (!(thrown instanceof CommanderError)) throw thrown;
    const [message = '', guess] = withoutCredentials(thrown.message).split(/\n\(Did you mean /);
    const hint = guess ? `did you mean ${guess.slice(0, -1)}` : '`capdag run --help` has the flags';
    throw usage(message.replace(/^error: /, ''), hint);
  }
  const [[machine = '', ...files], flags] = [run.args, run.opts<RunFlags>()];
  // A flow decides for itself what its words mean.
  if (isFlow(machine)) return [];
  specOf(machine, files, flags);
  return [...files, ...namedFilesOf(flags), ...(flags.filesFrom ? [flags.filesFrom] : [])];
}
