import './schedules.css';

import { CalendarClock, Plus } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { Link } from 'wouter';

import { getSchedules, type ShownDelivery, type ShownSchedule } from '../../api/schedules.js';
import { Empty, ErrorNotice } from '../common/messages.js';
import { useAnswer } from '../common/queries.js';
import { TrustButton, useSession } from '../common/session.js';
import { addressOfFile } from '../editor/address.js';
import { ScheduleCard } from './schedule-card.js';
import { ScheduleForm } from './schedule-form.js';

const POLL_MS = 2000;
const STATUS_TONES = { sent: 'good', pending: 'warning', failed: 'danger' };

export default function SchedulesScreen(): ReactNode {
  const { data, error } = useAnswer(getSchedules, {}, { refetchInterval: POLL_MS });
  const { isTrusted } = useSession();
  const [edited, setEdited] = useState<ShownSchedule | 'new'>();
  if (!data)
    return (
      <div className="screen">
        <ErrorNotice error={error} />
      </div>
    );
  const { schedules, problems, warnings, deliveries } = data;
  const isEmpty = schedules.length + problems.length === 0;
  const file = <Link href={addressOfFile('capdag.toml')}>capdag.toml</Link>;
  return (
    <div className="screen">
      <header className="row">
        <div className="grow">
          <h1>Schedules</h1>
          <p className="muted">
            They are kept in {isEmpty ? 'capdag.toml' : file}, and run while this server or{' '}
            <code>capdag schedule serve</code> is up.
          </p>
        </div>
        <button className="primary" onClick={() => setEdited('new')}>
          <Plus /> New schedule
        </button>
      </header>
      <ErrorNotice error={error} />
      {!isTrusted && !isEmpty && (
        <div className="notice row" data-tone="warning" role="status">
          <p className="grow">
            This server runs no schedule until you trust the project. Its commands and modules will
            then run with the server's rights.
          </p>
          <TrustButton />
        </div>
      )}
      {problems.map((problem) => (
        <ErrorNotice key={problem.message} error={problem} />
      ))}
      {warnings.map((warning) => (
        <p key={warning} className="notice" data-tone="warning">
          {warning}
        </p>
      ))}
      {isEmpty && (
        <Empty icon={CalendarClock} title="Nothing is scheduled">
          <p>A schedule runs a machine at set times, tries again if it fails, and tells you.</p>
        </Empty>
      )}
      {schedules.map((schedule) => (
        <ScheduleCard key={schedule.name} schedule={schedule} onEdit={() => setEdited(schedule)} />
      ))}
      {deliveries.length > 0 && <DeliveryLog deliveries={deliveries} />}
      {edited && (
        <ScheduleForm
          schedule={edited === 'new' ? undefined : edited}
          hostZone={data.hostZone}
          outcomes={data.outcomes}
          onClose={() => setEdited(undefined)}
        />
      )}
    </div>
  );
}

function DeliveryLog({ deliveries }: { deliveries: readonly ShownDelivery[] }): ReactNode {
  return (
    <section className="card stack">
      <h2 id="deliveries">Notifications</h2>
      <table className="deliveries" aria-labelledby="deliveries">
        <thead>
          <tr>
            {['Server time', 'Schedule', 'About', 'By', 'State', 'Attempts', 'Problem'].map(
              (title) => (
                <th key={title}>{title}</th>
              ),
            )}
          </tr>
        </thead>
        <tbody>
          {deliveries.map((each) => (
            <tr key={each.id}>
              <td>{each.created}</td>
              <td>{each.schedule}</td>
              <td>{each.outcome}</td>
              <td>{each.channel}</td>
              <td>
                <span className="badge" data-tone={STATUS_TONES[each.status]}>
                  {each.status}
                </span>
              </td>
              <td>{each.attempts}</td>
              <td>{each.problem}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}
