import { compareText } from '../caps/tag.js';
import { Failure } from '../events/failure.js';

/** Each suggestion scans all known names, so this limit also keeps checking linear. */
const MAX_PROBLEMS = 100;

/** The errors of one machine. Checking goes on after each, so that all are reported at once. */
export class Problems {
  /** Keyed by source position: a second error at one position only follows from the first. */
  private readonly found = new Map<string, Failure>();
  private reword = (failure: Failure): Failure => failure;
  private isFinal = false;

  get count(): number {
    return this.found.size;
  }

  /** Runs `work`. If it throws a `Failure`, records that and returns `undefined`. */
  attempt<T>(work: () => T): T | undefined {
    try {
      return work();
    } catch (thrown) {
      this.add(thrown);
    }
  }

  /** As `attempt`, but passes each error that is recorded meanwhile through `reword`. */
  within<T>(reword: (failure: Failure) => Failure, work: () => T): T | undefined {
    const outer = this.reword;
    this.reword = (failure) => outer(reword(failure));
    try {
      return this.attempt(work);
    } finally {
      this.reword = outer;
    }
  }

  /** Records an error. Once a limit is exceeded it throws them all, since going on could take long. */
  add(thrown: unknown): void {
    if (!(thrown instanceof Failure)) throw thrown;
    for (const failure of [thrown, ...thrown.others]) {
      const { at, kind, message } = failure;
      const key = at ? `${at.start} ${at.end} ${at.source.name}` : message;
      if (!this.isFinal && !this.found.has(key)) {
        this.found.set(key, this.count < MAX_PROBLEMS ? this.reword(failure) : tooMany(failure));
      }
      this.isFinal ||= kind === 'LimitExceeded' || this.count > MAX_PROBLEMS;
    }
    if (this.isFinal) this.throwIfAny();
  }

  /** Throws the first error found, with the rest as its `others`, in source order. */
  throwIfAny(): void {
    const [first, ...others] = this.found.values();
    if (first === undefined) return;
    const last = this.count > MAX_PROBLEMS ? others.splice(-1) : [];
    throw first.with({ others: [...others.sort(byPlace), ...last] });
  }
}

/** Runs `work`, which records its errors in `given`. Without `given`, they are thrown at the end. */
export function checking<T>(given: Problems | undefined, work: (problems: Problems) => T): T {
  const problems = given ?? new Problems();
  const result = problems.attempt(() => work(problems));
  if (given === undefined || result === undefined) problems.throwIfAny();
  return result as T;
}

function tooMany({ at }: Failure): Failure {
  const message = `more than ${MAX_PROBLEMS} errors`;
  return new Failure({ kind: 'LimitExceeded', message, at, hint: 'correct these to see the rest' });
}

function byPlace({ at: a }: Failure, { at: b }: Failure): number {
  if (!a || !b) return Number(!a) - Number(!b);
  return compareText(a.source.name, b.source.name) || a.start - b.start;
}
