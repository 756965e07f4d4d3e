import './settings.css';

import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { RefreshCw } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';

import type { Need } from '../../../project/needs/need.js';
import { analyse } from '../../api/analysis.js';
import { getEnvironment } from '../../api/settings.js';
import { call } from '../common/client.js';
import { ErrorNotice } from '../common/messages.js';
import { refresh } from '../common/queries.js';
import { TrustButton, useSession } from '../common/session.js';
import { useEditedMachine } from '../editor/edited-machine.js';
import { NeedBadge } from './need-badge.js';

const KINDS: Record<Need['kind'], string> = {
  program: 'Program',
  python: 'Python',
  import: 'Python import',
  variable: 'Variable',
  module: 'Module',
};

/** Whether this host has what the open machine needs. */
export default function EnvironmentPanel(): ReactNode {
  const { path, text, analysis } = useEditedMachine();
  const { isTrusted } = useSession();
  // An answer may take a start of Python, so typing asks again only if it changes what is needed.
  const caps = new Set((analysis?.plan ?? analysis?.sketch)?.steps.map(({ alias }) => alias));
  const { data, error, isFetching } = useQuery({
    queryKey: [getEnvironment.path, path, isTrusted, [...caps], text.match(/\{env\.\w+\}/g)],
    queryFn: ({ signal }) => call(getEnvironment, { path, text }, signal),
    placeholderData: keepPreviousData,
  });
  const { needs = [], notLoaded = [] } = data ?? {};
  return (
    <div className="environment stack">
      <header className="row">
        <p className="grow" role="status">
          {data ? summaryOf(needs, notLoaded.length > 0) : !error && 'Checking…'}{' '}
          {needs.some(({ kind }) => kind === 'python') && (
            <Link href="/settings">Choose the Python</Link>
          )}
        </p>
        <button
          disabled={isFetching}
          onClick={() => void refresh(getEnvironment, analyse).catch(reportError)}
        >
          <RefreshCw /> Check again
        </button>
      </header>
      <ErrorNotice error={error} />
      {notLoaded.length > 0 && (
        <div className="notice row" data-tone="warning">
          <p className="grow">
            Not checked until you trust the project: <code>{notLoaded.join(', ')}</code>
          </p>
          <TrustButton />
        </div>
      )}
      {needs.length > 0 && (
        <table aria-label="Needs">
          <thead>
            <tr>
              {['State', 'Name', 'Kind', 'Needed by', 'Details'].map((title) => (
                <th key={title}>{title}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {needs.map((need, index) => (
              <tr key={index}>
                <td>
                  <NeedBadge need={need} />
                </td>
                <td>
                  <code>{need.name}</code>
                </td>
                <td>{KINDS[need.kind]}</td>
                <td>{need.neededBy.join(', ')}</td>
                <td className="muted">{need.detail}</td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
    </div>
  );
}

function summaryOf(needs: readonly Need[], isPartial: boolean): string {
  const count = (state: Need['state']): number =>
    needs.filter((need) => need.state === state).length;
  const [missing, unsure] = [count('missing'), count('unsure')];
  const parts = [
    missing > 0 && `${missing} missing.`,
    unsure > 0 && `${unsure} not found, which a run may do without.`,
  ].filter(Boolean);
  if (parts.length > 0) return parts.join(' ');
  if (isPartial) return 'Nothing is missing so far.';
  return needs.length > 0
    ? 'Nothing is missing.'
    : 'This machine names no program, import or variable.';
}
