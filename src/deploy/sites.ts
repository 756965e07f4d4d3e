import { type Failure, toFailure } from '../events/failure.js';
import type { Verdict } from '../events/verdict.js';
import { collateral, Scope } from '../async/scope.js';
import { ignore } from '../async/waiting.js';
import type { Group } from './groups.js';
import { kindOf } from './dismiss.js';
import type { Joining, Site } from './site.js';

/** A connection, or the reason why the group could not be reached. */
export type Arrival = { readonly site: Site } | { readonly absence: Failure };

/** The driver's connections to its groups, from joining them to sending the verdict. */
export class Sites {
  private readonly arrivals = new Map<Group, Promise<Arrival>>();
  private readonly scope: Scope;

  /** Starts connecting to all the groups. */
  constructor(
    groups: readonly Group[],
    private readonly joining: Joining,
  ) {
    this.scope = new Scope(joining.scope);
    for (const group of groups) {
      const arrival = this.reach(group);
      arrival.catch(ignore);
      this.arrivals.set(group, arrival);
    }
  }

  /** Rejects at once if a group refuses. For an unreachable one, `StepPlacement` decides. */
  async gather(): Promise<Map<Group, Arrival>> {
    const pairs = [...this.arrivals].map(async ([group, each]) => [group, await each] as const);
    return new Map(await Promise.all(pairs));
  }

  /** Returns the groups whose joining was cut short, which have not had the verdict. */
  async close(verdict: Verdict): Promise<Group[]> {
    const closings = [...this.arrivals].map(async ([group, pending]) => {
      const arrival = await pending.catch(ignore);
      if (arrival && 'site' in arrival) await arrival.site.close(verdict);
      return arrival ? [] : [group];
    });
    this.scope.cancel(collateral(verdict.failure ?? toFailure('the run has ended')));
    return (await Promise.all(closings)).flat();
  }

  private async reach(group: Group): Promise<Arrival> {
    const { file, purpose } = this.joining;
    try {
      return {
        site: await (await kindOf(group)).join(group, { ...this.joining, scope: this.scope }),
      };
    } catch (thrown) {
      const absence = toFailure(thrown);
      const isUnasked = purpose === 'look' && !file.secret.isSet;
      if (absence.kind === 'PeerLost' || isUnasked) return { absence };
      throw absence;
    }
  }
}
