import { Failure } from '../../events/failure.js';
import { getSession, redeemCode, setTrust } from '../api/session.js';
import type { Project } from './project.js';
import { route, type Route } from './route.js';

export function sessionRoutes({ folder, trust, access }: Project): Route[] {
  return [
    route(getSession, (_, { caller }) => ({ ...caller, folder, isTrusted: trust.isGiven })),
    route(redeemCode, ({ code }) => {
      const token = access.redeem(code);
      if (token !== undefined) return { token };
      throw new Failure({ kind: 'NotSignedIn', message: 'that code has been used, or is too old' });
    }),
    route(setTrust, ({ isTrusted }) => trust.set(isTrusted)),
  ];
}
