import type { ReactNode } from 'react';

import {
  addUser,
  listUsers,
  removeUser,
  resetPassword,
  revokeToken,
  type User,
} from '../../api/users.js';
import { Dialog } from '../common/dialog.js';
import { ErrorNotice } from '../common/messages.js';
import { useAction } from '../common/queries.js';
import { ActionForm, Field, NewPassword, RIGHTS } from './forms.js';
import { TokenTable } from './token-table.js';

export interface UserDialogProps {
  readonly user: User;
  readonly onClose: () => void;
}

export function AddDialog({
  isFirst,
  onClose,
}: {
  isFirst: boolean;
  onClose: () => void;
}): ReactNode {
  return (
    <Dialog title="Add a user" onClose={onClose}>
      <ActionForm action={useAction(addUser, listUsers)} submit="Add" onDone={onClose}>
        <Field label="Name" name="name" autoComplete="off" autoCapitalize="none" data-autofocus />
        <NewPassword label="Password" />
        <fieldset className="roles">
          <legend>Role</legend>
          {Object.entries(RIGHTS).map(([role, rights]) => (
            <label key={role}>
              <input
                type="radio"
                name="role"
                value={role}
                defaultChecked={role === (isFirst ? 'admin' : 'viewer')}
              />
              <strong>{role}</strong> <span className="muted">{rights}</span>
            </label>
          ))}
        </fieldset>
      </ActionForm>
    </Dialog>
  );
}

export function PasswordDialog({ user: { name }, onClose }: UserDialogProps): ReactNode {
  const reset = useAction(resetPassword, listUsers);
  return (
    <Dialog title={`Reset the password of ${name}`} onClose={onClose}>
      <ActionForm action={reset} given={{ name }} submit="Set password" onDone={onClose}>
        <NewPassword label="New password" />
        <p className="muted">This ends their sessions. Their API tokens keep working.</p>
      </ActionForm>
    </Dialog>
  );
}

export function TokensDialog({ user: { name, tokens }, onClose }: UserDialogProps): ReactNode {
  const revoke = useAction(revokeToken, listUsers);
  return (
    <Dialog title={`Sessions and API tokens of ${name}`} isWide onClose={onClose}>
      <TokenTable tokens={tokens} onRevoke={(id) => revoke.mutate({ name, id })} />
      <ErrorNotice error={revoke.error} />
      {tokens.length > 1 && (
        <p>
          <button className="danger" onClick={() => revoke.mutate({ name, id: 'all' })}>
            Revoke all
          </button>
        </p>
      )}
    </Dialog>
  );
}

export function RemoveDialog({ user: { name }, onClose }: UserDialogProps): ReactNode {
  const remove = useAction(removeUser, listUsers);
  return (
    <Dialog title={`Remove ${name}?`} onClose={onClose}>
      <ActionForm action={remove} given={{ name }} submit="Remove" isDangerous onDone={onClose}>
        <p>Their sessions and API tokens end at once. Their files, schedules and runs stay.</p>
      </ActionForm>
    </Dialog>
  );
}
