import { type Command, InvalidArgumentError } from 'commander';
import { addRunFlags, repeatable } from '../../command-line/flags.js';
import type { Actions } from './actions.js';

export function addEach(program: Command, { setAction }: Actions): void {
  const each = program
    .command('each')
    .description('run a program for each file, or for each line of stdin')
    .usage('[options] [inputs...] -- program [words...]')
    .argument(
      '[inputs...]',
      'files, folders or globs; in the words after --, {} is the item, and {output} a file to write',
    )
    .optionsGroup('The command:')
    .option('--pipe', 'give the item on stdin, and not as the last word')
    .option('--retry <n>', 'try a failed item again, up to this many times', amount)
    .option('--rate <n>', 'start at most this many a second', amount)
    .option('--timeout <n>', 'seconds for one attempt', amount)
    .option('--ok-exit <list>', 'the exit statuses that count as success, such as 0,1', statuses)
    .option(
      '--depends <path>',
      'a file, folder, glob or $VARIABLE that --resume covers',
      repeatable,
    )
    .option('--dry-run', 'show the first commands, and the machine and capdag.toml to keep');
  addRunFlags(each);
  setAction(each, async (stdio) => {
    // Commander drops the `--`.
    const { rawArgs } = program as Command & { rawArgs: string[] };
    const words = rawArgs.includes('--') ? rawArgs.slice(rawArgs.indexOf('--') + 1) : [];
    const inputs = each.args.slice(0, each.args.length - words.length);
    return (await import('../each.js')).main(inputs, words, each.optsWithGlobals(), stdio);
  });
}

function statuses(value: string): number[] {
  const all = value.split(',');
  if (all.every((each) => /^\d+$/.test(each) && Number(each) <= 255)) return all.map(Number);
  throw new InvalidArgumentError('It takes numbers from 0 to 255, with commas between.');
}

function amount(value: string): number {
  if (/^(\d+|\d*\.\d+)$/.test(value)) return Number(value);
  throw new InvalidArgumentError('It takes a number.');
}
