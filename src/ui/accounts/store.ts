import { mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import * as v from 'valibot';

import { ignore } from '../../async/waiting.js';
import { Failure, toFailure } from '../../events/failure.js';
import { homeFolder, homeIfAny } from '../../io/home.js';
import { exclusively } from '../../io/lock.js';
import { writeAtomically } from '../../io/write-atomically.js';
import { accountRole } from '../api/users.js';
import { hex32, passwordHash } from './passwords.js';

const FORMAT = 1;

const time = v.pipe(v.string(), v.isoTimestamp());
const token = v.strictObject({
  id: v.string(),
  kind: v.picklist(['session', 'api']),
  label: v.string(),
  created: time,
  expires: v.nullable(time),
  sha256: hex32,
});
const account = v.strictObject({
  name: v.string(),
  role: accountRole,
  created: time,
  password: v.optional(passwordHash),
  tokens: v.array(token),
});
const file = v.strictObject({ format: v.literal(FORMAT), users: v.array(account) });

export type Token = v.InferOutput<typeof token>;
export type Account = v.InferOutput<typeof account>;

let lastRead: { readonly text: string; readonly accounts: readonly Account[] } | undefined;

function storePath(): string {
  return join(homeFolder(), 'users.json');
}

/** Reads the file each time, so that another process's change counts at once. */
export function readAccounts(): readonly Account[] {
  const text = homeIfAny() && readIfExists(storePath());
  if (text === undefined) return [];
  if (text !== lastRead?.text) lastRead = { text, accounts: parse(text) };
  return lastRead.accounts;
}

/** Stores what `change` makes of a copy of the accounts, unless it throws. */
export async function changeAccounts<T>(change: (accounts: Account[]) => T): Promise<T> {
  const path = storePath();
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  // The lock is held too briefly to be worth a reaper. One that is left goes stale.
  return exclusively(path, { removeIfKilled: () => ignore }, () => {
    const users = readAccounts().map((each) => ({ ...each, tokens: liveTokens(each) }));
    const result = change(users);
    writeAtomically(path, `${JSON.stringify({ format: FORMAT, users }, null, 2)}\n`, {
      mode: 0o600,
    });
    return result;
  });
}

export function liveTokens({ tokens }: Account): Token[] {
  return tokens.filter(({ expires }) => expires === null || Date.parse(expires) > Date.now());
}

function readIfExists(path: string): string | undefined {
  try {
    return readFileSync(path, 'utf8');
  } catch (thrown) {
    const failure = toFailure(thrown, 'cannot read the accounts');
    if (failure.code === 'ENOENT' || failure.code === 'ENOTDIR') return undefined;
    throw failure;
  }
}

/** Its errors quote nothing of the file, which has hashes. */
function parse(text: string): Account[] {
  const json = v.safeParse(v.pipe(v.string(), v.trim(), v.parseJson()), text).output;
  const { success, output } = v.safeParse(file, json);
  if (success) return output.users;
  const isNewer = v.is(v.object({ format: v.pipe(v.number(), v.gtValue(FORMAT)) }), json);
  throw new Failure({
    kind: 'IoError',
    class: 'environment',
    message: `${storePath()} ${isNewer ? 'was written by a newer capdag' : 'is damaged'}`,
    hint: isNewer
      ? 'upgrade capdag'
      : 'restore it from a backup, or remove it and add the users again',
  });
}
