import { compareText } from '../caps/tag.js';
import { Failure } from '../events/failure.js';

/** A suggestion takes a pass over all known names, so this also keeps checking linear. */
const MAX_PROBLEMS = 100;

/** The errors of one machine. Checking goes on after each, so that all are reported at once. */
export class Problems {
  /** By place: a second error there would only follow from the first. */
  private readonly found = new Map<string, Failure>();
  private reword = (failure: Failure): Failure => failure;
  private isFinal = false;

  get count(): number {
    return this.found.size;
  }

  /** Gives nothing if the work throws a `Failure`, which is noted. */
  attempt<T>(work: () => T): T | undefined {
    try {
      return work();
    } catch (thrown) {
      this.add(thrown);
    }
  }

  /** As `attempt`, and whatever is noted meanwhile goes through `reword`. */
  within<T>(reword: (failure: Failure) => Failure, work: () => T): T | undefined {
    const outer = this.reword;
    this.reword = (failure) => outer(reword(failure));
    try {
      return this.attempt(work);
    } finally {
      this.reword = outer;
    }
  }

  /** Past a limit it throws them all, since going on could take long. */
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

  /** Throws the first that was found. Its `others` are the rest, in the order of their texts. */
  throwIfAny(): void {
    const [first, ...others] = this.found.values();
    if (first === undefined) return;
    const last = this.count > MAX_PROBLEMS ? others.splice(-1) : [];
    throw first.with({ others: [...others.sort(byPlace), ...last] });
  }
}

/** Does work that notes its errors in `given`. Without that, it throws them when it is done. */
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
