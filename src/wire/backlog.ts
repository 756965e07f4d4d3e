import { type Load, releaseLoad } from '../stream/load.js';

interface Arrival {
  readonly load: Load;
  chunks: number;
}

/** What has come on a stream and has not been read, in the batches in which it will be. */
export class Backlog {
  /** Those that brought it, which are not to be paid for yet. */
  chunks = 0;
  private readonly arrivals: Arrival[] = [];

  /** Takes what one chunk has brought. */
  add(load: Load): void {
    const last = this.arrivals.at(-1);
    // What is on disk may be large, and is read by itself so that credit shows the reader's progress.
    const joins = Array.isArray(load) && load[0]?.inMemory !== false;
    if (last && joins && Array.isArray(last.load)) {
      last.load.push(...load);
      last.chunks++;
    } else if (load.length > 0) this.arrivals.push({ load, chunks: 1 });
    else return;
    this.chunks++;
  }

  take(): Load {
    const { load, chunks } = this.arrivals.shift() ?? { load: [], chunks: 0 };
    this.chunks -= chunks;
    return load;
  }

  discard(): void {
    for (const { load } of this.arrivals.splice(0)) releaseLoad(load);
    this.chunks = 0;
  }
}
