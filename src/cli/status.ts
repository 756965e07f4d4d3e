import { Scope } from '../async/scope.js';
import { ignore } from '../async/waiting.js';
import type { WorkerStatus } from '../deploy/connection.js';
import { DeployFile } from '../deploy/deploy-file.js';
import type { Group } from '../deploy/groups.js';
import { kindOf } from '../deploy/kinds.js';
import { printable } from '../events/escape.js';
import { type Failure, toFailure, usage } from '../events/failure.js';
import { EXIT } from '../events/verdict.js';
import { table } from '../report/table.js';
import type { CommandContext } from './commands/actions.js';

interface GroupStatus {
  readonly group: Group;
  readonly workers: readonly WorkerStatus[];
  /** Why it is missing. */
  readonly failure?: Failure;
}

/** `capdag status`: a line for each group and each worker, or with `--json` an array of groups. */
export async function status(context: CommandContext<{ deploy: string }>): Promise<number> {
  const { flags, stdout, printer } = context;
  const file = new DeployFile(flags.deploy);
  if (file.groups.length === 0) throw usage(`${file.path} has no groups`, 'add [groups.NAME]');
  await file.secret.key();
  const ask = async (group: Group): Promise<GroupStatus> => {
    try {
      const kind = await kindOf(group);
      return {
        group,
        workers: await kind.status(group, { file, scope: new Scope(), emit: ignore }),
      };
    } catch (thrown) {
      return { group, workers: [], failure: toFailure(thrown) };
    }
  };
  const all = await Promise.all(file.groups.map(ask));
  if (flags.json) stdout.write(printable(all.map(recordOf)));
  else for (const line of table(all.flatMap(rowsOf))) stdout.write(`${line}\n`);
  const failures = all.flatMap(({ failure }) => failure ?? []);
  for (const failure of failures) printer.error(failure);
  return failures.length > 0 ? EXIT.failed : EXIT.completed;
}

function recordOf({ group: { name, kind, address }, workers, failure }: GroupStatus): object {
  const own = { name, kind, address, up: failure === undefined, problem: failure?.message };
  return kind === 'fleet' ? { ...own, workers } : own;
}

function rowsOf({ group: { name, kind, address }, workers, failure }: GroupStatus): string[][] {
  const counted = (count: number, word: string): string =>
    `${count} ${word}${count === 1 ? '' : 's'}`;
  const size = kind === 'fleet' && !failure ? counted(workers.length, 'worker') : '';
  return [
    [name, address, failure ? 'missing' : 'up', size],
    ...workers.map(({ host, pid, runs, problem }) => [
      '',
      `${host}, pid ${pid}`,
      problem ? 'unfit' : 'up',
      problem ?? (runs > 0 ? `in ${counted(runs, 'run')}` : 'idle'),
    ]),
  ];
}
