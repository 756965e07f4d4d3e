import { systemClock } from '../async/clock.js';
import type { Scope } from '../async/scope.js';
import type { Neighbour } from './engine/neighbour.js';
import type { Observer } from './engine/observer.js';
import { Site } from './engine/site.js';
import { failIfForsaken } from './forsaken.js';
import type { Origin } from './remote/origin.js';
import { hasWorkers, type Runtime } from './runtimes.js';
import type { WiredGraph, WiredNode } from './wiring/graph.js';

export interface PerformOptions {
  readonly runtime: Runtime;
  readonly scope: Scope;
  readonly observer: Observer;
  /** Where workers find their code. It is asked only if there are any, with the first. */
  readonly origin: (worker: WiredNode) => Origin | Promise<Origin>;
  /** The way to a node of another group. */
  readonly elsewhere?: (node: number) => Neighbour | undefined;
  /** In place of `failIfForsaken`. */
  readonly ifForsaken?: (site: Site) => () => void;
  /** Is called once all is ready, before the first item moves. */
  readonly onSite?: (site: Site) => Promise<void> | void;
}

/** Runs this host's share of a graph, and answers with the site once nothing of it is left. */
export async function perform(graph: WiredGraph, setting: PerformOptions): Promise<Site> {
  const { runtime, scope, observer, elsewhere, ifForsaken = failIfForsaken } = setting;
  const crew = hasWorkers(runtime)
    ? new (await import('./remote/crew.js')).Crew(graph, runtime, setting)
    : undefined;
  try {
    await crew?.hire();
    const site = new Site(graph, {
      clock: systemClock,
      scope,
      observer,
      lockstep: runtime === 'sync',
      routeOf: (node) => elsewhere?.(node) ?? crew?.bridges.get(node),
    });
    await setting.onSite?.(site);
    await site.run().finally(ifForsaken(site));
    return site;
  } finally {
    await crew?.dismiss();
  }
}
