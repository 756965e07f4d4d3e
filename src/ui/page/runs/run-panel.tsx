import './runs.css';

import { CirclePlay, TriangleAlert } from 'lucide-react';
import { type ReactNode, use, useEffect, useState } from 'react';
import { Link } from 'wouter';

import { counted, duration } from '../../../report/format.js';
import { listRuns, type RunDetails } from '../../api/runs.js';
import { Empty, ErrorNotice } from '../common/messages.js';
import { useAnswer } from '../common/queries.js';
import { IfTrusted } from '../common/session.js';
import { Time } from '../common/time.js';
import { isMachine } from '../editor/address.js';
import { useEditedMachine } from '../editor/edited-machine.js';
import { SetStatusesContext } from '../editor/statuses.js';
import { FlowForm } from './flow-form.js';
import { LaunchForm } from './launch-form.js';
import { StepTable } from './steps.js';
import { LIST_MS, useRun, useStatuses } from './use-run.js';
import { EndButtons, OutcomeBadge, Verdict } from './verdict.js';

/** The launch form of the open machine or flow, beside its latest run, wherever that was started. */
export default function RunPanel(): ReactNode {
  const { path, analysis } = useEditedMachine();
  const [started, setStarted] = useState<string>();
  // While a run goes, the page should take little of its processor.
  const { data } = useAnswer(
    listRuns,
    { machine: path },
    {
      refetchInterval: ({ state }) =>
        (state.data?.rows[0]?.outcome === 'running' ? 4 : 1) * LIST_MS,
    },
  );
  // A run names its machine only once it has read it. Ids sort by time.
  const latest = [started, data?.rows[0]?.id].filter(Boolean).sort().at(-1);
  const others = data?.rows.filter(({ id, outcome }) => id !== latest && outcome === 'running');
  // The form keeps its fields while a half-typed line has no plan.
  const [plan, setPlan] = useState(analysis?.plan);
  if (analysis?.plan && analysis.plan !== plan) setPlan(analysis.plan);
  return (
    <div className="run-panel">
      <IfTrusted>
        {!isMachine(path) ? (
          <FlowForm onStart={setStarted} />
        ) : plan ? (
          <LaunchForm plan={plan} onStart={setStarted} />
        ) : analysis ? (
          <Empty icon={TriangleAlert} title="This machine cannot run yet">
            <p>The Problems tab tells what to fix.</p>
          </Empty>
        ) : (
          <span />
        )}
      </IfTrusted>
      <section className="stack" aria-label="Latest run">
        {latest ? (
          <LatestRun key={latest} id={latest} isOwn={latest === started} />
        ) : (
          data && (
            <Empty icon={CirclePlay} title="No run yet">
              <p>A run goes on if you close this page.</p>
            </Empty>
          )
        )}
        {others?.map(({ id, started: at }) => (
          <Link key={id} href={`/runs/${id}`}>
            Also running since <Time at={at} />
          </Link>
        ))}
      </section>
    </div>
  );
}

function LatestRun({ id, isOwn }: { id: string; isOwn: boolean }): ReactNode {
  const { data: run, error } = useRun(id);
  if (!run) return <ErrorNotice error={error} />;
  const { outcome, seconds, started, started_by, results, failures } = run;
  return (
    <>
      <OnCanvas run={run} isOwn={isOwn} />
      <header className="row run-heading">
        <OutcomeBadge outcome={outcome} />
        <span className="grow" />
        <EndButtons run={run} />
      </header>
      <small>
        <Time at={started} />
        {started_by && ` by ${started_by}`} · {duration(seconds, 1)}
      </small>
      <ErrorNotice error={error} />
      <Verdict run={run} />
      <nav className="row run-links" aria-label="About this run">
        {results > 0 && <Link href={`/runs/${id}?tab=Results`}>{counted(results, 'result')}</Link>}
        {(run.hasFailedItems || failures > Number(outcome === 'failed')) && (
          <Link href={`/runs/${id}?tab=Failures`}>
            {run.hasMoreFailures && 'Over '}
            {counted(failures, 'failure')}
          </Link>
        )}
        <Link href={`/runs/${id}?tab=Log`}>Log</Link>
        <Link href={`/runs/${id}`}>Open the run</Link>
      </nav>
      <StepTable run={run} />
    </>
  );
}

/** The canvas shows a run while it goes, and then its end until the machine is edited. */
function OnCanvas({ run, isOwn }: { run: RunDetails; isOwn: boolean }): ReactNode {
  const { text } = useEditedMachine();
  const setStatuses = use(SetStatusesContext);
  const statuses = useStatuses(run);
  const isRunning = run.outcome === 'running';
  const [shownFor, setShownFor] = useState(isOwn ? text : undefined);
  if (isRunning && shownFor !== text) setShownFor(text);
  const isShown = shownFor === text;
  useEffect(() => (isShown ? () => setStatuses(new Map()) : undefined), [isShown, setStatuses]);
  useEffect(() => (isShown ? setStatuses(statuses) : undefined), [isShown, statuses, setStatuses]);
  return null;
}
