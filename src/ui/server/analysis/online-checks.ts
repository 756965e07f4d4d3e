import type { Analysis, Problem } from '../../api/analysis.js';

/** A registry that has failed to answer is asked again after this long. */
const RETRY_MS = 30_000;

interface OnlineCheck {
  /** The problems that led to it. */
  readonly cause: string;
  readonly began: number;
  answer?: Analysis;
}

/**
 * Machines are checked offline, so that no answer waits for the network. Their problems may come
 * from an old or missing copy of the registry's lists. So each new set of problems starts one
 * check in the background, which brings that copy up to date for the next answer.
 */
export class OnlineChecks {
  /** By the machine's path. */
  private readonly last = new Map<string, OnlineCheck>();

  constructor(private readonly checkOnline: (path: string, text: string) => Promise<Analysis>) {}

  /** Gives what to answer for now, for a text whose offline check has found problems. */
  follow(path: string, text: string, offline: Analysis): Analysis {
    const lacksCopy = offline.problems.some(isUncached);
    // The online answer is then the one shown, and its offsets suit only this text.
    const cause = [...offline.problems.map(({ message }) => message), lacksCopy && text].join();
    let check = this.last.get(path);
    const isDue = lacksCopy && performance.now() > (check?.began ?? 0) + RETRY_MS;
    if (!check || (check.answer && (check.cause !== cause || isDue))) {
      const started: OnlineCheck = (check = { cause, began: performance.now() });
      this.last.set(path, started);
      this.checkOnline(path, text).then(
        (answer) => (started.answer = answer),
        () => (started.answer = offline),
      );
    }
    // Only the online check knows why the registry did not answer.
    if (check.answer && lacksCopy) return check.answer;
    return { ...offline, isLoading: offline.isLoading || !check.answer };
  }

  forget(): void {
    this.last.clear();
  }
}

/** Whether the check needed something of a registry that has not been downloaded yet. */
export function isUncached({ message }: Problem): boolean {
  return message.includes('while offline');
}
