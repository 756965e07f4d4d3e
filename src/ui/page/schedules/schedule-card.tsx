import { BellRing, CirclePause, CirclePlay, Pencil, Play, Trash2 } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { Link } from 'wouter';

import * as api from '../../api/schedules.js';
import { Dialog } from '../common/dialog.js';
import { ErrorNotice } from '../common/messages.js';
import { useSave } from '../common/saving.js';
import { useAction } from '../common/queries.js';
import { useSession } from '../common/session.js';
import { OutcomeBadge } from '../runs/verdict.js';
import { joinWords } from './words.js';

interface Props {
  readonly schedule: api.ShownSchedule;
  readonly onEdit: () => void;
}

export function ScheduleCard({ schedule, onEdit }: Props): ReactNode {
  const { name, version, values, words, zone, next, mistake } = schedule;
  const { isTrusted } = useSession();
  const [isDeleting, setDeleting] = useState(false);
  const run = useAction(api.runSchedule, api.getSchedules);
  const pause = useSave(api.pauseSchedule, api.getSchedules);
  const test = useAction(api.testNotifications, api.getSchedules);
  // Only what the latest action has to say is shown.
  const latest = [run, pause, test].reduce((a, b) => (b.submittedAt > a.submittedAt ? b : a));
  return (
    <section className="card stack schedule" aria-label={name}>
      <header className="row">
        <h2>{name}</h2>
        {values.paused && (
          <span className="badge" data-tone="warning">
            paused
          </span>
        )}
        <span className="grow" />
        <button
          disabled={!isTrusted || !!mistake || run.isPending}
          onClick={() => run.mutate({ name })}
        >
          <Play /> Run now
        </button>
        {values.notify && (
          <button
            disabled={!isTrusted || !!mistake || test.isPending}
            onClick={() => test.mutate({ name })}
          >
            <BellRing /> {test.isPending ? 'Sending…' : 'Test notifications'}
          </button>
        )}
        <button
          onClick={() =>
            pause.isPending || pause.mutate({ name, version, isPaused: !values.paused })
          }
        >
          {values.paused ? <CirclePlay /> : <CirclePause />} {values.paused ? 'Resume' : 'Pause'}
        </button>
        <button onClick={onEdit}>
          <Pencil /> Edit
        </button>
        <button
          className="quiet"
          aria-label="Delete"
          title="Delete"
          onClick={() => setDeleting(true)}
        >
          <Trash2 />
        </button>
      </header>
      <code className="muted">{joinWords([values.machine, ...(values.args ?? [])])}</code>
      <ErrorNotice error={mistake} />
      {mistake && next.length > 0 && (
        <p className="muted">
          Its turns still start, with the values that it had before this mistake.
        </p>
      )}
      <dl>
        <div>
          <dt>When</dt>
          <dd>{words}</dd>
          <dd className="muted">
            <code>{values.cron}</code> in {zone}
          </dd>
        </div>
        <div>
          <dt>Next turn</dt>
          <dd>
            {values.paused ? (
              'None while paused'
            ) : next.length === 0 ? (
              'None until the mistake is mended'
            ) : (
              <details>
                <summary>{next[0]}</summary>
                {next.slice(1).map((turn, at) => (
                  <p key={at} className="muted">
                    {turn}
                  </p>
                ))}
              </details>
            )}
          </dd>
        </div>
        <LastTurn {...schedule} />
      </dl>
      <ErrorNotice error={latest.error} />
      {latest === test &&
        test.data?.map(({ id, channel, status, problem }) => (
          <p key={id} className="notice" data-tone={problem ? 'danger' : 'good'} role="status">
            The test by {channel} was {status === 'sent' ? 'sent' : 'not sent'}
            {problem && `: ${problem}`}.
          </p>
        ))}
      {isDeleting && <DeleteDialog schedule={schedule} onClose={() => setDeleting(false)} />}
    </section>
  );
}

function LastTurn({ last, passed, queued }: api.ShownSchedule): ReactNode {
  return (
    <div>
      <dt>Last turn</dt>
      <dd>
        {last ? (
          <Link href={`/runs/${last.run}`} className="row">
            <OutcomeBadge outcome={last.outcome} /> {last.turn}
          </Link>
        ) : (
          <span className="muted">None has run yet</span>
        )}
      </dd>
      {last?.isRetrying && <dd className="muted">Waiting to try again</dd>}
      {queued > 0 && <dd className="muted">{queued} queued</dd>}
      {passed && (
        <dd className="muted">
          The turn of {passed.turn} was {passed.outcome}
        </dd>
      )}
    </div>
  );
}

function DeleteDialog({
  schedule,
  onClose,
}: {
  schedule: api.ShownSchedule;
  onClose: () => void;
}): ReactNode {
  // As it was when the question was asked.
  const [{ name, version }] = useState(schedule);
  const remove = useSave(api.deleteSchedule, api.getSchedules);
  return (
    <Dialog title={`Delete ${name}`} onClose={onClose}>
      <p>It is removed from capdag.toml. Its runs stay in the history.</p>
      <ErrorNotice error={remove.error} />
      <footer className="row schedule-buttons">
        <button data-autofocus onClick={onClose}>
          Cancel
        </button>
        <button
          className="danger"
          disabled={remove.isPending}
          onClick={() => remove.mutate({ name, version })}
        >
          Delete
        </button>
      </footer>
    </Dialog>
  );
}
