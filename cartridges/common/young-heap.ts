/** Both halves together. Left alone, V8 doubles this in a long run, for little speed. */
const MOST_BYTES = 16 << 20;
/** A shorter run never gets that far. */
const SETTLING_MS = 100;

/**
 * Stops the young heap from growing past its limit. `--max-semi-space-size` would too, but any
 * such option makes Node compile its own modules anew, which takes as long as its whole start.
 */
export function limitYoungHeap(): void {
  setTimeout(watchCollections, SETTLING_MS).unref();
}

function watchCollections(): void {
  const v8 = process.getBuiltinModule('node:v8');
  const { PerformanceObserver } = process.getBuiltinModule('node:perf_hooks');
  let wasFull = false;
  // It shrinks while the process is idle, and may then grow again.
  new PerformanceObserver(() => {
    const young = v8.getHeapSpaceStatistics().find((space) => space.space_name === 'new_space');
    const isFull = (young?.space_size ?? 0) >= MOST_BYTES;
    if (isFull !== wasFull) v8.setFlagsFromString(`--semi-space-growth-factor=${isFull ? 1 : 2}`);
    wasFull = isFull;
  }).observe({ type: 'gc' });
}
