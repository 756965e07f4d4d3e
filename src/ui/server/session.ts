import { Failure } from '../../events/failure.js';
import { addSession, endSession } from '../accounts/accounts.js';
import { changeAccounts } from '../accounts/store.js';
import { getSession, getSignIn, redeemCode, setTrust, signIn, signOut } from '../api/session.js';
import type { Project } from './project.js';
import { route, type Route } from './route.js';

export function sessionRoutes({ folder, trust, analyser, access }: Project): Route[] {
  return [
    route(getSession, (_, { caller }) => ({ ...caller, folder, isTrusted: trust.isGiven })),
    route(redeemCode, ({ code }) => {
      const token = access.redeem(code);
      if (token !== undefined) return { token };
      throw new Failure({ kind: 'NotSignedIn', message: 'that code has been used, or is too old' });
    }),
    route(getSignIn, () => ({ hasAccounts: access.hasAccounts })),
    route(signIn, async ({ name, password }, { address }) => {
      const changeAccount = await access.checkPassword(name, password, address);
      return { token: await changeAccount((account) => addSession(account, address)) };
    }),
    route(signOut, async (_, { caller: { tokenId } }) => {
      if (tokenId !== undefined) await changeAccounts((all) => endSession(all, tokenId));
    }),
    route(setTrust, async ({ isTrusted }) => {
      trust.set(isTrusted);
      if (!isTrusted) await analyser.stop();
    }),
  ];
}
