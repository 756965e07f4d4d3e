import { usage } from '../../events/failure.js';
import {
  accountNamed,
  addAccount,
  addApiToken,
  removeAccount,
  revoke,
  setPassword,
  userOf,
} from '../accounts/accounts.js';
import { hashPassword } from '../accounts/passwords.js';
import { type Account, changeAccounts, readAccounts } from '../accounts/store.js';
import * as api from '../api/users.js';
import type { Project } from './project.js';
import { type Caller, route, type ApiRoute } from './route.js';

export function userRoutes({ access }: Project): ApiRoute[] {
  return [
    route(api.getAccount, (_, { caller }) => userOf(ownAccount(readAccounts(), caller))),
    route(api.changePassword, async ({ current, password }, { caller, address }) => {
      const { name } = ownAccount(readAccounts(), caller);
      const changeAccount = await access.checkPassword(name, current, address);
      const hash = await hashPassword(password);
      await changeAccount((account) => setPassword(account, hash, caller.tokenId));
    }),
    route(api.createToken, ({ label }, { caller }) =>
      changeAccounts((all) => ({ token: addApiToken(ownAccount(all, caller), label) })),
    ),
    route(api.revokeOwnToken, ({ id }, { caller }) =>
      changeAccounts((all) => revoke(ownAccount(all, caller), id)),
    ),

    route(api.listUsers, () => readAccounts().map(userOf)),
    route(api.addUser, async ({ name, role, password }) => {
      const hash = await hashPassword(password);
      await changeAccounts((all) => addAccount(all, name, role, hash));
    }),
    route(api.setRole, ({ name, role }) =>
      changeKeepingAnAdmin((all) => void (accountNamed(all, name).role = role)),
    ),
    route(api.resetPassword, async ({ name, password }, { caller }) => {
      const hash = await hashPassword(password);
      await changeAccounts((all) => setPassword(accountNamed(all, name), hash, caller.tokenId));
    }),
    route(api.revokeToken, ({ name, id }) =>
      changeAccounts((all) => revoke(accountNamed(all, name), id)),
    ),
    route(api.removeUser, ({ name }) => changeKeepingAnAdmin((all) => removeAccount(all, name))),
  ];
}

/** Found by the token, since the printed token's user may have the name of an account. */
function ownAccount(accounts: readonly Account[], { tokenId }: Caller): Account {
  const account = accounts.find(({ tokens }) => tokens.some(({ id }) => id === tokenId));
  if (!account) throw usage('this token belongs to no account');
  return account;
}

function changeKeepingAnAdmin(change: (accounts: Account[]) => void): Promise<void> {
  const isAdmin = ({ role }: Account): boolean => role === 'admin';
  return changeAccounts((accounts) => {
    const admin = accounts.find(isAdmin);
    change(accounts);
    if (admin && !accounts.some(isAdmin))
      throw usage(`${admin.name} is the last admin`, 'make another user an admin first');
  });
}
