import * as v from 'valibot';

import { endpoint, type Role } from './endpoint.js';

export interface Session {
  readonly folder: string;
  readonly name: string;
  readonly role: Role;
  readonly isTrusted: boolean;
}

export const getSession = endpoint<Session>('GET', '/api/session', { role: 'viewer' })({});

/** The browser is started with a code, since other users can read a program's arguments. */
export const redeemCode = endpoint<{ token: string }>('POST', '/api/session/redeem', {
  role: 'anyone',
})({ code: v.string() });

export const setTrust = endpoint<void>('POST', '/api/trust', { role: 'member' })({
  isTrusted: v.boolean(),
});
