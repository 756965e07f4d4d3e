import { DeployFile } from '../deploy/deploy-file.js';
import type { Placement } from '../deploy/placement.js';
import type { Joining } from '../deploy/site.js';
import type { Sites } from '../deploy/sites.js';
import type { Verdict } from '../events/command-events.js';
import type { Host } from '../project/host.js';

/** A command's deploy file, and its hold on the groups in it. Without groups it loads no more. */
export class Deployment {
  readonly file: DeployFile;
  private sites: Promise<Sites> | undefined;

  /** `own` names the group that this process is, under `--group`. */
  constructor(
    path: string,
    private readonly own: string | undefined,
    private readonly joining: Omit<Joining, 'file'>,
  ) {
    this.file = new DeployFile(path);
    if (own !== undefined) this.file.group(own);
  }

  /** Waits for the groups, and lets the host reach their caps. */
  async placementFor(host: Host): Promise<Placement | undefined> {
    const { file, joining, own } = this;
    if (file.groups.length === 0) return undefined;
    const others = file.groups.filter(({ name, kind }) => name !== own || kind === 'fleet');
    this.sites ??= import('../deploy/sites.js').then(
      ({ Sites }) => new Sites(others, { ...joining, file }),
    );
    const { Placement } = await import('../deploy/placement.js');
    const arrivals = await (await this.sites).gather();
    const placement = new Placement(
      file.groups,
      arrivals,
      host.catalog,
      joining.purpose === 'look',
    );
    return (host.elsewhere = placement);
  }

  async close(verdict: Verdict): Promise<void> {
    await (await this.sites)?.close(verdict);
  }
}
