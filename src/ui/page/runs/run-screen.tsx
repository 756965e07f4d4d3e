import { RotateCw, SearchX } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { Link, useSearchParams } from 'wouter';

import { commandLine } from '../../../events/escape.js';
import { duration, withCommas } from '../../../report/format.js';
import { mayAct } from '../../api/endpoint.js';
import type { RunDetails } from '../../api/runs.js';
import { Empty, ErrorNotice } from '../common/messages.js';
import { useSession } from '../common/session.js';
import { Time } from '../common/time.js';
import { addressOfFile, isMachine } from '../editor/address.js';
import { CommandBox } from './controls.js';
import { FailuresTab, LogTab } from './events.js';
import { RerunDialog } from './rerun-dialog.js';
import { ResultsTab } from './results.js';
import { StepsTab } from './steps.js';
import { useRun } from './use-run.js';
import { EndButtons, OutcomeBadge, Verdict } from './verdict.js';

const TABS = { Steps: StepsTab, Results: ResultsTab, Failures: FailuresTab, Log: LogTab };
const TITLES = Object.keys(TABS) as (keyof typeof TABS)[];

export function RunScreen({ id }: { id: string }): ReactNode {
  const { data: run, error } = useRun(id);
  const [query] = useSearchParams();
  if (!run) {
    return (
      error && (
        <Empty icon={SearchX} title="This run cannot be shown">
          <ErrorNotice error={error} />
          <Link href="/runs">All runs</Link>
        </Empty>
      )
    );
  }
  const current = TITLES.find((title) => title === query.get('tab')) ?? 'Steps';
  const counts: Record<string, number> = { Results: run.results, Failures: run.failures };
  const Tab = TABS[current];
  return (
    <div className="screen run-screen">
      <Heading run={run} />
      <ErrorNotice error={error} />
      <Verdict run={run} />
      <nav className="run-tabs" aria-label="Parts of the run">
        {TITLES.map((title) => (
          <Link
            key={title}
            href={`/runs/${id}?tab=${title}`}
            replace
            aria-current={title === current ? 'page' : undefined}
          >
            {title}{' '}
            {!!counts[title] && (
              <span className="badge">
                {withCommas(counts[title])}
                {title === 'Failures' && run.hasMoreFailures && '+'}
              </span>
            )}
          </Link>
        ))}
      </nav>
      <Tab run={run} />
    </div>
  );
}

function Heading({ run }: { run: RunDetails }): ReactNode {
  const { id, machine, outcome, started, started_by, seconds, exit, folder, command } = run;
  const isMember = mayAct(useSession().role, 'member');
  const [again, setAgain] = useState<'all' | 'failed'>();
  const mayRerun = isMember && outcome !== 'running' && command !== undefined;
  const isFile = isMember && isMachine(machine) && !/^\.*\//.test(machine);
  return (
    <header className="stack run-facts">
      <div className="row run-heading">
        <h1>{isFile ? <Link href={addressOfFile(machine)}>{machine}</Link> : machine || id}</h1>
        <OutcomeBadge outcome={outcome} />
        <span className="grow" />
        <EndButtons run={run} />
        {mayRerun && run.hasFailedItems && (
          <button onClick={() => setAgain('failed')}>
            <RotateCw /> Rerun failed
          </button>
        )}
        {mayRerun && (
          <button onClick={() => setAgain('all')}>
            <RotateCw /> Rerun
          </button>
        )}
      </div>
      <p className="muted">
        Started <Time at={started} />
        {started_by && ` by ${started_by}`}
        {folder !== '.' && ` in ${folder}`} · {duration(seconds, 1)}
        {exit !== undefined && ` · exit ${exit}`} · <code>{id}</code>
        {run.failed_of && (
          <>
            {' · only what failed in '}
            <Link href={`/runs/${run.failed_of}`}>an earlier run</Link>
          </>
        )}
      </p>
      {command && <CommandBox line={commandLine(command, run.variables)} />}
      {run.rerun && (
        <small>
          By way of <code>{commandLine(run.rerun)}</code>
        </small>
      )}
      {again && (
        <RerunDialog
          run={run}
          isFailedOnly={again === 'failed'}
          onClose={() => setAgain(undefined)}
        />
      )}
    </header>
  );
}
