/** All runs share one process listener. */
const interruptible = new Set<() => void>();
let isInterrupted = false;

/**
 * Ctrl-C cancels every run, and ends the process as it would have once they have unwound.
 * A program that listens for it keeps the decision. Returns what to call at the end of the run.
 */
export function cancelOnInterrupt(cancel: () => void): () => void {
  interruptible.add(cancel);
  // Prepended and run once, so that other libraries that count SIGINT listeners never see it.
  const isListening = process.listeners('SIGINT').includes(interrupt);
  if (!isListening && !isInterrupted) process.prependOnceListener('SIGINT', interrupt);
  return () => {
    if (!interruptible.delete(cancel) || interruptible.size > 0) return;
    process.off('SIGINT', interrupt);
    if (!isInterrupted) return;
    // The caller sees its run reject first. If it does not catch that, no stack is printed.
    process.once('uncaughtExceptionMonitor', raise);
    setImmediate(raise);
  };
}

function interrupt(): void {
  if (process.listenerCount('SIGINT') > 0) return;
  isInterrupted = true;
  for (const cancel of interruptible) cancel();
}

function raise(): void {
  isInterrupted = false;
  process.off('SIGINT', interrupt).off('uncaughtExceptionMonitor', raise);
  process.kill(process.pid, 'SIGINT');
}
