import { UserPlus, Users } from 'lucide-react';
import { type ComponentType, Fragment, type ReactNode, useState } from 'react';

import { getSession } from '../../api/session.js';
import { type AccountRole, listUsers, setRole, type User } from '../../api/users.js';
import { Empty, ErrorNotice } from '../common/messages.js';
import { useAction, useAnswer } from '../common/queries.js';
import { useSession } from '../common/session.js';
import { RIGHTS } from './forms.js';
import {
  AddDialog,
  PasswordDialog,
  RemoveDialog,
  TokensDialog,
  type UserDialogProps,
} from './user-dialogs.js';

type UserDialog = ComponentType<UserDialogProps>;

export default function UsersScreen(): ReactNode {
  const { data: users, error } = useAnswer(listUsers, {});
  const changeRole = useAction(setRole, listUsers, getSession);
  const [isAdding, setAdding] = useState(false);
  const [open, setOpen] = useState<{ name: string; Dialog: UserDialog }>();
  const opened = users?.find(({ name }) => name === open?.name);
  return (
    <div className="screen">
      <header className="row">
        <h1 className="grow">Users</h1>
        <button className="primary" onClick={() => setAdding(true)}>
          <UserPlus /> Add a user
        </button>
      </header>
      <ErrorNotice error={error ?? changeRole.error} />
      <div className="card">
        {users?.length === 0 ? (
          <Empty icon={Users} title="There are no accounts yet">
            <p>
              The printed token is the only way in. Add accounts to share this page with a team.
            </p>
          </Empty>
        ) : (
          <table className="users-table">
            <thead>
              <tr>
                <th>Name</th>
                <th>Role</th>
                <th>Sessions</th>
                <th>API tokens</th>
                <th aria-label="Actions" />
              </tr>
            </thead>
            <tbody>
              {users?.map((user) => (
                <UserRow
                  key={user.name}
                  user={user}
                  onRole={(role) => changeRole.mutate({ name: user.name, role })}
                  onOpen={(Dialog) => setOpen({ name: user.name, Dialog })}
                />
              ))}
            </tbody>
          </table>
        )}
      </div>
      <section className="card stack">
        <h2>Roles</h2>
        <dl className="role-list">
          {Object.entries(RIGHTS).map(([role, rights]) => (
            <Fragment key={role}>
              <dt>{role}</dt>
              <dd>{rights}</dd>
            </Fragment>
          ))}
        </dl>
        <p className="notice" data-tone="warning">
          A member’s programs run with the server’s rights, and can read its secrets and change
          these accounts. Give that role only to people whom you would let log in as the server’s
          user.
        </p>
      </section>
      {isAdding && <AddDialog isFirst={users?.length === 0} onClose={() => setAdding(false)} />}
      {open && opened && <open.Dialog user={opened} onClose={() => setOpen(undefined)} />}
    </div>
  );
}

interface RowProps {
  readonly user: User;
  readonly onRole: (role: AccountRole) => void;
  readonly onOpen: (dialog: UserDialog) => void;
}

function UserRow({
  user: { name, role, hasPassword, tokens },
  onRole,
  onOpen,
}: RowProps): ReactNode {
  const { tokenId } = useSession();
  const sessions = tokens.filter(({ kind }) => kind === 'session').length;
  return (
    <tr>
      <td>
        <strong>{name}</strong>{' '}
        {tokens.some(({ id }) => id === tokenId) && (
          <span className="badge" data-tone="accent">
            you
          </span>
        )}
        {!hasPassword && <span className="badge">no password</span>}
      </td>
      <td>
        <select
          aria-label={`Role of ${name}`}
          value={role}
          onChange={({ target }) => onRole(target.value as AccountRole)}
        >
          {Object.keys(RIGHTS).map((each) => (
            <option key={each}>{each}</option>
          ))}
        </select>
      </td>
      <td>{sessions}</td>
      <td>{tokens.length - sessions}</td>
      <td>
        <button onClick={() => onOpen(TokensDialog)}>Sessions and tokens</button>
        <button onClick={() => onOpen(PasswordDialog)}>Reset password</button>
        <button className="danger" onClick={() => onOpen(RemoveDialog)}>
          Remove
        </button>
      </td>
    </tr>
  );
}
