import './runs.css';

import { keepPreviousData } from '@tanstack/react-query';
import { History, SearchX } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, useRoute, useSearchParams } from 'wouter';

import { duration } from '../../../report/format.js';
import { listRuns, OUTCOMES, PAGE_SIZE, type RunSummary } from '../../api/runs.js';
import { Empty, ErrorNotice } from '../common/messages.js';
import { useAnswer } from '../common/queries.js';
import { Time } from '../common/time.js';
import { Pager } from './controls.js';
import { RunScreen } from './run-screen.js';
import { LIST_MS } from './use-run.js';
import { OutcomeBadge } from './verdict.js';

export default function RunsScreen(): ReactNode {
  const [, match] = useRoute('/runs/:id');
  return match ? <RunScreen key={match.id} id={match.id} /> : <RunList />;
}

/** The filter is in the address, so that going back from a run keeps it. */
function RunList(): ReactNode {
  const [query, setQuery] = useSearchParams();
  const text = query.get('text') ?? '';
  const outcome = OUTCOMES.find((each) => each === query.get('outcome'));
  const offset = Number(query.get('offset')) || 0;
  const { data, error } = useAnswer(
    listRuns,
    { text, outcome, offset },
    { refetchInterval: LIST_MS, placeholderData: keepPreviousData },
  );
  const show = (change: Record<string, string>): void => {
    const all = Object.entries({ text, outcome: outcome ?? '', ...change });
    setQuery(Object.fromEntries(all.filter(([, value]) => value)), { replace: true });
  };
  return (
    <div className="screen">
      <header className="row">
        <h1 className="grow">Runs</h1>
        <input
          type="search"
          aria-label="Filter the runs"
          placeholder="Machine, user or id"
          value={text}
          onChange={({ target }) => show({ text: target.value })}
        />
        <select
          aria-label="Outcome"
          value={outcome ?? ''}
          onChange={({ target }) => show({ outcome: target.value })}
        >
          <option value="">Any outcome</option>
          {OUTCOMES.map((each) => (
            <option key={each}>{each}</option>
          ))}
        </select>
      </header>
      <ErrorNotice error={error} />
      {data?.total === 0 &&
        (text || outcome ? (
          <Empty icon={SearchX} title="No run matches" />
        ) : (
          <Empty icon={History} title="Nothing has run in this project yet">
            <p>
              Runs appear here, whether they are started from a machine's Run tab, by a schedule, or
              with <code>capdag run</code> in this folder.
            </p>
          </Empty>
        ))}
      {data && data.total > 0 && (
        <>
          <RunTable runs={data.rows} />
          <Pager page={data} size={PAGE_SIZE} onGo={(to) => show({ offset: String(to) })} />
        </>
      )}
    </div>
  );
}

function RunTable({ runs }: { runs: readonly RunSummary[] }): ReactNode {
  return (
    <table className="run-table" aria-label="Runs">
      <thead>
        <tr>
          {['Machine', 'Outcome', 'Started', 'Time', 'By'].map((heading) => (
            <th key={heading}>{heading}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {runs.map(({ id, machine, failed_of, outcome, started, seconds, started_by }) => (
          <tr key={id}>
            <td>
              <Link href={`/runs/${id}`}>{machine || id}</Link>{' '}
              {failed_of && <small>failed items only</small>}
            </td>
            <td>
              <OutcomeBadge outcome={outcome} />
            </td>
            <td>
              <Time at={started} />
            </td>
            <td>{duration(seconds, 1)}</td>
            <td>{started_by}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
