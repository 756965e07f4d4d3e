import { DeployFile } from '../deploy/deploy-file.js';
import type { Group } from '../deploy/groups.js';
import type { GroupLauncher } from '../deploy/launch/launcher.js';
import type { StepPlacement } from '../deploy/placement.js';
import type { JoinOptions } from '../deploy/connection.js';
import type { GroupConnections } from '../deploy/group-connections.js';
import type { Verdict } from '../events/verdict.js';
import type { Host } from '../project/host.js';
import { ignore } from '../async/waiting.js';

/** A run's deploy file and its connections. The network code is loaded only if there are groups. */
export class Deployment {
  readonly file: DeployFile;
  /** This process's group under `--group`, unless it is the first group, which is the driver. */
  readonly follower: Group | undefined;
  /** Set for a flow, whose groups run nodes and serve no caps. */
  driver: { close(verdict: Verdict): Promise<void> } | undefined;
  private launcher: GroupLauncher | undefined;
  /** Settles once the groups that `launch` has started are serving. */
  launched: Promise<void> | undefined;
  private sites: Promise<GroupConnections> | undefined;

  /** `own` names the group that this process is, under `--group`. */
  constructor(
    path: string,
    private readonly own: string | undefined,
    private readonly joining: Omit<JoinOptions, 'file' | 'folder'>,
  ) {
    this.file = new DeployFile(path);
    const group = own === undefined ? undefined : this.file.group(own);
    this.follower = group === this.file.groups[0] ? undefined : group;
  }

  /** Starts the groups, while the run is prepared. */
  launch(launcher: GroupLauncher): void {
    this.launcher = launcher;
    this.launched = launcher.start(this.joining.scope);
    this.launched.catch(ignore);
  }

  readonly deathOf: JoinOptions['deathOf'] = (group) => this.launcher?.deaths.get(group);

  /** Waits for the groups, and lets the host reach their caps. */
  async placementFor(host: Host): Promise<StepPlacement | undefined> {
    const { file, joining, others, deathOf } = this;
    if (file.groups.length === 0) return undefined;
    await this.launched;
    this.sites ??= import('../deploy/group-connections.js').then(
      ({ GroupConnections }) =>
        new GroupConnections(others, { ...joining, file, deathOf, folder: host.folder }),
    );
    const { StepPlacement } = await import('../deploy/placement.js');
    const arrivals = await (await this.sites).waitForAll();
    const placement = new StepPlacement(
      file.groups,
      arrivals,
      host.catalog,
      joining.purpose === 'look',
    );
    return (host.remote = placement);
  }

  async close(verdict: Verdict): Promise<void> {
    await this.driver?.close(verdict);
    const unjoined = this.driver ? [] : ((await (await this.sites)?.close(verdict)) ?? this.others);
    const leads = this.own !== undefined && !this.follower && this.joining.purpose === 'run';
    if (leads) await (await import('../deploy/kinds.js')).dismiss(unjoined, this.file, verdict);
    await this.launcher?.close();
  }

  /** The groups to connect to. A fleet always counts, since the driver is never its worker. */
  private get others(): Group[] {
    const { groups } = this.file;
    const driver = this.own === undefined ? undefined : groups[0];
    return groups.filter((group) => group !== driver || group.kind === 'fleet');
  }
}
