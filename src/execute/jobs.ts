import { isJob } from '../caps/cap.js';
import { Failure } from '../events/failure.js';
import { Invocation } from '../relay/invocation.js';
import { Scope, UNWANTED } from '../stream/scope.js';
import type { ChainCall } from './runtime.js';

/**
 * Cancels a request with its scope. A job that has all of its input is left to finish if its result
 * is merely unwanted, as above a `take` that has enough: killing it could leave its effects half made.
 */
export function cancelWith(
  scope: Scope,
  invocation: Invocation,
  { meters, runScope }: ChainCall,
  hasWholeInput: boolean,
): void {
  const { request, lifetime } = invocation;
  const cancel = (reason: Failure): void => request.cancel(reason);
  scope.onCancel((reason) => {
    const mayFinish = reason === UNWANTED && hasWholeInput && isJob(meters.at(-1)!.step.cap);
    if (!mayFinish) return cancel(reason);
    // A batch then begins no further run.
    request.closeFeeds();
    lifetime.onCancel(runScope.onCancel(cancel));
  });
}
