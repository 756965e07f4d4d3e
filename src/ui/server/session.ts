import { Failure } from '../../events/failure.js';
import { addSession, endSession } from '../accounts/accounts.js';
import { changeAccounts } from '../accounts/store.js';
import {
  getSession,
  getSignIn,
  redeemCode,
  type Session,
  setTrust,
  signIn,
  signOut,
} from '../api/session.js';
import type { Project } from './project.js';
import { type Caller, route, type ApiRoute } from './route.js';

export function sessionRoutes({ folder, trust, analyser, access }: Project): ApiRoute[] {
  const sessionOf = ({ name, role, tokenId }: Caller): Session => ({
    name,
    role,
    tokenId,
    folder,
    isTrusted: trust.isGiven,
  });
  return [
    route(getSession, (_, { caller }) => sessionOf(caller)),
    route(redeemCode, ({ code }) => {
      const token = access.redeem(code);
      if (token !== undefined) return { token };
      throw new Failure({ kind: 'NotSignedIn', message: 'that code has been used, or is too old' });
    }),
    route(getSignIn, (_, { caller }) => ({
      hasAccounts: access.hasAccounts,
      session: caller.role === 'anyone' ? undefined : sessionOf(caller),
    })),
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
