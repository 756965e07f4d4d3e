const HORIZON_MS = 24 * 3600_000;
const MAX_TURNS = 3_000_000;

/** A tick that is asked for from a promise comes only when no other promise is ready. */
const promisesSettled = () => new Promise((resolve) => process.nextTick(resolve));

/** Time that passes only when nothing else can happen. The seed orders what is due together. */
export class VirtualClock {
  private time = 0;
  private turns = 0;
  private scheduled = 0;
  /** The next one last. */
  private readonly agenda = [];

  constructor(private readonly chance) {}

  now() {
    return this.time;
  }

  random() {
    return this.chance.next();
  }

  after(ms, action) {
    return this.schedule(this.time + ms, this.scheduled++ + this.chance.next() * 8, action);
  }

  soon(action) {
    this.schedule(this.time, this.scheduled++, action);
  }

  /** Ends early if the signal is aborted. */
  sleep(ms, signal?) {
    return new Promise<void>((resolve) => {
      const wake = () => {
        cancelTimer();
        signal?.removeEventListener('abort', wake);
        resolve();
      };
      const cancelTimer = this.after(signal?.aborted ? 0 : ms, wake);
      signal?.addEventListener('abort', wake);
    });
  }

  /** The same time, with a count of one party's timers. */
  counted() {
    const view = {
      pending: 0,
      set: 0,
      now: () => this.time,
      random: () => this.random(),
      soon: (action) => this.soon(action),
      after: (ms, action) => {
        let open = true;
        const close = () => {
          if (open) view.pending--;
          open = false;
        };
        view.pending++;
        view.set++;
        const cancelTimer = this.after(ms, () => [close(), action()]);
        return () => [close(), cancelTimer()];
      },
    };
    return view;
  }

  /** Lets things happen, one at a time, until the condition holds. It throws if it never will. */
  async until(condition, what = 'the condition') {
    const deadline = this.time + HORIZON_MS;
    await new Promise(setImmediate);
    for (; !condition(); await promisesSettled()) {
      const next = this.agenda.pop();
      if (next === undefined || next.at > deadline) throw new Error(`hang: waiting for ${what}`);
      if (++this.turns > MAX_TURNS) throw new Error(`livelock: waiting for ${what}`);
      this.time = next.at;
      next.action();
    }
  }

  async advance(ms) {
    let passed = false;
    this.schedule(this.time + ms, Infinity, () => (passed = true));
    await this.until(() => passed);
  }

  /** Lets things happen until the promise settles, and answers as it does. */
  async settle(promise, what?) {
    let settled = false;
    const note = () => (settled = true);
    promise.then(note, note);
    await this.until(() => settled, what);
    return promise;
  }

  private schedule(at, rank, action) {
    const entry = { at, rank, action };
    this.agenda.splice(this.position(entry), 0, entry);
    return () => {
      const index = this.agenda.indexOf(entry, this.position(entry));
      if (index >= 0) this.agenda.splice(index, 1);
    };
  }

  private position({ at, rank }) {
    let [low, high] = [0, this.agenda.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      const other = this.agenda[middle];
      if (other.at > at || (other.at === at && other.rank > rank)) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
