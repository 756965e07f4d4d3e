import { keepPreviousData } from '@tanstack/react-query';
import type { ReactNode } from 'react';

import { previewArgs, type ScheduleValues } from '../../api/schedules.js';
import { useAnswer } from '../common/queries.js';
import { joinWords, splitWords } from './words.js';

interface Props {
  readonly values: ScheduleValues;
  readonly onChange: (changes: Partial<ScheduleValues>) => void;
}

/** The inputs and flags, and what `capdag run` makes of them. */
export function ArgsField({ values: { machine, args = [] }, onChange }: Props): ReactNode {
  const { data } = useAnswer(previewArgs, { machine, args }, { placeholderData: keepPreviousData });
  const { missing = [], problem } = data ?? {};
  return (
    <>
      <label className="field">
        <span>Inputs and flags</span>
        <input
          className="schedule-code"
          spellCheck={false}
          defaultValue={joinWords(args)}
          placeholder="logs -o out/{date} --resume"
          aria-invalid={problem !== undefined}
          onChange={({ target }) => {
            const words = splitWords(target.value);
            target.setCustomValidity(words ? '' : 'A quote is not closed.');
            onChange({ args: words?.length ? words : undefined });
          }}
        />
        <small>
          As they follow <code>capdag run</code>. Put a name with spaces in quotes.{' '}
          <code>{'{date}'}</code> and <code>{'{time}'}</code> are the turn's. Without{' '}
          <code>-o</code>, each turn leaves a file in <code>capdag.out</code>, until you remove it.
        </small>
      </label>
      {args.length > 0 && (
        <div
          className="notice"
          data-tone={problem ? 'danger' : missing.length > 0 ? 'warning' : undefined}
          role="status"
        >
          <ol className="schedule-words" aria-label="The words that are passed">
            {args.map((word, at) => (
              <li key={at}>{word}</li>
            ))}
          </ol>
          {problem && (
            <>
              <strong>{problem.message}</strong>
              {problem.hint && <p className="muted">Hint: {problem.hint}</p>}
            </>
          )}
          {missing.map((path, at) => (
            <p key={at}>The input “{path}” does not exist now.</p>
          ))}
        </div>
      )}
    </>
  );
}
