import { CircleCheck } from 'lucide-react';
import { type ReactNode, useState } from 'react';

import {
  getRunLog,
  listFailures,
  LOG_PAGE_SIZE,
  PAGE_SIZE,
  type RunDetails,
  type RunFailure,
} from '../../api/runs.js';
import { Empty, ErrorNotice } from '../common/messages.js';
import { Printed } from '../common/printed.js';
import { Time } from '../common/time.js';
import { GapNotice, LAST_PAGE, Pager } from './controls.js';
import { useRunList } from './use-run.js';

export function LogTab({ run }: { run: RunDetails }): ReactNode {
  const [text, setText] = useState('');
  const [offset, setOffset] = useState(run.outcome === 'running' ? LAST_PAGE : 0);
  const { data, error } = useRunList(getRunLog, { id: run.id, text, offset }, run);
  return (
    <>
      <div className="row">
        <input
          type="search"
          aria-label="Filter the log"
          placeholder="Step, item or words"
          value={text}
          onChange={({ target }) => (setText(target.value), setOffset(0))}
        />
        {data && <Pager page={data} size={LOG_PAGE_SIZE} onGo={setOffset} />}
      </div>
      <ErrorNotice error={error} />
      {data && <GapNotice page={data} />}
      {data?.total === 0 && (
        <p className="muted">{text ? 'No line matches.' : 'Nothing is logged.'}</p>
      )}
      {data && data.total > 0 && (
        <ol className="card run-log" aria-label="Log" tabIndex={0}>
          {data.rows.map(({ time, level, text: line }, at) => (
            <li key={data.offset + at} data-level={level}>
              <Time at={time} as="clock" />
              <pre>
                <Printed text={line} folder={run.folder} />
              </pre>
            </li>
          ))}
        </ol>
      )}
    </>
  );
}

export function FailuresTab({ run }: { run: RunDetails }): ReactNode {
  const [offset, setOffset] = useState(0);
  const { data, error } = useRunList(listFailures, { id: run.id, offset }, run);
  if (!data) return <ErrorNotice error={error} />;
  if (data.total === 0) return <Empty icon={CircleCheck} title="No item has failed" />;
  return (
    <>
      <GapNotice page={data} />
      <Pager page={data} size={PAGE_SIZE} onGo={setOffset} />
      <ul className="run-failures" aria-label="Failures">
        {data.rows.map((failure, at) => (
          <Failed
            key={data.offset + at}
            failure={failure}
            folder={run.folder}
            startsOpen={data.total <= 3}
          />
        ))}
      </ul>
    </>
  );
}

interface FailedProps {
  readonly failure: RunFailure;
  readonly folder: string;
  readonly startsOpen: boolean;
}

/** What an item printed may be megabytes, so it is laid out only when it is asked for. */
function Failed({ failure, folder, startsOpen }: FailedProps): ReactNode {
  const { type, step, item, message, printed } = failure;
  const [isOpen, setOpen] = useState(startsOpen);
  return (
    <li className="card">
      <details open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
        <summary>
          <strong>{item ?? (step ? `Step ${step}` : 'The run')}</strong>{' '}
          <span className="badge" data-tone={type === 'error' ? 'danger' : 'warning'}>
            {type === 'error' ? 'ended the run' : type}
          </span>{' '}
          <span className="muted">
            {item && step && `step ${step}: `}
            {message}
          </span>
        </summary>
        {isOpen &&
          (printed ? (
            <pre tabIndex={0}>
              <Printed text={printed} folder={folder} />
            </pre>
          ) : (
            <small>It printed nothing.</small>
          ))}
      </details>
    </li>
  );
}
