import './data.css';
import '../runs/runs.css';

import { useMutation } from '@tanstack/react-query';
import { FlaskConical, RefreshCw, SlidersHorizontal, TriangleAlert, X } from 'lucide-react';
import { type ReactNode, use, useEffect, useRef, useState } from 'react';

import type { PlanJson } from '../../../plan/json.js';
import { listValues, type Tried, tryMachine } from '../../api/try.js';
import { call } from '../common/client.js';
import { Empty, ErrorNotice } from '../common/messages.js';
import { IfTrusted } from '../common/session.js';
import { useEditedFiles } from '../editor/edited-files.js';
import { useEditedMachine } from '../editor/edited-machine.js';
import { SetStatusesContext } from '../editor/statuses.js';
import { UnsavedNotice } from '../editor/unsaved-notice.js';
import { useSampleForm } from './sample-form.js';
import type { Picked } from './step-values.js';
import { TriedData } from './tried-data.js';
import { statusOf, summaryOf } from './wording.js';

/** A try, and what it was made from. */
interface Shown {
  readonly tried: Tried;
  readonly text: string;
  readonly sample: string;
  readonly saves: number;
}

/** By machine, so that a try outlasts a visit to another file. */
const latest = new Map<string, { shown: Shown | undefined; picked: Picked | undefined }>();

/** Tries the open machine on a sample, and shows the values of its steps. */
export default function DataPanel(): ReactNode {
  const { analysis } = useEditedMachine();
  // The panel keeps what it shows while a half-typed line has no plan.
  const [plan, setPlan] = useState(analysis?.plan);
  if (analysis?.plan && analysis.plan !== plan) setPlan(analysis.plan);
  return (
    <IfTrusted>
      {plan ? (
        <Trying plan={plan} />
      ) : (
        analysis && (
          <Empty icon={TriangleAlert} title="This machine cannot be tried yet">
            <p>The Problems tab tells what to fix.</p>
          </Empty>
        )
      )}
    </IfTrusted>
  );
}

function Trying({ plan }: { plan: PlanJson }): ReactNode {
  const { path, text } = useEditedMachine();
  const setStatuses = use(SetStatusesContext);
  const { sample, fields } = useSampleForm(plan);
  const [shown, setShown] = useState(latest.get(path)?.shown);
  const [picked, setPicked] = useState(latest.get(path)?.picked);
  useEffect(() => void latest.set(path, { shown, picked }), [path, shown, picked]);
  const [isChoosing, setChoosing] = useState(!shown || isEmpty(shown.tried));
  const files = useEditedFiles();
  const cancelling = useRef<AbortController>(undefined);
  useEffect(() => () => cancelling.current?.abort(), []);
  const attempt = useMutation({
    mutationFn: async (isFresh: boolean) => {
      const { signal } = (cancelling.current = new AbortController());
      const saves = files.countSaves(path);
      const tried = await call(tryMachine, { ...sample, path, text, isFresh }, signal);
      setPicked(picked && (await pickedAgain(picked, tried)));
      setShown({ tried, text, sample: JSON.stringify(sample), saves });
      setChoosing(isEmpty(tried));
    },
  });
  const { isPending, error } = attempt;
  const tried = shown?.tried;
  const isCurrent =
    shown?.text === text &&
    shown.sample === JSON.stringify(sample) &&
    shown.saves === files.countSaves(path);
  useEffect(() => {
    if (!tried || !isCurrent) return;
    const steps = tried.steps.filter(({ alias }) => alias !== undefined);
    setStatuses(new Map(steps.map((step) => [step.name, statusOf(step)])));
    return () => setStatuses(new Map());
  }, [tried, isCurrent, setStatuses]);

  const wasCancelled = error?.name === 'AbortError';
  const summary = tried && summaryOf(tried);
  return (
    <div className="data-panel">
      <form
        aria-label="Try the machine"
        data-open={isChoosing}
        onInvalid={() => setChoosing(true)}
        onSubmit={(event) => {
          event.preventDefault();
          if (!isPending)
            attempt.mutate(event.nativeEvent.submitter?.hasAttribute('data-fresh') === true);
        }}
      >
        <header className="row">
          <button className="primary" aria-disabled={isPending}>
            <FlaskConical /> {isPending ? 'Trying…' : tried ? 'Try again' : 'Try'}
          </button>
          {isPending && (
            <button type="button" onClick={() => cancelling.current!.abort()}>
              <X /> Cancel
            </button>
          )}
          {tried && tried.steps.length > 0 && (
            <button
              type="button"
              className="quiet"
              aria-pressed={isChoosing}
              onClick={() => setChoosing(!isChoosing)}
            >
              <SlidersHorizontal /> Sample
            </button>
          )}
          {tried && !isCurrent && (
            <span className="badge" data-tone="warning">
              Changed since this try
            </span>
          )}
          <small className="grow" role="status" title={summary}>
            {wasCancelled
              ? 'The try was cancelled.'
              : (summary ?? 'Runs the text as it is now on a few items, and writes no results.')}
          </small>
          {tried && (
            <button className="quiet" data-fresh disabled={isPending} title="Reuse nothing">
              <RefreshCw /> Run every step
            </button>
          )}
        </header>
        <div className="data-problems">
          <UnsavedNotice action="try" except={path} />
          {!wasCancelled && <ErrorNotice error={error} />}
          {!error &&
            tried?.problems.slice(0, 20).map((each, at) => <ErrorNotice key={at} error={each} />)}
        </div>
        <div className="sample-fields" hidden={!isChoosing}>
          {fields}
        </div>
      </form>
      {tried && !isChoosing && <TriedData tried={tried} picked={picked} onPick={setPicked} />}
    </div>
  );
}

function isEmpty({ steps }: Tried): boolean {
  return steps.every(({ values, failed, done }) => values + failed + done === 0);
}

/** The value of the same step and item in a later try, if it is on the same page. */
async function pickedAgain(picked: Picked, { id, steps }: Tried): Promise<Picked | undefined> {
  const step = steps.findIndex(({ name }) => name === picked.step);
  if (step < 0) return undefined;
  const { values } = await call(listValues, { id, step, page: picked.page });
  const value = values.find(({ label }) => label === picked.value.label);
  return value && { ...picked, value };
}
