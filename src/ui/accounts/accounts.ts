import { hash, randomBytes } from 'node:crypto';

import { usage } from '../../events/failure.js';
import type { AccountRole, User } from '../api/users.js';
import type { PasswordHash } from './passwords.js';
import { type Account, liveTokens, type Token } from './store.js';

/* The rules of accounts, for both the command and the page. Those that change one are for `changeAccounts`. */

const NAME = /^[a-z\d][\w.@-]{0,63}$/i;
const SESSION_MS = 14 * 24 * 3600_000;
/** Of each kind, for one account. */
const MAX_TOKENS = 50;
const MAX_LABEL_LENGTH = 100;

export function randomToken(): string {
  return randomBytes(32).toString('base64url');
}

/** A token is too random to be guessed from a fast hash. */
export function tokenDigest(text: string): string {
  return hash('sha256', text);
}

export function findAccount(accounts: readonly Account[], name: string): Account | undefined {
  return accounts.find((each) => each.name.toLowerCase() === name.toLowerCase());
}

export function accountNamed(accounts: readonly Account[], name: string): Account {
  const account = findAccount(accounts, name);
  if (!account) throw usage(`there is no user ${name}`);
  return account;
}

export function checkNewName(accounts: readonly Account[], name: string): void {
  if (!NAME.test(name))
    throw usage(
      'a name is a letter or digit, and then up to 63 of a-z, 0-9, ".", "_", "@" and "-"',
    );
  const taken = findAccount(accounts, name);
  if (taken) throw usage(`there is a user ${taken.name} already`);
}

export function addAccount(
  accounts: Account[],
  name: string,
  role: AccountRole,
  password: PasswordHash | undefined,
): void {
  checkNewName(accounts, name);
  accounts.push({ name, role, created: new Date().toISOString(), password, tokens: [] });
}

export function removeAccount(accounts: Account[], name: string): void {
  accounts.splice(accounts.indexOf(accountNamed(accounts, name)), 1);
}

/** Ends the account's sessions, apart from the one with the id `kept`. */
export function setPassword(account: Account, password: PasswordHash, kept?: string): void {
  account.password = password;
  account.tokens = account.tokens.filter(({ id, kind }) => kind === 'api' || id === kept);
}

/** Returns the session's token. Past the limit, the oldest session ends. */
export function addSession(account: Account, address: string): string {
  const oldest = account.tokens.filter(({ kind }) => kind === 'session').at(-MAX_TOKENS);
  if (oldest) revoke(account, oldest.id);
  return addToken(account, 'session', address, new Date(Date.now() + SESSION_MS).toISOString());
}

export function endSession(accounts: readonly Account[], ended: string): void {
  for (const account of accounts)
    account.tokens = account.tokens.filter(({ id, kind }) => kind === 'api' || id !== ended);
}

export function addApiToken(account: Account, label: string): string {
  if (label.length > MAX_LABEL_LENGTH || /\p{Cc}/u.test(label))
    throw usage(`a label is one line of at most ${MAX_LABEL_LENGTH} characters`);
  if (account.tokens.filter(({ kind }) => kind === 'api').length >= MAX_TOKENS)
    throw usage(`${account.name} has ${MAX_TOKENS} API tokens already`, 'revoke one');
  return addToken(account, 'api', label, null);
}

function addToken(
  account: Account,
  kind: Token['kind'],
  label: string,
  expires: string | null,
): string {
  // The prefix lets a scanner for secrets know it, and keeps it from looking like a flag.
  const token = `capdag_${randomToken()}`;
  const [id, created] = [randomBytes(5).toString('hex'), new Date().toISOString()];
  account.tokens.push({ id, kind, label, created, expires, sha256: tokenDigest(token) });
  return token;
}

/** Ends a session or an API token, or with the id `all` every one. */
export function revoke(account: Account, id: string): void {
  // The id is not repeated, since the token itself may have been given.
  if (id !== 'all' && !account.tokens.some((each) => each.id === id))
    throw usage(`${account.name} has no session or API token with that id`);
  account.tokens = account.tokens.filter((each) => id !== 'all' && each.id !== id);
}

/** What may be shown of an account. */
export function userOf(account: Account): User {
  const { name, role, created, password } = account;
  const tokens = liveTokens(account).map(({ id, kind, label, created, expires }) => ({
    id,
    kind,
    label,
    created,
    expires,
  }));
  return { name, role, created, hasPassword: password !== undefined, tokens };
}
