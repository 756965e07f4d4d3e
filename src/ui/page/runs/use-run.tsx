import { keepPreviousData, type UseQueryResult } from '@tanstack/react-query';
import { useEffect, useMemo } from 'react';

import type { StepState } from '../../../events/events.js';
import type { RunProgress, StepProgress } from '../../../run/history/format.js';
import type { Endpoint } from '../../api/endpoint.js';
import { getRun, type RunDetails } from '../../api/runs.js';
import type { Tone } from '../common/messages.js';
import { refresh, useAnswer } from '../common/queries.js';
import type { StepStatus } from '../editor/edited-machine.js';

/*
 * The page polls, and the run's folder in the history holds all of its state. So watching needs no
 * connection of its own, pauses in a hidden tab, and goes on after a reload or a new server.
 */
export const LIST_MS = 1500;
/** Drawing each answer takes processor time from the run. One that seems lost may yet get its verdict. */
const POLL_MS: Partial<Record<string, number>> = { running: 1000, lost: 5000 };

const TONES: Partial<Record<StepState, Tone>> = {
  running: 'accent',
  done: 'good',
  failed: 'danger',
  'failed (tolerated)': 'warning',
};

export function useRun(id: string): UseQueryResult<RunDetails> {
  return useAnswer(
    getRun,
    { id },
    { refetchInterval: ({ state }) => POLL_MS[state.data?.outcome ?? ''] ?? false },
  );
}

/** A list of a run's that is kept up to date while it runs, and is whole once it has ended. */
export function useRunList<Input, Output>(
  endpoint: Endpoint<Input, Output>,
  input: NoInfer<Input>,
  { outcome }: RunDetails,
): UseQueryResult<Output> {
  const isRunning = outcome === 'running';
  useEffect(
    () => (isRunning ? () => void refresh(endpoint).catch(reportError) : undefined),
    [isRunning, endpoint],
  );
  const options = { placeholderData: keepPreviousData, gcTime: 0 };
  return useAnswer(endpoint, input, { ...options, refetchInterval: isRunning && LIST_MS });
}

/** The last figures of a run that was killed must not look live. */
export function stepsOf(progress: RunProgress | undefined, isRunning: boolean): StepProgress[] {
  return (progress?.steps ?? []).map((step) => {
    if (isRunning) return step;
    const state =
      step.state === 'running' ? 'aborted' : step.state === 'waiting' ? 'not run' : step.state;
    return { ...step, state, rate: '', left: '', queue: 0 };
  });
}

export function stateOf({ state }: StepProgress): { tone: Tone | undefined; word: string } {
  return { tone: TONES[state], word: state === 'failed (tolerated)' ? 'tolerated' : state };
}

export function useStatuses({ progress, outcome }: RunDetails): ReadonlyMap<string, StepStatus> {
  return useMemo(() => {
    const statuses = stepsOf(progress, outcome === 'running').map((step): [string, StepStatus] => {
      const { name, count, rate, queue, remarks } = step;
      const { tone, word } = stateOf(step);
      const facts = [word, count, rate, queue > 0 && `${queue} queued`, remarks].filter(Boolean);
      // A step has room for one short line, and a rate says that it runs.
      const label = <span title={facts.join(' · ')}>{facts.slice(rate ? 1 : 0).join(' · ')}</span>;
      return [name, { tone, label }];
    });
    return new Map(statuses);
  }, [progress, outcome]);
}
