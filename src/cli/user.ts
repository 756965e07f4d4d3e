import { escapeLines } from '../events/escape.js';
import { counted } from '../report/format.js';
import { table } from '../report/table.js';
import { localTime } from '../run/history/story.js';
import {
  accountNamed,
  addAccount,
  addApiToken,
  checkNewName,
  removeAccount,
  revoke,
  setPassword,
  userOf,
} from '../ui/accounts/accounts.js';
import { hashPassword } from '../ui/accounts/passwords.js';
import { changeAccounts, readAccounts } from '../ui/accounts/store.js';
import type { AccountRole } from '../ui/api/users.js';
import { askPassword } from './ask-password.js';
import type { CommandContext } from './commands/actions.js';
import type { Stdio } from '../command-line/global-flags.js';
import { jsonLine } from './history.js';

const RIGHTS: Record<AccountRole, string> = {
  viewer: 'a viewer, who sees runs and results',
  member: 'a member, who edits and runs. That is as good as a shell on this host',
  admin: 'an admin, who edits, runs and manages users. That is as good as a shell on this host',
};

/** `capdag user add`. */
export async function add(
  { words: [name = ''], flags, printer }: CommandContext<{ role: AccountRole; password: boolean }>,
  { stderr }: Stdio,
): Promise<void> {
  checkNewName(readAccounts(), name);
  const hash = flags.password ? await hashPassword(await askPassword(name, stderr)) : undefined;
  await changeAccounts((all) => addAccount(all, name, flags.role, hash));
  printer.print(`Added ${name} as ${RIGHTS[flags.role]}.`);
}

/** `capdag user list`. */
export function list(context: CommandContext): void {
  const users = readAccounts().map((account) => {
    const { name, role, created, tokens } = userOf(account);
    const sessions = tokens.filter(({ kind }) => kind === 'session').length;
    return { name, role, created, sessions, tokens: tokens.length - sessions };
  });
  show(context, users, 'There is no account. `capdag user add NAME --role admin` makes one.');
}

/** `capdag user remove`. */
export async function remove({ words: [name = ''], printer }: CommandContext): Promise<void> {
  await changeAccounts((all) => removeAccount(all, name));
  printer.print(`Removed ${name}.`);
}

/** `capdag user password`. */
export async function password(
  { words: [given = ''], printer }: CommandContext,
  { stderr }: Stdio,
): Promise<void> {
  const { name, tokens } = accountNamed(readAccounts(), given);
  const hash = await hashPassword(await askPassword(name, stderr));
  await changeAccounts((all) => setPassword(accountNamed(all, name), hash));
  printer.print(`Set the password of ${name}, who is now signed out everywhere.`);
  const { length } = tokens.filter(({ kind }) => kind === 'api');
  if (length > 0)
    printer.print(
      `That leaves ${counted(length, 'API token')}: see \`capdag user token ${name} --list\`.`,
    );
}

/** `capdag user role`. */
export async function role({ words, printer }: CommandContext): Promise<void> {
  const [name, role] = words as [string, AccountRole];
  await changeAccounts((all) => (accountNamed(all, name).role = role));
  printer.print(`${name} is now ${RIGHTS[role]}.`);
}

/** `capdag user token`. */
export async function token(
  context: CommandContext<{ label?: string; list?: true; revoke?: string }>,
): Promise<void> {
  const { words, flags, stdout, printer } = context;
  const [[name = ''], { label = '', revoke: id }] = [words, flags];
  if (flags.list) {
    const { tokens } = userOf(accountNamed(readAccounts(), name));
    show(context, tokens, `${name} has no API token and no session.`);
  } else if (id !== undefined) {
    await changeAccounts((all) => revoke(accountNamed(all, name), id));
    printer.print(`Revoked ${id === 'all' ? 'every API token and session' : id} of ${name}.`);
  } else {
    const token = await changeAccounts((all) => addApiToken(accountNamed(all, name), label));
    stdout.write(flags.json ? jsonLine({ token }) : `${token}\n`);
    printer.print('This is the only time that the token is shown.');
  }
}

/** As a table, or under `--json` as JSON Lines. */
function show(
  { flags, stdout, printer }: CommandContext,
  records: readonly object[],
  ifNone: string,
): void {
  if (flags.json) return stdout.write(records.map(jsonLine).join(''));
  if (!records[0]) return printer.print(ifNone);
  const cellOf = ([key, value]: [string, string | number | null]): string =>
    value && ['created', 'expires'].includes(key)
      ? localTime(String(value))
      : String(value ?? 'never');
  const rows = records.map((each) => Object.entries(each).map(cellOf));
  stdout.write(escapeLines(table([Object.keys(records[0]), ...rows])));
}
