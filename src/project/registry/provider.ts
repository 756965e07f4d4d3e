import type { Cap } from '../../caps/cap.js';
import { type CapUrn, servingCap } from '../../caps/cap-urn.js';
import type { Manifest } from '../../caps/manifest.js';
import { MAY_SEE_NAMES } from '../../execute/resume/code.js';
import type { Command } from '../../process/group.js';
import type { Reaper } from '../../process/reaper.js';
import { ownBuild } from '../../registry/builds.js';
import type { Installed, Release } from '../../registry/installed.js';
import type { Installer } from '../../registry/installer.js';
import type { Pin } from '../../registry/lock.js';
import { commandFor, launchChild } from '../../relay/child.js';
import type { Transport, TransportEvents } from '../../relay/provider.js';
import type { Code, CartridgeProvider } from '../provider.js';

/** Python would leave its caches in the folder, which must stay as it was published. */
export function installedCommand(entry: string): Command {
  const own = { PYTHONDONTWRITEBYTECODE: '1', CAPDAG_NODE: process.execPath };
  return { ...commandFor(entry), env: { ...process.env, ...own } };
}

/** A registry's cartridge. It can be planned with at once, and starts only once it is verified. */
export class RegistryProvider implements CartridgeProvider {
  /** The names and URNs that it was chosen for, and the cap that each stands for. */
  readonly requests = new Map<string, CapUrn>();
  private verified: Promise<Installed> | undefined;

  constructor(
    public release: Release,
    readonly pin: Pin | undefined,
    private readonly installer: Installer,
    private readonly reaper: Reaper,
  ) {}

  get manifest(): Manifest {
    return this.release.manifest;
  }

  get origin(): string {
    return `registry, ${this.release.version}`;
  }

  capFor(request: string): Cap | undefined {
    const urn = this.requests.get(request);
    const named = this.manifest.caps.find(({ aliases }) => aliases.includes(request));
    return named ?? (urn && servingCap(this.manifest.caps, urn));
  }

  /** Verifies the installed copy, or installs one. The manifest is then the program's own. */
  install(): Promise<Installed> {
    this.verified ??= this.installer.provide(this.release, this.pin).then((installed) => {
      this.release = installed;
      return installed;
    });
    return this.verified;
  }

  async launch(events: TransportEvents): Promise<Transport> {
    return launchChild(installedCommand((await this.install()).entry), this.reaper, events);
  }

  codeOf(): Promise<Code> {
    const { builds } = this.pin ?? this.release;
    const { sha256 } = ownBuild(builds, `${this.release.name} has`);
    return Promise.resolve({ files: [], text: `${sha256} ${MAY_SEE_NAMES}` });
  }
}
