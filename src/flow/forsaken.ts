import { Failure } from '../events/failure.js';
import type { Site } from './engine/site.js';
import { NodeFailure } from './errors.js';

/** Any number of runs share one listener. */
const sites = new Set<Site>();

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

function forsaken({ actors, neighbours }: Site): Failure {
  const idle = actors.filter(({ wait }) => wait === 'outside');
  const unread = idle.find(({ node }) => node.parts[0]?.wait === 'outside');
  const own = actors.find(({ wait }) => wait === 'work') ?? unread;
  const culprit = own?.node ?? neighbours.find((each) => each.forsaken)?.forsaken ?? idle[0]?.node;
  const words =
    own && own === unread
      ? {
          message: 'deadlock: the session is full of results that nothing reads',
          hint: 'call get() while you put(), or give the session `capacity: Infinity`',
        }
      : { message: 'deadlock: it awaits a promise that nothing is left to settle' };
  const facts = { kind: 'Deadlock', class: 'user', code: 'DEADLOCK', ...words } as const;
  return culprit ? new NodeFailure(culprit, facts) : new Failure(facts);
}
