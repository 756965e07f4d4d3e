import { Workflow } from 'lucide-react';
import type { ReactNode } from 'react';

import type { StatsRecord } from '../../../events/events.js';
import { duration, size, withCommas } from '../../../report/format.js';
import { getRunMachine, type RunDetails } from '../../api/runs.js';
import { PlanGraph } from '../canvas/plan-graph.js';
import { Empty, ErrorNotice } from '../common/messages.js';
import { useAnswer } from '../common/queries.js';
import { StatusesContext } from '../editor/statuses.js';
import { stateOf, stepsOf, useStatuses } from './use-run.js';

const STATISTICS: Record<string, (stats: StatsRecord) => string> = {
  'Items out': ({ items }) => withCommas(items),
  'Bytes in': ({ bytes_in }) => size(bytes_in),
  'Bytes out': ({ bytes_out }) => size(bytes_out),
  Busy: ({ busy_seconds }) => duration(busy_seconds, 2),
  Waiting: ({ waiting_seconds }) => duration(waiting_seconds, 2),
  'Longest queue': ({ queue_high_water }) => withCommas(queue_high_water),
};

export function StepsTab({ run }: { run: RunDetails }): ReactNode {
  const { id, progress, outcome } = run;
  // The plan is recorded before the first progress.
  const { data, error } = useAnswer(getRunMachine, { id }, { enabled: isPlanned(run) });
  const statuses = useStatuses(run);
  return (
    <>
      <ErrorNotice error={error} />
      {data?.plan && (
        <div className="run-graph">
          <StatusesContext value={statuses}>
            <PlanGraph plan={data.plan} />
          </StatusesContext>
        </div>
      )}
      {!progress && (
        <Empty icon={Workflow} title={outcome === 'running' ? 'Starting' : 'No step is recorded'} />
      )}
      <StepTable run={run} hasStatistics />
      {progress?.bottleneck && (
        <p className="muted">
          The busiest step {outcome === 'running' ? 'is' : 'was'}{' '}
          <strong>{progress.bottleneck}</strong>.
        </p>
      )}
      {data?.text && (
        <details>
          <summary>The machine as it ran</summary>
          <pre className="card">{data.text}</pre>
        </details>
      )}
    </>
  );
}

function isPlanned({ progress, outcome }: RunDetails): boolean {
  return progress !== undefined || outcome !== 'running';
}

export function StepTable(props: { run: RunDetails; hasStatistics?: true }): ReactNode {
  const { run, hasStatistics } = props;
  const isRunning = run.outcome === 'running';
  const steps = stepsOf(run.progress, isRunning);
  const statistics = hasStatistics ? Object.entries(STATISTICS) : [];
  const headings = [...(isRunning ? ['Rate', 'Queue'] : []), ...statistics.map(([name]) => name)];
  if (steps.length === 0) return null;
  return (
    <table className="step-table" aria-label="Steps">
      <thead>
        <tr>
          {['Step', 'State', 'Count', ...headings].map((heading) => (
            <th key={heading}>{heading}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {steps.map((step, index) => (
          <tr key={index}>
            <td>{step.name}</td>
            <td>
              <span className="badge" data-tone={stateOf(step).tone}>
                {stateOf(step).word}
              </span>{' '}
              <small>{[step.left, step.remarks].filter(Boolean).join(', ')}</small>
            </td>
            <td>{step.count}</td>
            {isRunning && <td>{step.rate}</td>}
            {isRunning && <td>{step.queue > 0 && withCommas(step.queue)}</td>}
            {statistics.map(([name, textOf]) => (
              <td key={name}>{step.stats && textOf(step.stats)}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
