import { KeyRound } from 'lucide-react';
import type { ReactNode } from 'react';

import { redeemCode } from '../../api/session.js';
import { call, TOKEN_KEY } from '../common/client.js';
import { Empty } from '../common/messages.js';

/** Moves a token out of the address, where it would be seen, bookmarked and passed on. */
export async function takeTokenFromAddress(): Promise<void> {
  // An address that differs only in its fragment does not load the page again.
  onhashchange = () => /^#(token|code)=/.test(location.hash) && location.reload();
  const given = new URLSearchParams(location.hash.slice(1));
  const code = given.get('code');
  let token = given.get('token');
  if (code === null && token === null) return;
  history.replaceState(null, '', location.pathname + location.search);
  if (code !== null) token = (await call(redeemCode, { code }).catch(() => null))?.token ?? null;
  if (token !== null) localStorage.setItem(TOKEN_KEY, token);
}

export function SignIn(): ReactNode {
  return (
    <Empty icon={KeyRound} title="This page needs its token">
      <p>
        Open the address that <code>capdag ui</code> printed in its terminal. It has a new token
        each time that it starts.
      </p>
    </Empty>
  );
}
