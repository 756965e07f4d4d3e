import { type ReactNode, useId, useState } from 'react';

import { findFiles } from '../../api/files.js';
import {
  getSchedules,
  saveSchedule,
  type ScheduleValues,
  type ShownSchedule,
} from '../../api/schedules.js';
import { Dialog } from '../common/dialog.js';
import { ErrorNotice } from '../common/messages.js';
import { useAnswer } from '../common/queries.js';
import { useSave } from '../common/saving.js';
import { ArgsField } from './args-field.js';
import { TimesFields } from './times-fields.js';

const NEW: ScheduleValues = { machine: '', cron: '0 6 * * *' };

interface Props {
  /** As it was when the form was opened. Undefined for a new one. */
  readonly schedule: ShownSchedule | undefined;
  readonly hostZone: string;
  readonly outcomes: readonly string[];
  readonly onClose: () => void;
}

interface FieldsProps {
  readonly values: ScheduleValues;
  readonly onChange: (changes: Partial<ScheduleValues>) => void;
}

/** A key whose field is not touched keeps its value, or stays unwritten. */
export function ScheduleForm({ schedule, hostZone, outcomes, onClose }: Props): ReactNode {
  const [name, setName] = useState(schedule?.name ?? '');
  const [values, setValues] = useState(schedule?.values ?? NEW);
  const save = useSave(saveSchedule, getSchedules);
  const fields = {
    values,
    onChange: (changes: Partial<ScheduleValues>) => setValues({ ...values, ...changes }),
  };
  const notify = values.notify?.webhook || values.notify?.email ? values.notify : undefined;
  return (
    <Dialog title={schedule ? `Edit ${name}` : 'New schedule'} isWide onClose={onClose}>
      <form
        className="stack"
        onChange={() => save.isError && save.reset()}
        onSubmit={(event) => {
          event.preventDefault();
          const input = { name, version: schedule?.version, values: { ...values, notify } };
          save.mutate(input, { onSuccess: onClose });
        }}
      >
        <div className="schedule-columns schedule-form">
          <div className="stack">
            {!schedule && (
              <label className="field">
                <span>Name</span>
                <input
                  data-autofocus
                  required
                  value={name}
                  placeholder="nightly"
                  onChange={({ target }) => setName(target.value)}
                />
              </label>
            )}
            <CommandFields {...fields} />
            <TimesFields {...fields} hostZone={hostZone} />
          </div>
          <div className="stack">
            <PolicyFields {...fields} />
            <NotifyFields {...fields} outcomes={outcomes} />
          </div>
        </div>
        <ErrorNotice error={save.error} />
        <footer className="row schedule-buttons">
          <button type="button" onClick={onClose}>
            Cancel
          </button>
          <button className="primary" disabled={save.isPending}>
            Save
          </button>
        </footer>
      </form>
    </Dialog>
  );
}

function CommandFields({ values, onChange }: FieldsProps): ReactNode {
  const machines = useId();
  const found = useAnswer(findFiles, { text: '.machine' }).data?.entries;
  return (
    <>
      <label className="field">
        <span>Machine</span>
        <input
          data-autofocus
          required
          list={machines}
          value={values.machine}
          placeholder="report.machine"
          onChange={({ target }) => onChange({ machine: target.value })}
        />
        <datalist id={machines}>
          {found?.map(({ path }) => (
            <option key={path} value={path} />
          ))}
        </datalist>
      </label>
      <ArgsField values={values} onChange={onChange} />
    </>
  );
}

function PolicyFields({ values, onChange }: FieldsProps): ReactNode {
  const number = ({ value }: HTMLInputElement): number | undefined =>
    value === '' ? undefined : Number(value);
  return (
    <div className="schedule-columns">
      <label className="field">
        <span>If a turn is still under way</span>
        <select
          value={values.overlap ?? 'skip'}
          onChange={({ target }) => onChange({ overlap: target.value })}
        >
          <option value="skip">Skip the next</option>
          <option value="queue">Queue the next</option>
        </select>
      </label>
      <label className="field">
        <span>If turns were missed</span>
        <select
          value={values.missed ?? 'skip'}
          onChange={({ target }) => onChange({ missed: target.value })}
        >
          <option value="skip">Skip them</option>
          <option value="once">Run the last one</option>
        </select>
      </label>
      <label className="field">
        <span>Retries</span>
        <input
          type="number"
          min={0}
          placeholder="0"
          defaultValue={values.retries}
          onChange={({ target }) => onChange({ retries: number(target) })}
        />
      </label>
      <label className="field">
        <span>Seconds before the first</span>
        <input
          type="number"
          min={0}
          step="any"
          placeholder="1"
          defaultValue={values.backoff}
          onChange={({ target }) => onChange({ backoff: number(target) })}
        />
      </label>
    </div>
  );
}

function NotifyFields({
  values: { notify },
  outcomes,
  onChange,
}: FieldsProps & Pick<Props, 'outcomes'>): ReactNode {
  const change = (changes: ScheduleValues['notify']): void =>
    onChange({ notify: { ...notify, ...changes } });
  const on = notify?.on ?? ['failed'];
  return (
    <>
      <label className="field">
        <span>Webhook</span>
        <input
          className="schedule-code"
          spellCheck={false}
          defaultValue={notify?.webhook}
          placeholder="{env.HOOK}"
          onChange={({ target }) => change({ webhook: target.value.trim() || undefined })}
        />
        <small>A URL is a secret: name a variable of the server, to keep it out of the file.</small>
      </label>
      <label className="field">
        <span>Email</span>
        <input
          defaultValue={notify?.email?.join(', ')}
          placeholder="ops@example.org"
          onChange={({ target }) => change({ email: target.value.match(/[^\s,;]+/g) ?? undefined })}
        />
        <small>
          Addresses, with commas between. The server needs <code>CAPDAG_SMTP_URL</code>.
        </small>
      </label>
      <fieldset className="schedule-outcomes" disabled={!notify?.webhook && !notify?.email}>
        <legend>Notify when a turn is</legend>
        {outcomes.map((outcome) => (
          <label key={outcome}>
            <input
              type="checkbox"
              checked={on.includes(outcome)}
              onChange={({ target }) =>
                change({
                  on: target.checked ? [...on, outcome] : on.filter((each) => each !== outcome),
                })
              }
            />{' '}
            {outcome}
          </label>
        ))}
        <small>“failed” covers aborted and lost too.</small>
      </fieldset>
    </>
  );
}
