import { useMutation } from '@tanstack/react-query';
import { KeyRound } from 'lucide-react';
import { type ReactNode, useState } from 'react';

import { getSession, getSignIn, redeemCode, signIn } from '../../api/session.js';
import { call, TOKEN_KEY } from '../common/client.js';
import { Empty, ErrorNotice } from '../common/messages.js';
import { refresh, useAnswer } from '../common/queries.js';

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

/** Signing in or out in one tab counts for all. */
export function followOtherTabs(): void {
  addEventListener('storage', ({ key }) => {
    if (key === TOKEN_KEY) refresh(getSession).catch(reportError);
  });
}

export function SignIn(): ReactNode {
  const { data, error } = useAnswer(getSignIn, {});
  if (!data) return <ErrorNotice error={error} />;
  if (data.hasAccounts) return <SignInForm />;
  return (
    <Empty icon={KeyRound} title="This page needs its token">
      <p>
        Open the address that <code>capdag ui</code> printed in its terminal. It has a new token
        each time that it starts.
      </p>
    </Empty>
  );
}

function SignInForm(): ReactNode {
  const [name, setName] = useState('');
  const [password, setPassword] = useState('');
  const attempt = useMutation({
    mutationFn: async () => {
      const { token } = await call(signIn, { name: name.trim(), password });
      localStorage.setItem(TOKEN_KEY, token);
      await refresh(getSession);
    },
    onError: () => setPassword(''),
  });
  return (
    <main>
      <title>Sign in · capdag</title>
      <form
        className="sign-in card stack"
        onSubmit={(event) => {
          event.preventDefault();
          attempt.mutate();
        }}
      >
        <h1>Sign in to capdag</h1>
        <label className="field">
          <span>Name</span>
          <input
            required
            autoFocus
            autoComplete="username"
            autoCapitalize="none"
            spellCheck={false}
            value={name}
            onChange={({ target }) => setName(target.value)}
          />
        </label>
        <label className="field">
          <span>Password</span>
          <input
            required
            type="password"
            autoComplete="current-password"
            value={password}
            onChange={({ target }) => setPassword(target.value)}
          />
        </label>
        <ErrorNotice error={attempt.error} />
        <button className="primary" disabled={attempt.isPending}>
          Sign in
        </button>
        <small>An admin can add an account, or reset its password.</small>
      </form>
    </main>
  );
}
