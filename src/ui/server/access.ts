import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import { userInfo } from 'node:os';

import type { Caller } from './route.js';

const CODE_MS = 60_000;

export function randomToken(): string {
  return randomBytes(32).toString('base64url');
}

/** Knows who a token stands for. */
export class Access {
  readonly token = randomToken();
  private code: { readonly text: string; readonly until: number } | undefined;

  callerOf(token: string | undefined): Caller {
    if (token === undefined || !isSame(token, this.token)) return { name: '', role: 'anyone' };
    return { name: systemUser(), role: 'admin' };
  }

  /** A code that gives the token once, within a minute. */
  newCode(): string {
    this.code = { text: randomToken(), until: performance.now() + CODE_MS };
    return this.code.text;
  }

  redeem(text: string): string | undefined {
    const { code } = this;
    if (!code || !isSame(text, code.text) || performance.now() > code.until) return undefined;
    this.code = undefined;
    return this.token;
  }
}

function isSame(a: string, b: string): boolean {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return timingSafeEqual(digest(a), digest(b));
}

function systemUser(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run as a user that /etc/passwd does not list.
    return `uid-${process.getuid?.()}`;
  }
}
