import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { getSession, signIn } from '../../src/ui/api/session.js';
import type { Stage } from '../support/stage.js';
import type { Served } from './served.js';

export const PASSWORD = 'correct horse';

export const storeOf = (stage: Stage) => join(stage.env.CAPDAG_HOME!, 'users.json');
export const bearer = (token: string) => ({ authorization: `Bearer ${token}` });

/** Runs `capdag user WORDS`, asserts that it succeeds, and gives its stdout. */
export async function user(stage: Stage, words: string, stdin = `${PASSWORD}\n`) {
  const ended = await stage.command(['user', ...words.split(' ')], { stdin: { piped: stdin } });
  ended.failed(0);
  return ended.stdout.trimEnd();
}

export function attempt(served: Served, name: string, password = PASSWORD, headers = {}) {
  return served.ask(signIn, { name, password }, { authorization: undefined, ...headers });
}

/** The token of a new session. */
export async function sessionOf(served: Served, name: string, password = PASSWORD, headers = {}) {
  const { status, text } = await attempt(served, name, password, headers);
  assert.equal(status, 200, text);
  return JSON.parse(text).token as string;
}

/** The role that a token has, or the status of its refusal. */
export async function roleOf(served: Served, token: string) {
  const { status, text } = await served.ask(getSession, {}, bearer(token));
  return status === 200 ? JSON.parse(text).role : status;
}

/** Moves the end of a user's sessions into the past. */
export function expireSessions(stage: Stage, name: string) {
  const store = JSON.parse(readFileSync(storeOf(stage), 'utf8'));
  for (const token of store.users.find((each) => each.name === name).tokens)
    token.expires &&= new Date(Date.now() - 1000).toISOString();
  writeFileSync(storeOf(stage), JSON.stringify(store));
}
