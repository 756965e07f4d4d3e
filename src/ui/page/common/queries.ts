import {
  MutationCache,
  QueryCache,
  QueryClient,
  useMutation,
  type UseMutationResult,
  useQuery,
  type UseQueryOptions,
  type UseQueryResult,
} from '@tanstack/react-query';

import type { Endpoint } from '../../api/endpoint.js';
import { getSession } from '../../api/session.js';
import { call, Refused } from './client.js';

type AnyEndpoint = Endpoint<unknown, unknown>;

export const queries = new QueryClient({
  // The server is usually on this host, so it does not matter whether the browser is online.
  defaultOptions: {
    queries: { retry: false, networkMode: 'always' },
    mutations: { networkMode: 'always' },
  },
  queryCache: new QueryCache({
    onError: (error, { queryKey: [path] }) =>
      void (path !== getSession.path && checkSession(error)),
  }),
  mutationCache: new MutationCache({ onError: checkSession }),
});

/** A session or the project's trust may have ended in another tab. */
function checkSession(error: Error): void {
  if (error instanceof Refused && ['NotSignedIn', 'NotTrusted'].includes(error.refusal.kind))
    refresh(getSession).catch(reportError);
}

/** Asks these endpoints again, wherever their answers are shown. */
export async function refresh(...endpoints: readonly AnyEndpoint[]): Promise<void> {
  await Promise.all(endpoints.map(({ path }) => queries.invalidateQueries({ queryKey: [path] })));
}

export function useAnswer<Input, Output>(
  endpoint: Endpoint<Input, Output>,
  input: NoInfer<Input>,
  options?: Omit<UseQueryOptions<NoInfer<Output>>, 'queryKey' | 'queryFn'>,
): UseQueryResult<Output> {
  return useQuery({
    ...options,
    queryKey: [endpoint.path, input],
    queryFn: ({ signal }) => call(endpoint, input, signal),
  });
}

/** `outdates` are the endpoints whose answers the action changes. */
export function useAction<Input, Output>(
  endpoint: Endpoint<Input, Output>,
  ...outdates: readonly AnyEndpoint[]
): UseMutationResult<Output, Error, Input> {
  return useMutation({
    mutationFn: (input: Input) => call(endpoint, input),
    onSuccess: () => refresh(...outdates),
  });
}
