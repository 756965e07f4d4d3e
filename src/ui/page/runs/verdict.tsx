import { OctagonX, Square } from 'lucide-react';
import type { ReactNode } from 'react';

import { mayAct } from '../../api/endpoint.js';
import { endRun, getRun, type RunDetails, type RunSummary } from '../../api/runs.js';
import { ErrorNotice, type Tone } from '../common/messages.js';
import { useAction } from '../common/queries.js';
import { useSession } from '../common/session.js';
import { inFormWords } from './fields.js';

const OUTCOMES: Record<RunSummary['outcome'], [tone: Tone | undefined, meaning: string]> = {
  running: ['accent', ''],
  completed: ['good', ''],
  tolerated: ['warning', 'It finished, but some items or steps failed.'],
  failed: ['danger', ''],
  stopped: ['good', 'Its input was closed, and all that had come in was finished.'],
  aborted: [undefined, 'Its steps were cancelled, and unfinished results were discarded.'],
  lost: ['danger', 'Its process ended without a verdict. It may have been killed.'],
};

export function OutcomeBadge({ outcome }: Pick<RunSummary, 'outcome'>): ReactNode {
  return (
    <span className="badge" data-tone={OUTCOMES[outcome][0]}>
      {outcome}
    </span>
  );
}

/** Says how a run ended, or how its stop or abort is going. */
export function Verdict({ run }: { run: RunDetails }): ReactNode {
  const { outcome, progress, error, is_incomplete } = run;
  const [tone, meaning] = OUTCOMES[outcome];
  const phase = outcome === 'running' ? progress?.phase : undefined;
  const counts = progress?.stop?.startsWith('Input stopped') && progress.stop;
  const sentences = [
    meaning,
    phase === 'stopping' && 'Stopping the input, and finishing what has come in.',
    phase === 'aborting' && 'Aborting: the steps have 5 s to end.',
    !counts && progress?.stop,
    is_incomplete && 'Part of its record could not be written, so the counts and lists fall short.',
  ].filter(Boolean);
  return (
    <>
      {sentences.length > 0 && (
        <div className="notice" data-tone={tone} role="status">
          <p>{sentences.join(' ')}</p>
          {counts && (
            <details>
              <summary className="muted">What a terminal shows</summary>
              <code>{counts}</code>
            </details>
          )}
        </div>
      )}
      <ErrorNotice error={error && inFormWords(error)} folder={run.folder} />
    </>
  );
}

export function EndButtons({ run: { id, outcome, progress } }: { run: RunDetails }): ReactNode {
  const end = useAction(endRun, getRun);
  if (!mayAct(useSession().role, 'member') || outcome !== 'running') return null;
  const asked = end.isError || end.variables?.id !== id ? undefined : end.variables.how;
  const canStop = progress?.has_feed && progress.phase === 'going' && !asked;
  return (
    <>
      <button
        type="button"
        disabled={!canStop}
        title={
          progress?.has_feed
            ? 'Close the input, and finish what has come in'
            : 'This run has no live input to stop'
        }
        onClick={() => end.mutate({ id, how: 'stop' })}
      >
        <Square /> Stop input
      </button>
      <button
        type="button"
        className="danger"
        disabled={asked === 'abort' || progress?.phase === 'aborting'}
        title="Cancel every step, and discard unfinished results"
        onClick={() => end.mutate({ id, how: 'abort' })}
      >
        <OctagonX /> Abort
      </button>
      <ErrorNotice error={end.error} />
    </>
  );
}
