import { isJob, isPure } from '../caps/cap.js';
import { Failure, isExhaustion } from '../events/failure.js';
import { isCancellation, UNWANTED } from '../async/scope.js';
import { nodesMadeBy, nodesReadBy, type Step } from '../plan/machine.js';
import { Batch } from './batch.js';
import { FeedTicket } from './feed-control.js';
import { MAX_HOLD_SECONDS, StepMeter } from './step-meter.js';

const FIRST_BACKOFF_MS = 250;
const MAX_BACKOFF_MS = 10_000;
/** A stated `backoff` doubles up to this, unless it starts higher. */
const MAX_STATED_BACKOFF_MS = 300_000;

/** What `on_error=absent` and `--keep-going` may pass over. */
export function isTolerable(failure: Failure): boolean {
  if (failure.kind === 'KeyStateLost') return false;
  return !isCancellation(failure) && failure.class !== 'user' && !isExhaustion(failure);
}

/**
 * Decides what follows from the failures of a batch's rows in one chain: a retry, an absence, or
 * the row's end.
 */
export class Policies {
  private readonly attempts = new Map<number, number>();

  constructor(
    private readonly batch: Batch,
    private readonly feed: FeedTicket | undefined,
  ) {}

  /** Returns the ms to wait, if the row is to be tried again. */
  apply(row: number, cause: Failure, meter: StepMeter): number | undefined {
    const { batch } = this;
    const { context, scope } = batch;
    const { policy, name, cap } = meter.step;
    // A job that was left to finish has had its effects, so its failure counts though nobody waits for it.
    const isLate = scope.reason === UNWANTED && isJob(cap) && !isCancellation(cause);
    if ((scope.reason !== undefined && !isLate) || !batch.isAlive(row)) return undefined;
    const attempt = (this.attempts.get(row) ?? 0) + 1;
    const mayRetry = attempt <= policy.retry && !isLate && isRetryable(cause);
    const waitsTooLong = mayRetry && (cause.retryAfter ?? 0) > MAX_HOLD_SECONDS;
    const reused = this.reusedBefore(meter.step, row);
    const failure = batch.locate(
      row,
      (waitsTooLong ? notWaitedFor(cause) : cause).with({
        step: name,
        reused: reused && {
          step: reused.name,
          canRerunFailed: context.options.canRerunFailed === true,
        },
      }),
    );
    const about = { ...meter.identity, ...batch.whereIs(row), failure };
    meter.keep(failure);
    if (mayRetry && !waitsTooLong) {
      this.attempts.set(row, attempt);
      meter.count('retried');
      context.emit({ type: 'retried', attempt, ...about });
      return backoffMs(policy.backoff, attempt, context.runtime.clock.random());
    }
    meter.count('failed');
    this.feed?.end(failure);
    const goesOn =
      policy.onError === 'absent' || (isLate && context.plan.mapFailure === 'DropItem');
    if (goesOn && isTolerable(failure)) {
      context.emit({ type: 'tolerated', ...about });
      context.tolerate(failure);
      return undefined;
    }
    context.culprits.set(failure, meter);
    if (isLate) context.scope.fail(failure);
    else batch.fail(row, failure);
  }

  /** The nearest step whose stored result has led to this one's input, and might now come out otherwise. */
  private reusedBefore(step: Step, row: number): Step | undefined {
    const { machine, notResumable } = this.batch.context.plan;
    if (notResumable === undefined) return undefined;
    const needed = new Set(nodesReadBy(step));
    for (const each of machine.steps.slice(0, step.index).reverse()) {
      if (!nodesMadeBy(each).some((node) => needed.has(node))) continue;
      if (!isPure(each.cap) && this.batch.wasReused(each, row)) return each;
      for (const node of nodesReadBy(each)) needed.add(node);
    }
  }
}

/** A stated wait is never shortened. The random part keeps the retries of many rows apart. */
function backoffMs(seconds: number | undefined, attempt: number, random: number): number {
  const factor = 2 ** Math.min(attempt - 1, 32);
  if (seconds === undefined)
    return Math.floor(random * (Math.min(FIRST_BACKOFF_MS * factor, MAX_BACKOFF_MS) + 1));
  const firstMs = seconds * 1000;
  const waitMs = Math.min(firstMs * factor, Math.max(firstMs, MAX_STATED_BACKOFF_MS));
  return Math.ceil(waitMs * (1 + random / 10));
}

function isRetryable(failure: Failure): boolean {
  return failure.retryable && !isCancellation(failure) && failure.kind !== 'KeyStateLost';
}

function notWaitedFor(failure: Failure): Failure {
  const why = `it is not retried: the wait of ${failure.retryAfter} s is over the limit of ${MAX_HOLD_SECONDS} s`;
  return failure.with({ context: [...failure.context, why] });
}
