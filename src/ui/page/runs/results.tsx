import { FileClock, FileX } from 'lucide-react';
import { type ReactNode, useEffect, useState } from 'react';

import { size } from '../../../report/format.js';
import { listResults, PAGE_SIZE, type RunDetails, type RunResultFile } from '../../api/runs.js';
import { runResults } from '../../api/viewer.js';
import { Empty, ErrorNotice } from '../common/messages.js';
import { refresh } from '../common/queries.js';
import { Viewer } from '../viewer/viewer.js';
import { GapNotice, Pager } from './controls.js';
import { useRunList } from './use-run.js';

const WHY_NOT: Record<Exclude<RunResultFile['state'], 'present'>, [title: string, why: string]> = {
  replaced: [
    'This result has been replaced',
    'A later run or an edit has changed the file, so it no longer holds what this run made.',
  ],
  removed: ['This result has been removed', 'The file is no longer where the run put it.'],
  outside: [
    'This result is outside the project',
    "The page shows no file that is hidden, or outside the project's folder.",
  ],
};

export function ResultsTab({ run }: { run: RunDetails }): ReactNode {
  const [text, setText] = useState('');
  const [offset, setOffset] = useState(0);
  const [chosen, setChosen] = useState<string>();
  const { data, error } = useRunList(listResults, { id: run.id, text, offset }, run);
  const shown = data?.rows.find(({ id }) => id === chosen) ?? data?.rows[0];
  // A result that grows is read again, on the page that the user has turned to.
  useEffect(() => () => void refresh(runResults.content).catch(reportError), [shown?.size]);
  if (!data) return <ErrorNotice error={error} />;
  if (run.results === 0) {
    return run.outcome === 'running' ? (
      <Empty icon={FileClock} title="No result yet">
        <p>Each appears here once it is whole. That of a live feed appears with its first item.</p>
      </Empty>
    ) : (
      <Empty icon={FileX} title="No result file is recorded">
        <p>What a run writes to a terminal or a pipe is not kept.</p>
      </Empty>
    );
  }
  return (
    <div className="run-results">
      <div className="stack">
        <input
          type="search"
          aria-label="Filter the results"
          placeholder="Part of a name"
          value={text}
          onChange={({ target }) => (setText(target.value), setOffset(0))}
        />
        <GapNotice page={data} />
        <ul aria-label="Results">
          {data.rows.map(({ id, path, state, size: bytes }) => (
            <li key={id}>
              <button
                className="quiet"
                aria-pressed={id === shown?.id}
                onClick={() => setChosen(id)}
              >
                <span className="grow">{path}</span>
                {bytes === undefined ? (
                  <span className="badge" data-tone="warning">
                    {state}
                  </span>
                ) : (
                  <small>{size(bytes)}</small>
                )}
              </button>
            </li>
          ))}
        </ul>
        <Pager page={data} size={PAGE_SIZE} onGo={setOffset} />
      </div>
      <div className="card">
        {!shown ? (
          <Empty icon={FileX} title="No result matches" />
        ) : shown.state === 'present' ? (
          <Viewer source={runResults} id={shown.id} grownTo={shown.isGrowing && shown.size} />
        ) : (
          <Empty icon={FileX} title={WHY_NOT[shown.state][0]}>
            <p>{WHY_NOT[shown.state][1]}</p>
          </Empty>
        )}
      </div>
    </div>
  );
}
