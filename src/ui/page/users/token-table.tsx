import type { ReactNode } from 'react';

import type { TokenSummary } from '../../api/users.js';
import { useSession } from '../common/session.js';
import { Time } from '../common/time.js';

interface TableProps {
  readonly tokens: readonly TokenSummary[];
  readonly onRevoke: (id: string) => void;
}

/** An account's sessions and API tokens. */
export function TokenTable({ tokens, onRevoke }: TableProps): ReactNode {
  const { tokenId } = useSession();
  if (tokens.length === 0) return <p className="muted">There is no session and no API token.</p>;
  return (
    <table className="users-table">
      <thead>
        <tr>
          <th>What</th>
          <th>Created</th>
          <th>Expires</th>
          <th aria-label="Actions" />
        </tr>
      </thead>
      <tbody>
        {tokens.map(({ id, kind, label, created, expires }) => (
          <tr key={id}>
            <td>
              {kind === 'session' ? `Session from ${label}` : `API token ${label || id}`}{' '}
              {id === tokenId && (
                <span className="badge" data-tone="accent">
                  this one
                </span>
              )}
            </td>
            <td>
              <Time at={created} />
            </td>
            <td>{expires === null ? 'Never' : <Time at={expires} />}</td>
            <td>
              <button className="danger" onClick={() => onRevoke(id)}>
                Revoke
              </button>
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
