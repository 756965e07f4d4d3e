import { randomBytes, scrypt, timingSafeEqual } from 'node:crypto';

import * as v from 'valibot';

import { usage } from '../../events/failure.js';
import { MIN_PASSWORD_LENGTH } from '../api/users.js';

const MAX_PASSWORD_LENGTH = 1024;

/** A hash takes 32 MiB. Each stores its cost, so that this can be raised. */
const COST = { N: 2 ** 15, r: 8, p: 3 };
const MAX_MEMORY = 256 << 20;

const count = v.pipe(v.number(), v.integer(), v.minValue(1));
export const hex32 = v.pipe(v.string(), v.regex(/^[\da-f]{64}$/));

export const passwordHash = v.strictObject({
  scrypt: v.strictObject({ N: count, r: count, p: count }),
  salt: hex32,
  hash: hex32,
});
export type PasswordHash = v.InferOutput<typeof passwordHash>;

/** Refuses a password that is too short or too long. */
export async function hashPassword(password: string): Promise<PasswordHash> {
  const { length } = [...password];
  if (length < MIN_PASSWORD_LENGTH)
    throw usage(`a password needs at least ${MIN_PASSWORD_LENGTH} characters`);
  if (length > MAX_PASSWORD_LENGTH)
    throw usage(`a password can have at most ${MAX_PASSWORD_LENGTH} characters`);
  const salt = randomBytes(32).toString('hex');
  return { scrypt: COST, salt, hash: (await derive(password, salt, COST)).toString('hex') };
}

/** Without a hash it does the same work, so that its time does not tell which names exist. */
export async function isPassword(
  password: string,
  stored: PasswordHash | undefined,
): Promise<boolean> {
  const derived = await derive(password, stored?.salt ?? '', stored?.scrypt ?? COST);
  return stored !== undefined && timingSafeEqual(derived, Buffer.from(stored.hash, 'hex'));
}

function derive(password: string, salt: string, cost: typeof COST): Promise<Buffer> {
  // A terminal and a browser may encode the same accented letter differently.
  const normal = password.normalize('NFKC');
  return new Promise((resolve, reject) =>
    scrypt(normal, salt, 32, { ...cost, maxmem: MAX_MEMORY }, (error, key) =>
      error ? reject(error) : resolve(key),
    ),
  );
}
