import { Argument, type Command, Option } from 'commander';

import { once } from '../../command-line/flags.js';
import type { Actions } from './actions.js';
import { setSeparateAction } from './separate-action.js';

const ROLES = ['viewer', 'member', 'admin'];

export function addUser(program: Command, actions: Actions): void {
  const user = program.command('user').description('look after the accounts of the web page');
  const forOne = (name: string, description: string): Command =>
    user.command(name).description(description).argument('<name>', "the user's name");

  const add = forOne('add', 'add an account; its password is asked for, or read from stdin')
    .addOption(new Option('--role <role>', 'what it may do').choices(ROLES).default('viewer'))
    .option('--no-password', 'for a script, which only uses API tokens');
  setSeparateAction(add, 'user add', actions);

  setSeparateAction(user.command('list').description('list the accounts'), 'user list', actions);

  const remove = forOne('remove', 'remove an account, with its sessions and API tokens');
  setSeparateAction(remove, 'user remove', actions);

  const password = forOne('password', "set a password, and end the account's sessions");
  setSeparateAction(password, 'user password', actions);

  const role = forOne('role', 'change what an account may do');
  setSeparateAction(role.addArgument(new Argument('<role>').choices(ROLES)), 'user role', actions);

  const token = forOne('token', 'print a new API token')
    .addOption(new Option('--label <text>', 'what it is for').conflicts(['list', 'revoke']))
    .addOption(new Option('--list', 'list the API tokens and sessions instead').conflicts('revoke'))
    .option('--revoke <id>', 'end one of those, or "all"', once);
  setSeparateAction(token, 'user token', actions);
}
