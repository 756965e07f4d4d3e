import { Failure } from '../events/failure.js';
import type { Site } from './engine/site.js';
import { NodeFailure } from './errors.js';

/* What ties runs to the end of their process. Any number of runs share one listener for each. */

const sites = new Set<Site>();
const interruptible = new Set<() => void>();
let isInterrupted = false;

/** Fails a site that still waits when Node has nothing left to wait for. Returns the undoing. */
export function failIfForsaken(site: Site): () => void {
  if (sites.add(site).size === 1) process.on('beforeExit', forsake);
  return () => {
    if (sites.delete(site) && sites.size === 0) process.off('beforeExit', forsake);
  };
}

function forsake(): void {
  for (const site of sites) if (!site.scope.reason) site.fail(forsaken(site));
}

function forsaken({ actors }: Site): Failure {
  const idle = actors.filter(({ wait }) => wait === 'outside');
  const unread = idle.find(({ node }) => node.parts[0]?.wait === 'outside');
  const culprit = actors.find(({ wait }) => wait === 'work') ?? unread ?? idle[0];
  const words =
    culprit && culprit === unread
      ? {
          message: 'deadlock: the session is full of results that nothing reads',
          hint: 'call get() while you put(), or give the session `capacity: Infinity`',
        }
      : { message: 'deadlock: it awaits a promise that nothing is left to settle' };
  const facts = { kind: 'Deadlock', class: 'user', code: 'DEADLOCK', ...words } as const;
  return culprit ? new NodeFailure(culprit.node, facts) : new Failure(facts);
}

/**
 * Ctrl-C cancels every run, and ends the process as it would have once they have unwound.
 * A program that listens for it keeps the decision. Returns what to call at the end of the run.
 */
export function cancelOnInterrupt(cancel: () => void): () => void {
  interruptible.add(cancel);
  // Going first and only once, it is never seen by a listener that counts the others.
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
