import * as v from 'valibot';

import { endpoint, type Role } from './endpoint.js';

export interface Session {
  readonly folder: string;
  readonly name: string;
  readonly role: Role;
  /** The id of the account's session or API token. The printed token has none. */
  readonly tokenId?: string;
  readonly isTrusted: boolean;
}

export const getSession = endpoint<Session>('GET', '/api/session', { role: 'viewer' })({});

/** The browser is started with a code, since other users can read a program's arguments. */
export const redeemCode = endpoint<{ token: string }>('POST', '/api/session/redeem', {
  role: 'anyone',
})({ code: v.string() });

/** It has the caller's session if there is one, and unlike `getSession` refuses nobody. */
export const getSignIn = endpoint<{ hasAccounts: boolean; session?: Session }>(
  'GET',
  '/api/session/sign-in',
  {
    role: 'anyone',
  },
)({});

export const signIn = endpoint<{ token: string }>('POST', '/api/session/sign-in', {
  role: 'anyone',
})({ name: v.string(), password: v.string() });

/** It ends the caller's session. The printed token and API tokens stay valid. */
export const signOut = endpoint<void>('POST', '/api/session/sign-out', { role: 'viewer' })({});

export const setTrust = endpoint<void>('POST', '/api/trust', { role: 'member' })({
  isTrusted: v.boolean(),
});
