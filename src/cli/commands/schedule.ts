import type { Command } from 'commander';

import type { Actions } from './actions.js';
import { setSeparateAction } from './separate-action.js';

export function addSchedule(program: Command, actions: Actions): void {
  const schedule = program
    .command('schedule')
    .description('run machines at the times that capdag.toml gives');

  const list = schedule.command('list').description('show the next turn and last outcome of each');
  setSeparateAction(list, 'schedule list', actions);

  const run = schedule
    .command('run')
    .description('run one now, with its retries and notifications')
    .argument('<name>', 'as in [schedules.NAME]');
  setSeparateAction(run, 'schedule run', actions);

  const serve = schedule.command('serve').description('run them all on time, until a signal');
  setSeparateAction(serve, 'schedule serve', actions);
}
