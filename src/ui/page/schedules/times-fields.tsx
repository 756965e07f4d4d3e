import { keepPreviousData } from '@tanstack/react-query';
import { type ReactNode, useId } from 'react';

import { previewTimes, type ScheduleValues } from '../../api/schedules.js';
import { useAnswer } from '../common/queries.js';

const PRESETS = {
  '*/5 * * * *': 'Every 5 minutes',
  '0 * * * *': 'Every hour',
  '0 6 * * *': 'Every day at 06:00',
  '0 9 * * 1-5': 'Weekdays at 09:00',
  '0 9 * * 1': 'Mondays at 09:00',
  '0 6 1 * *': 'The first of each month',
};
const ZONES = ['UTC', ...Intl.supportedValuesOf('timeZone')];

interface Props {
  readonly values: ScheduleValues;
  readonly hostZone: string;
  readonly onChange: (changes: Partial<ScheduleValues>) => void;
}

/** The expression and the zone, and what the engine makes of them. */
export function TimesFields({ values: { cron, timezone }, hostZone, onChange }: Props): ReactNode {
  const zones = useId();
  const { data } = useAnswer(
    previewTimes,
    { cron, timezone },
    { placeholderData: keepPreviousData },
  );
  const problem = data && 'problem' in data ? data.problem : undefined;
  return (
    <>
      <div className="schedule-columns">
        <label className="field">
          <span>Preset</span>
          <select
            value={Object.hasOwn(PRESETS, cron) ? cron : ''}
            onChange={({ target }) => onChange({ cron: target.value })}
          >
            <option value="" disabled>
              Custom
            </option>
            {Object.entries(PRESETS).map(([value, title]) => (
              <option key={value} value={value}>
                {title}
              </option>
            ))}
          </select>
        </label>
        <label className="field">
          <span>Cron expression</span>
          <input
            required
            className="schedule-code"
            spellCheck={false}
            value={cron}
            aria-invalid={problem?.kind === 'InvalidCron'}
            onChange={({ target }) => onChange({ cron: target.value })}
          />
        </label>
      </div>
      <label className="field">
        <span>Time zone</span>
        <input
          list={zones}
          value={timezone ?? ''}
          placeholder={`The server's (${hostZone})`}
          aria-invalid={problem?.kind === 'InvalidZone'}
          onChange={({ target }) => onChange({ timezone: target.value.trim() || undefined })}
        />
        <datalist id={zones}>
          {ZONES.map((zone) => (
            <option key={zone} value={zone} />
          ))}
        </datalist>
      </label>
      <div className="notice schedule-times" data-tone={problem && 'danger'} role="status">
        {data && 'words' in data ? (
          <>
            <strong>{data.words}</strong>
            <ol aria-label="The next turns">
              {data.next.map((turn, at) => (
                <li key={at}>{turn}</li>
              ))}
            </ol>
          </>
        ) : (
          problem && (
            <>
              <strong>{problem.message}</strong>
              <p className="muted">Hint: {problem.hint}</p>
            </>
          )
        )}
      </div>
    </>
  );
}
