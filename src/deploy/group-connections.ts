import { type Failure, toFailure } from '../events/failure.js';
import type { Verdict } from '../events/verdict.js';
import { collateral, Scope } from '../async/scope.js';
import { ignore } from '../async/waiting.js';
import type { Group } from './groups.js';
import { kindOf } from './kinds.js';
import type { JoinOptions, GroupConnection } from './connection.js';

/** A connection, or the reason why the group could not be reached. */
export type JoinResult = { readonly connection: GroupConnection } | { readonly absence: Failure };

/** The driver's connections to its groups, from joining them to sending the verdict. */
export class GroupConnections {
  private readonly joined = new Map<Group, Promise<JoinResult>>();
  private readonly scope: Scope;

  /** Starts connecting to all the groups. */
  constructor(
    groups: readonly Group[],
    private readonly options: JoinOptions,
  ) {
    this.scope = new Scope(options.scope);
    for (const group of groups) {
      const result = this.join(group);
      result.catch(ignore);
      this.joined.set(group, result);
    }
  }

  /** Rejects at once if a group refuses. For an unreachable one, `StepPlacement` decides. */
  async waitForAll(): Promise<Map<Group, JoinResult>> {
    const pairs = [...this.joined].map(async ([group, each]) => [group, await each] as const);
    return new Map(await Promise.all(pairs));
  }

  /** Returns the groups whose joining was cut short, which have not had the verdict. */
  async close(verdict: Verdict): Promise<Group[]> {
    const closings = [...this.joined].map(async ([group, pending]) => {
      const result = await pending.catch(ignore);
      if (result && 'connection' in result) await result.connection.close(verdict);
      return result ? [] : [group];
    });
    this.scope.cancel(collateral(verdict.failure ?? toFailure('the run has ended')));
    return (await Promise.all(closings)).flat();
  }

  private async join(group: Group): Promise<JoinResult> {
    const { file, purpose } = this.options;
    try {
      return {
        connection: await (await kindOf(group)).join(group, { ...this.options, scope: this.scope }),
      };
    } catch (thrown) {
      const absence = toFailure(thrown);
      const isUnasked = purpose === 'look' && !file.secret.isSet;
      if (absence.kind === 'PeerLost' || isUnasked) return { absence };
      throw absence;
    }
  }
}
