import type { Site } from './site.js';
import { findStall, type Stall, type Waiting } from './stall.js';

/** How long after coming to rest a site looks for a deadlock. */
const REST_MS = 20;

/** Looks for a deadlock when a site rests. Only activity sets its timer, so rest costs nothing. */
export class Watchdog {
  /** The circle of waits across groups that it found at its last look, which proves nothing. */
  suspected: Stall | undefined;
  private cancelTimer: (() => void) | undefined;
  private warned = false;

  constructor(private readonly site: Site) {}

  arm(): void {
    this.cancelTimer ??= this.site.clock.after(REST_MS, () => {
      this.cancelTimer = undefined;
      if (!this.site.scope.reason) this.inspect();
    });
  }

  close(): void {
    this.cancelTimer?.();
  }

  private inspect(): void {
    const { site } = this;
    // What is on its way to a neighbour makes that neighbour's report stale.
    site.flush();
    const own = site.actors.flatMap(({ node, wait, awaited }) =>
      awaited ? [{ node: node.id, toSend: wait === 'output', on: awaited }] : [],
    );
    const behind = (far: boolean): Waiting[] =>
      site.neighbours.flatMap(({ isFar, waits }) => (isFar === far ? waits : []));
    const near = [...own, ...behind(false)];
    const stall = findStall(site, near);
    if (stall) return this.relieve(stall) ? undefined : site.fail(stall.failure);
    site.observer.rested?.(near);
    const far = behind(true);
    const suspected = far.length > 0 ? findStall(site, [...near, ...far]) : undefined;
    this.suspected = suspected;
    if (!suspected || this.relieve(suspected) || this.warned) return;
    site.observer.warn?.(suspected.failure);
    this.warned = true;
  }

  /** In a loop, what a collector set aside would not count as being in flight. */
  private relieve({ nodes }: Stall): boolean {
    const { actors, graph } = this.site;
    const isInLoop = (id: number): boolean => graph.loops.some((loop) => loop.nodes.includes(id));
    const relieved = actors.find(
      ({ node: { id }, wait, inbox }) =>
        nodes.includes(id) && wait === 'input' && !isInLoop(id) && inbox.rota?.stretch(),
    );
    relieved?.wake();
    return relieved !== undefined;
  }
}
