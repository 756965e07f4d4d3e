import { resolve } from 'node:path';

import { type Command, InvalidArgumentError } from 'commander';

import type { Rerun, RerunFlags } from '../rerun.js';
import { once, repeatable } from '../../command-line/flags.js';
import type { Actions } from './actions.js';

const ID = ['[id]', "a run's id, or its start (default: the last run in this folder)"] as const;
const UNIT_SECONDS: Readonly<Record<string, number>> = {
  s: 1,
  m: 60,
  h: 3600,
  d: 86_400,
  w: 604_800,
};

export function addHistory(program: Command, { setSimpleAction, stdio }: Actions): void {
  const runs = program
    .command('runs')
    .description('list the recorded runs, newest first')
    .option('--since <when>', 'only those since a time such as 30m, 1d or 2027-01-31', since);
  setSimpleAction(runs, async () => (await import('../history.js')).runs);

  const log = program
    .command('log')
    .description('print what happened in a run')
    .argument(...ID)
    .option('--failed', 'only the failures, with all that their items printed')
    .option('--item <text>', 'only the items whose file or line has this text', once)
    .option('-f, --follow', 'go on until the run ends');
  setSimpleAction(log, async () => (await import('../history.js')).log);

  const rerun = program
    .command('rerun')
    .description('run a recorded command again, in its folder')
    .argument(...ID)
    .option('--failed', 'only the input files, or lines, that failed')
    .option('-o, --output <dir>', 'write the results here instead', (path, earlier?: string) =>
      resolve(once(path, earlier)),
    )
    .option('--force', 'replace results that exist')
    .option('--keep-going', 'drop an item that fails, and carry on')
    .option('--resume', 'store each finished result, and reuse those of earlier runs')
    .option('--redo <step>', 'do this step again and replace what is stored', repeatable);
  let again: Rerun | undefined;
  setSimpleAction<RerunFlags>(rerun, async () => {
    const { prepareRerun } = await import('../rerun.js');
    return (context) => void (again = prepareRerun(context));
  });
  rerun.hook('postAction', async () => {
    if (again === undefined) return;
    const added = Object.entries({ ...rerun.optsWithGlobals(), only: again.only });
    program.hook('preAction', (_, command) => {
      for (const [key, value] of added)
        (key in program.opts() ? program : command).setOptionValue(key, value);
    });
    stdio.rerun = stdio.argv;
    stdio.variables = again.variables;
    await program.parseAsync((stdio.argv = again.words), { from: 'user' });
  });
}

function since(value: string): number {
  const [, count, unit] = /^(\d+(?:\.\d+)?)([smhdw])$/.exec(value) ?? [];
  if (unit) return Date.now() - Number(count) * UNIT_SECONDS[unit]! * 1000;
  // A date alone would be read as UTC.
  const time = /^\d{4}-\d\d-\d\d/.test(value)
    ? Date.parse(value.length === 10 ? `${value}T00:00` : value)
    : NaN;
  if (Number.isFinite(time)) return time;
  throw new InvalidArgumentError('It takes a time such as 30m, 12h, 1d, 2w or 2027-01-31.');
}
