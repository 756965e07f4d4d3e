/** `setTimeout` takes no more. */
const LONGEST_MS = 2 ** 31 - 1;

/** A command's time limit. Its clock stands while the command waits for input or for its reader. */
export class Deadline {
  private leftMs: number;
  private waits = 0;
  private since = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    seconds: number | undefined,
    private readonly expire: () => void,
  ) {
    this.leftMs = (seconds ?? Infinity) * 1000;
    this.resume();
  }

  async excusing<T>(wait: Promise<T>): Promise<T> {
    if (this.waits++ === 0) this.leftMs -= performance.now() - this.since;
    clearTimeout(this.timer);
    try {
      return await wait;
    } finally {
      if (--this.waits === 0) this.resume();
    }
  }

  cancel(): void {
    this.leftMs = Infinity;
    clearTimeout(this.timer);
  }

  private resume(): void {
    this.since = performance.now();
    if (this.leftMs <= 0) this.expire();
    else if (this.leftMs <= LONGEST_MS) this.timer = setTimeout(this.expire, this.leftMs);
  }
}
