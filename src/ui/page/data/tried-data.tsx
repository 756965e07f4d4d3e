import { X } from 'lucide-react';
import { type KeyboardEvent, type ReactNode, useState } from 'react';

import { followItem, type ItemAtStep, type Tried } from '../../api/try.js';
import { ErrorNotice } from '../common/messages.js';
import { useAnswer } from '../common/queries.js';
import { useEditedMachine } from '../editor/edited-machine.js';
import { moveFocus, Preview, scrollIntoView } from './list-parts.js';
import { type Picked, StepValues } from './step-values.js';
import { isSpread, remarksOn, statusOf, titleOf } from './wording.js';

interface TriedDataProps {
  readonly tried: Tried;
  readonly picked: Picked | undefined;
  readonly onPick: (picked: Picked | undefined) => void;
}

/** The steps of a try, the values of the selected one, and one of those values. */
export function TriedData({ tried, picked, onPick }: TriedDataProps): ReactNode {
  const { id, steps, notes } = tried;
  const { selected, select } = useEditedMachine();
  // The canvas selects only steps, and by a name that two steps with no target may share.
  const [own, setOwn] = useState<{ name: string; place: number }>();
  const [seen, setSeen] = useState<string>();
  if (selected !== seen) {
    setSeen(selected);
    if (selected !== undefined && selected !== own?.name) setOwn({ name: selected, place: -1 });
  }
  const place = [
    steps[own?.place ?? -1]?.name === own?.name ? (own?.place ?? -1) : -1,
    steps.findIndex(({ name }) => name === own?.name),
    steps.findIndex(({ failed }) => failed > 0),
    steps.findLastIndex(({ values }) => values > 0),
    0,
  ].find((each) => each >= 0)!;
  const choose = (at: number): void => {
    const { name, alias } = steps[at]!;
    setOwn({ name, place: at });
    select(alias === undefined ? undefined : name);
  };

  const value = picked?.value.id ?? 0;
  const answer = useAnswer(followItem, { id, value }, { enabled: !!picked, staleTime: Infinity });
  const followed = picked && answer.data;
  const stopAtEscape = ({ key }: KeyboardEvent): void =>
    void (key === 'Escape' && onPick(undefined));
  return (
    <div className="tried-data" onKeyDown={stopAtEscape}>
      <section aria-label="Steps">
        <header className="row">
          {picked ? (
            <>
              <strong className="grow">{followed && titleOf(followed, tried)}</strong>
              <button className="quiet" onClick={() => onPick(undefined)}>
                <X /> All items
              </button>
            </>
          ) : (
            <small>Pick a value to follow its item</small>
          )}
        </header>
        <div className="data-list" onKeyDown={moveFocus}>
          <ErrorNotice error={picked && answer.error} />
          {steps.map((step, at) => (
            <button
              key={at}
              ref={at === place ? scrollIntoView : undefined}
              aria-current={at === place}
              tabIndex={at === place ? 0 : -1}
              title={step.alwaysRuns && `It always runs, since ${step.alwaysRuns}`}
              onClick={() => choose(at)}
            >
              <span className="step-name" style={{ paddingLeft: 10 * Math.min(step.depth, 4) }}>
                <strong>{step.name}</strong> <small>{step.alias ?? 'input'}</small>
              </span>
              {followed ? (
                <ItemThere item={followed.steps[at]!} />
              ) : (
                !picked && (
                  <small data-tone={step.failed > 0 ? 'danger' : undefined}>
                    {statusOf(step).label}
                  </small>
                )
              )}
            </button>
          ))}
          {notes.length > 0 && <pre className="muted data-notes">{notes.join('\n')}</pre>}
        </div>
      </section>
      <StepValues
        key={`${id} ${place}`}
        tried={tried}
        place={place}
        value={picked?.value.id}
        onPick={(each, page) => {
          setOwn({ name: steps[place]!.name, place });
          onPick({ value: each, step: steps[place]!.name, page });
        }}
      />
    </div>
  );
}

function ItemThere({ item }: { item: ItemAtStep }): ReactNode {
  const remarks = remarksOn(item);
  return (
    <>
      {item.first && !isSpread(item) && <Preview value={item.first} />}
      {!item.first && remarks.length === 0 && <small>no value</small>}
      {remarks.map(({ tone, label }) => (
        <span key={label} className="badge" data-tone={tone}>
          {label}
        </span>
      ))}
    </>
  );
}
