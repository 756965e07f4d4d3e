import { Failure } from '../../events/failure.js';
import { systemUser } from '../../run/history/facts.js';
import { findAccount, randomToken, tokenDigest } from '../accounts/accounts.js';
import { isPassword } from '../accounts/passwords.js';
import { type Account, changeAccounts, liveTokens, readAccounts } from '../accounts/store.js';
import { SignInLimiter } from '../accounts/sign-in-limiter.js';
import type { Caller } from './route.js';

const CODE_MS = 60_000;
const NOBODY: Caller = { name: '', role: 'anyone' };

/** Knows who a token or a password stands for. Secrets are compared by their hashes, whose timing tells nothing. */
export class Authenticator {
  private printedToken: string | undefined;
  private endsWithAccounts = false;
  private code: { readonly sha256: string; readonly until: number } | undefined;
  private readonly throttle = new SignInLimiter();

  /**
   * Makes the token of whoever started the server, which is an admin's. If others may read it, it
   * ends once there is an account.
   */
  newPrintedToken(mayBeRead: boolean): string {
    this.endsWithAccounts = mayBeRead;
    return (this.printedToken = randomToken());
  }

  /** A code that gives the printed token once, within a minute. */
  newCode(): string {
    const code = randomToken();
    this.code = { sha256: tokenDigest(code), until: performance.now() + CODE_MS };
    return code;
  }

  redeem(text: string): string | undefined {
    const { code } = this;
    if (tokenDigest(text) !== code?.sha256 || performance.now() > code.until) return undefined;
    this.code = undefined;
    return this.printedToken;
  }

  get hasAccounts(): boolean {
    return accounts().length > 0;
  }

  callerOf(token: string | undefined): Caller {
    if (token === undefined) return NOBODY;
    if (this.endsWithAccounts && this.hasAccounts) this.printedToken = undefined;
    const hash = tokenDigest(token);
    if (this.printedToken !== undefined && hash === tokenDigest(this.printedToken))
      return { name: systemUser(), role: 'admin' };
    for (const account of accounts()) {
      const found = liveTokens(account).find((each) => each.sha256 === hash);
      if (found)
        return {
          name: account.name,
          role: account.role,
          tokenId: found.id,
          isApiToken: found.kind === 'api',
        };
    }
    return NOBODY;
  }

  /** Checks a password. The function that it returns changes the account, if that is still its password. */
  async checkPassword(
    name: string,
    password: string,
    address: string,
  ): Promise<<T>(change: (account: Account) => T) => Promise<T>> {
    const account = findAccount(accounts(), name);
    const isKnownAddress =
      account?.tokens.some(({ kind, label }) => kind === 'session' && label === address) ?? false;
    const check = (): Promise<boolean> => isPassword(password, account?.password);
    if (!(await this.throttle.attempt({ name, address, isKnownAddress }, check))) refusePassword();
    return (change) =>
      changeAccounts((all) => {
        const current = findAccount(all, name);
        if (!current || current.password?.hash !== account?.password?.hash) refusePassword();
        return change(current);
      });
  }
}

function refusePassword(): never {
  throw new Failure({ kind: 'WrongPassword', message: 'the name or the password is wrong' });
}

/** For callers who are not known yet, and so are told no path. */
function accounts(): readonly Account[] {
  try {
    return readAccounts();
  } catch {
    const hint = '`capdag user list` on its host says why';
    throw new Failure({
      kind: 'Unavailable',
      message: 'the server cannot read its accounts',
      hint,
    });
  }
}
