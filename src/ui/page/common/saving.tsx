import { skipToken, useMutation, type UseMutationResult, useQuery } from '@tanstack/react-query';
import { X } from 'lucide-react';
import type { ReactNode } from 'react';

import type { Endpoint, Refusal } from '../../api/endpoint.js';
import type { Saved } from '../../api/files.js';
import { getFileLog } from '../../api/versions.js';
import { call } from './client.js';
import { ErrorNotice } from './messages.js';
import { queries, refresh } from './queries.js';

const queryKey = ['not committed'];

/** Calls an endpoint that writes to the project's files, and so may commit them. */
export async function callSaving<Input, Output extends Saved>(
  endpoint: Endpoint<Input, Output>,
  input: NoInfer<Input>,
): Promise<Output> {
  const saved = await call(endpoint, input);
  queries.setQueryData(queryKey, saved.notCommitted ?? null);
  refresh(getFileLog).catch(reportError);
  return saved;
}

/** `useAction`, for such an endpoint. */
export function useSave<Input, Output extends Saved>(
  endpoint: Endpoint<Input, Output>,
  ...outdates: readonly Endpoint<unknown, unknown>[]
): UseMutationResult<Output, Error, Input> {
  return useMutation({
    mutationFn: (input: Input) => callSaving(endpoint, input),
    onSuccess: () => refresh(...outdates),
  });
}

/** It stands above every screen, since the dialog or card that saved may be gone by then. */
export function NotCommittedNotice(): ReactNode {
  const { data } = useQuery<Refusal | null>({ queryKey, queryFn: skipToken });
  if (!data) return null;
  return (
    <div className="not-committed">
      <ErrorNotice error={data} />
      <button
        className="quiet"
        aria-label="Dismiss"
        onClick={() => queries.setQueryData(queryKey, null)}
      >
        <X />
      </button>
    </div>
  );
}
