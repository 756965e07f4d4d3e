import { keepPreviousData } from '@tanstack/react-query';
import { ChevronLeft, ChevronRight } from 'lucide-react';
import { type ReactNode, useState } from 'react';

import { counted } from '../../../report/format.js';
import {
  listValues,
  type Tried,
  type TriedCall,
  type TriedValue,
  triedValues,
} from '../../api/try.js';
import { ErrorNotice } from '../common/messages.js';
import { useAnswer } from '../common/queries.js';
import { Viewer } from '../viewer/viewer.js';
import { moveFocus, Preview, scrollIntoView } from './list-parts.js';
import { captionOf, nameOfValue } from './wording.js';

/** The value that was clicked, whose item is followed. */
export interface Picked {
  readonly value: Pick<TriedValue, 'id' | 'label'>;
  readonly step: string;
  readonly page: number;
}

interface StepValuesProps {
  readonly tried: Tried;
  readonly place: number;
  /** A value of the item that is followed. */
  readonly value: number | undefined;
  readonly onPick: (value: Picked['value'], page: number) => void;
}

/** All values of one step, beside the one that matters most. */
export function StepValues({
  tried: { id, steps },
  place,
  value,
  onPick,
}: StepValuesProps): ReactNode {
  const [wanted, setWanted] = useState<number>();
  const options = { placeholderData: keepPreviousData, staleTime: Infinity };
  const input = { id, step: place, value, page: wanted };
  const { data, error, isPlaceholderData } = useAnswer(listValues, input, options);
  const { name, alias, values: total } = steps[place]!;
  const caption = ({ label }: TriedValue): string => captionOf(label, alias === undefined);
  if (error || !data) return <ErrorNotice error={error} />;
  const { values, page, pages, calls } = data;
  const shown =
    value === undefined
      ? values[0]
      : (values.find((each) => each.id === value) ??
        (isPlaceholderData ? undefined : values.find(({ relation }) => relation)));
  // Nothing tells which of several shared values an item is in, so none is singled out.
  const isOneOfMany =
    shown?.relation === 'shared' &&
    shown.id !== value &&
    values.filter(({ relation }) => relation).length > 1;
  const current = value === undefined || isOneOfMany ? undefined : shown;
  const table = value === undefined || isOneOfMany ? data.table : undefined;
  const pageButton = (label: string, Icon: typeof ChevronLeft, to: number): ReactNode => (
    <button
      className="quiet"
      aria-label={label}
      disabled={to < 0 || to >= pages}
      onClick={() => setWanted(to)}
    >
      <Icon />
    </button>
  );
  return (
    <>
      <section aria-label={`Values of ${name}`}>
        <header className="row">
          <span className="grow">
            <strong>{name}</strong> <small>{counted(total, 'value')}</small>
          </span>
          {pages > 1 && pageButton('Earlier values', ChevronLeft, page - 1)}
          {pages > 1 && pageButton('Later values', ChevronRight, page + 1)}
        </header>
        <div key={page} className="data-list" onKeyDown={moveFocus}>
          {values.map((each) => (
            <button
              key={each.id}
              ref={each.id === current?.id ? scrollIntoView : undefined}
              aria-current={each === current}
              data-related={each.relation !== undefined}
              tabIndex={each === (shown ?? values[0]) ? 0 : -1}
              onClick={() => onPick(each, page)}
            >
              <small className="data-label" title={each.label}>
                <bdi>{[caption(each), each.node].filter(Boolean).join(' · ')}</bdi>
              </small>
              <Preview value={each} />
            </button>
          ))}
        </div>
      </section>
      <section className="data-value" aria-label="Value">
        {calls.length > 0 && !isPlaceholderData && (
          <div className="data-calls stack">
            {calls.map((call, at) => (
              <CallReport key={at} call={call} onPick={(item) => onPick(item, page)} />
            ))}
          </div>
        )}
        {table || shown ? (
          <Viewer
            source={triedValues}
            id={`${id}/${table ?? shown!.id}`}
            title={<strong>{table ? `All of ${name}` : nameOfValue(name, caption(shown!))}</strong>}
          />
        ) : (
          calls.length === 0 &&
          !isPlaceholderData && (
            <p className="muted data-notes">
              {value === undefined ? 'This step gave no value.' : 'The item has no value here.'}
            </p>
          )
        )}
      </section>
    </>
  );
}

function CallReport(props: {
  call: TriedCall;
  onPick: (item: Picked['value']) => void;
}): ReactNode {
  const { item, failure, printed } = props.call;
  // A failure quotes the last of what was printed.
  const isQuoted = printed.every((line) => failure?.context?.some((each) => each.includes(line)));
  return (
    <div>
      {item && (
        <button className="quiet" title="Follow this item" onClick={() => props.onPick(item)}>
          Item {item.label}: <Preview value={item} />
        </button>
      )}
      <ErrorNotice error={failure} />
      {!isQuoted && <pre aria-label="What it printed">{printed.join('\n')}</pre>}
    </div>
  );
}
