import { Failure, toFailure, usage } from '../events/failure.js';
import { validatePlan } from '../plan/layout/validate.js';
import { nodesReadBy } from '../plan/machine.js';
import type { MachinePlan } from '../plan/plan.js';
import { cancellation, isCancellation } from '../async/scope.js';
import { Batch } from './batch.js';
import { RunContext } from './context.js';
import { bindInput, checkInputs } from './inputs.js';
import type { ExecuteOptions, InputValue, PipelineResult } from './options.js';
import { startUnits } from './run-scope.js';
import type { EngineRuntime } from './runtime.js';

/**
 * Runs a plan to its verdict. It rejects with the run's first failure, or with a failure of kind
 * `Cancelled` after an abort. Either way no request, timer or slot of the run is left.
 */
export async function executePlan(
  plan: MachinePlan,
  runtime: EngineRuntime,
  options: ExecuteOptions = {},
): Promise<PipelineResult> {
  const { inputs = new Map<string, InputValue>(), signal } = options;
  const context = new RunContext(plan, runtime, options);
  const { scope, ledger, feeds, meters } = context;
  try {
    validatePlan(plan);
    checkInputs(plan, inputs, options);
    if (ledger.plan !== plan) throw usage('the ledger was made for another plan');
    ledger.requireComplete();
  } finally {
    // Whoever asked for a stop during start-up gets an answer, once the feeds below are known.
    feeds.begin();
  }

  const abort = (): void => scope.cancel(abortReason(signal?.reason));
  if (signal?.aborted) abort();
  signal?.addEventListener('abort', abort);
  options.onDropsCounted?.((failure, input) => {
    // Every reader of the input lacks the item, so none may let a step with `after` start.
    for (const step of plan.machine.steps)
      if (nodesReadBy(step).includes(input)) context.blamed.add(step.name);
    context.tolerate(failure);
  });
  // A fused map takes its arguments once, and so would miss an update. Its rows cannot be observed.
  const fused = options.expectsUpdates || options.observer ? undefined : runtime.fusedRoot?.(plan);
  const root = new Batch(context, fused ?? plan.root);
  const unbind = plan.inputs.map((each) =>
    bindInput(each, inputs.get(each.name) as InputValue, root),
  );
  startUnits(root);
  try {
    await scope.join();
    const verdict = context.tolerated > 0 ? 'tolerated' : 'completed';
    const { terminals, maps } = context;
    const steps = meters.close();
    return { verdict, stopped: feeds.stopped, terminals, maps: [...maps.values()], steps };
  } catch (thrown) {
    context.culpritOf(toFailure(thrown))?.enter('failed');
    meters.close(scope.reason);
    throw thrown;
  } finally {
    signal?.removeEventListener('abort', abort);
    for (const forget of unbind) forget();
    ledger.exhaust(plan.machine.steps);
    root.dispose();
  }
}

function abortReason(reason: unknown): Failure {
  if (reason instanceof Failure && isCancellation(reason)) return reason;
  return cancellation('CANCELLED', 'user', 'the run was aborted');
}
