import { Failure } from '../events/failure.js';
import type { Site } from './engine/site.js';
import { NodeFailure } from './errors.js';
import type { Handle, Port } from './remote/port.js';
import type { WiredNode } from './wiring/graph.js';

/** Any number of runs share one listener. */
const sites = new Set<Site>();
/** How many sites here wait for a parent or a driver. Any copy of the library finds it there. */
const LISTENING = Symbol.for('capdag.flow.listening');
const shared = globalThis as { [LISTENING]?: number };

/** Fails a site that still waits when Node has nothing left to wait for. Returns the undoing. */
export function failIfForsaken(site: Site): () => void {
  if (sites.add(site).size === 1) process.on('beforeExit', forsake);
  return () => {
    if (sites.delete(site) && sites.size === 0) process.off('beforeExit', forsake);
  };
}

/**
 * The same for a worker or a group, which a message may yet wake: it tells whoever started it.
 * `channel` brings those messages, and would keep Node from finding that it has nothing left to do.
 */
export function tellIfForsaken(site: Site, port: Port, channel: Handle): () => void {
  const tell = (): void => {
    channel.ref();
    port.onArrival = () => {
      port.onArrival = undefined;
      channel.unref();
    };
    port.send({ type: 'forsaken', seen: port.seen, node: culpritIn(site)?.id });
  };
  shared[LISTENING] = (shared[LISTENING] ?? 0) + 1;
  process.on('beforeExit', tell);
  channel.unref();
  return () => {
    shared[LISTENING]!--;
    process.off('beforeExit', tell);
    port.onArrival = undefined;
    channel.ref();
  };
}

function forsake(): void {
  // A session that a node has opened may be fed by the next message.
  if (shared[LISTENING]) return;
  for (const site of sites) if (!site.scope.reason) site.fail(forsaken(site));
}

function culpritIn({ actors, neighbours }: Site): WiredNode | undefined {
  const idle = actors.filter(({ wait }) => wait === 'outside');
  const own =
    actors.find(({ wait }) => wait === 'work') ?? idle.find(({ node }) => isSessionOutput(node));
  return own?.node ?? neighbours.find((each) => each.forsaken)?.forsaken ?? idle[0]?.node;
}

function isSessionOutput({ parts }: WiredNode): boolean {
  return parts[0]?.wait === 'outside';
}

function forsaken(site: Site): Failure {
  if (site.watchdog.suspected) return site.watchdog.suspected.failure;
  const culprit = culpritIn(site);
  const words =
    culprit && isSessionOutput(culprit)
      ? {
          message: 'deadlock: the session is full of results that nothing reads',
          hint: 'call get() while you put(), or give the session `capacity: Infinity`',
        }
      : { message: 'deadlock: it awaits a promise that nothing is left to settle' };
  const facts = { kind: 'Deadlock', class: 'user', code: 'DEADLOCK', ...words } as const;
  return culprit ? new NodeFailure(culprit, facts) : new Failure(facts);
}
