import * as v from 'valibot';

import { endpoint } from './endpoint.js';

export const accountRole = v.picklist(['viewer', 'member', 'admin']);
export type AccountRole = v.InferOutput<typeof accountRole>;

export const MIN_PASSWORD_LENGTH = 8;

/** What is shown of a session or an API token. Times are in ISO form. */
export interface TokenSummary {
  readonly id: string;
  readonly kind: 'session' | 'api';
  /** The address that a session was started from, or what an API token is for. */
  readonly label: string;
  readonly created: string;
  readonly expires: string | null;
}

export interface User {
  readonly name: string;
  readonly role: AccountRole;
  readonly created: string;
  readonly hasPassword: boolean;
  readonly tokens: readonly TokenSummary[];
}

const [text, own, admin] = [v.string(), { role: 'viewer' }, { role: 'admin' }] as const;

export const getAccount = endpoint<User>('GET', '/api/account', own)({});

/** It ends the account's other sessions. */
export const changePassword = endpoint<void>(
  'POST',
  '/api/account/password',
  own,
)({ current: text, password: text });

export const createToken = endpoint<{ token: string }>('POST', '/api/account/token', {
  ...own,
  grantsAccess: true,
})({ label: text });

export const revokeOwnToken = endpoint<void>('POST', '/api/account/revoke', own)({ id: text });

export const listUsers = endpoint<User[]>('GET', '/api/users', admin)({});

export const addUser = endpoint<void>('POST', '/api/users/add', { ...admin, grantsAccess: true })({
  name: text,
  role: accountRole,
  password: text,
});

export const setRole = endpoint<void>(
  'POST',
  '/api/users/role',
  admin,
)({ name: text, role: accountRole });

export const resetPassword = endpoint<void>('POST', '/api/users/password', {
  ...admin,
  grantsAccess: true,
})({ name: text, password: text });

/** The id `all` stands for every session and API token of the user. */
export const revokeToken = endpoint<void>(
  'POST',
  '/api/users/revoke',
  admin,
)({ name: text, id: text });

export const removeUser = endpoint<void>('POST', '/api/users/remove', admin)({ name: text });
