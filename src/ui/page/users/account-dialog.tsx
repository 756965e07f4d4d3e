import { useMutation } from '@tanstack/react-query';
import { LogOut } from 'lucide-react';
import { type ReactNode, useRef } from 'react';

import { getSession, signOut } from '../../api/session.js';
import {
  type AccountRole,
  changePassword,
  createToken,
  getAccount,
  listUsers,
  revokeOwnToken,
} from '../../api/users.js';
import { call, TOKEN_KEY } from '../common/client.js';
import { Dialog } from '../common/dialog.js';
import { ErrorNotice } from '../common/messages.js';
import { refresh, useAction, useAnswer } from '../common/queries.js';
import { useSession } from '../common/session.js';
import { ActionForm, Field, NewPassword, RIGHTS } from './forms.js';
import { TokenTable } from './token-table.js';

export default function AccountDialog({ onClose }: { onClose: () => void }): ReactNode {
  const { name, role, tokenId } = useSession();
  const leave = useMutation({
    mutationFn: async () => {
      // The browser forgets the token even if the server cannot be told.
      await call(signOut, {}).finally(() => localStorage.removeItem(TOKEN_KEY));
      await refresh(getSession);
    },
  });
  return (
    <Dialog title="Your account" isWide={tokenId !== undefined} onClose={onClose}>
      <div className="row">
        <p className="grow">
          <strong>{name}</strong> <span className="badge">{role}</span>
          <br />
          <small>{RIGHTS[role as AccountRole]}</small>
        </p>
        <button onClick={() => leave.mutate()}>
          <LogOut /> Sign out
        </button>
      </div>
      <ErrorNotice error={leave.error} />
      {tokenId === undefined ? (
        <p className="notice">
          You came in with the token that <code>capdag ui</code> printed, which needs no account. It
          ends with the server, or with the first account if it was printed to a log.
        </p>
      ) : (
        <>
          <Password />
          <Tokens />
        </>
      )}
    </Dialog>
  );
}

function Password(): ReactNode {
  const change = useAction(changePassword, getAccount, listUsers);
  const again = useRef<HTMLInputElement>(null);
  const compare = (): void => {
    const input = again.current!;
    const isSame = input.value === new FormData(input.form!).get('password');
    input.setCustomValidity(isSame ? '' : 'The two passwords differ.');
  };
  return (
    <section className="card stack" onInput={compare}>
      <h3>Password</h3>
      <ActionForm action={change} submit="Change password" className="row">
        <Field
          label="Current password"
          name="current"
          type="password"
          autoComplete="current-password"
          data-autofocus
        />
        <NewPassword label="New password" />
        <Field label="The same again" type="password" autoComplete="new-password" ref={again} />
      </ActionForm>
      {change.isSuccess && (
        <p className="notice" data-tone="good" role="status">
          Your password is changed, and your other sessions have ended.
        </p>
      )}
    </section>
  );
}

function Tokens(): ReactNode {
  const { data: account, error } = useAnswer(getAccount, {});
  const create = useAction(createToken, getAccount, listUsers);
  const revoke = useAction(revokeOwnToken, getAccount, listUsers);
  return (
    <section className="card stack">
      <h3>Sessions and API tokens</h3>
      <ErrorNotice error={error ?? revoke.error} />
      {account && (
        <TokenTable
          tokens={account.tokens}
          onRevoke={(id) => revoke.mutate({ id }, { onSuccess: create.reset })}
        />
      )}
      <ActionForm action={create} submit="Create API token" className="row">
        <Field
          label="Label of a new API token"
          name="label"
          placeholder="What it is for"
          autoComplete="off"
        />
      </ActionForm>
      {create.data && (
        <div className="notice" data-tone="good" role="status">
          <p>
            Copy it now, since it is not shown again. A script sends it as{' '}
            <code>Authorization: Bearer TOKEN</code>.
          </p>
          <pre className="new-token">{create.data.token}</pre>
        </div>
      )}
    </section>
  );
}
