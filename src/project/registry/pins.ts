import { CapUrn } from '../../caps/cap-urn.js';
import { unlessYielding } from '../../caps/cap.js';
import { Failure } from '../../events/failure.js';
import { areSameBuilds } from '../../registry/builds.js';
import { ownValue } from '../../registry/documents.js';
import { LockFile, type Pin } from '../../registry/lock.js';
import type { ReleaseChannel } from '../../registry/settings.js';
import type { FolderGuard } from '../../values/spool-folder.js';
import type { Catalog } from '../catalog.js';
import type { RegistryProvider } from './provider.js';

/** What a project's lock says of one channel, and when it may change. With no project it is empty. */
export class ProjectPins {
  private readonly lock: LockFile | undefined;

  constructor(
    path: string | undefined,
    private readonly channel: ReleaseChannel,
    readonly frozen: boolean,
    private readonly local: Catalog,
    private readonly guard: FolderGuard,
  ) {
    this.lock = path === undefined ? undefined : new LockFile(path);
  }

  get names(): string[] {
    return [...(this.lock?.pins.keys() ?? [])].filter((name) => this.of(name));
  }

  /** The names and URNs that are pinned to a cartridge. */
  get requests(): string[] {
    return this.names.flatMap((name) => Object.keys(this.of(name)!.caps));
  }

  of(name: string): Pin | undefined {
    const pin = this.lock?.pins.get(name);
    return pin?.channel === this.channel ? pin : undefined;
  }

  /** The cartridge that is pinned for a name or a URN, and its cap. */
  holderOf(request: string): { name: string; urn: CapUrn } | undefined {
    for (const name of this.names) {
      const { caps } = this.of(name)!;
      const urn = ownValue(caps, request) ?? Object.values(caps).find((each) => each === request);
      if (urn !== undefined) return { name, urn: CapUrn.parse(urn) };
    }
  }

  /** Under `--frozen`, a missing lock is a mistake, and not an empty list of pins. */
  requireLockIfFrozen(): void {
    if (!this.frozen || this.lock?.exists) return;
    const lock = this.lock?.path ?? 'capdag.lock';
    throw this.frozenRefusal(`--frozen installs what the lock pins, but there is no ${lock}`);
  }

  /** Throws if the lock is frozen, and would have to change for this cartridge to be used. */
  check(provider: RegistryProvider): void {
    if (!this.frozen || this.pinFor(provider) === undefined) return;
    const { name, version } = provider.release;
    const reason = this.lock ? `${this.lock.path} would have to change` : 'there is no capdag.lock';
    throw this.frozenRefusal(`--frozen refuses ${name} ${version}, as ${reason}`);
  }

  /** `moving` replaces another version's pin. */
  async record(provider: RegistryProvider, moving = false): Promise<void> {
    this.check(provider);
    if (this.pinFor(provider) === undefined) return;
    const { name, version } = provider.release;
    await this.lock?.update(this.guard, (pins) => {
      const now = pins.get(name);
      if (!moving && now?.channel === this.channel && now.version !== version) {
        const message = `another run has just pinned ${name} ${now.version}, and this one chose ${version}`;
        throw new Failure({ kind: 'LockChanged', message, hint: 'run it again' });
      }
      const pin = this.pinFor(provider, now, moving);
      if (pin !== undefined) pins.set(name, pin);
    });
  }

  private frozenRefusal(message: string): Failure {
    const hint = this.lock
      ? 'run the machine once without --frozen, and commit the capdag.lock that it writes'
      : 'a lock is kept beside a capdag.toml, so make one, even if empty';
    return new Failure({ kind: 'LockFrozen', message, hint });
  }

  /** The pin that the lock should have for a cartridge, or undefined if `old` needs no change. */
  private pinFor(
    provider: RegistryProvider,
    old = this.of(provider.release.name),
    moving = provider.pin === undefined,
  ): Pin | undefined {
    const { channel } = this;
    const { version, builds } = provider.release;
    const stays =
      old?.version === version &&
      old.channel === channel &&
      (!moving || areSameBuilds(old.builds, builds));
    const caps = stays ? old.caps : this.capsOfNewPin(provider, old);
    const further = furtherRequests(provider, caps);
    if (stays && Object.keys(further).length === 0) return undefined;
    return { version, channel, builds: stays ? old.builds : builds, caps: { ...caps, ...further } };
  }

  /** The cartridge's own aliases, and the old pin's names for caps that it still has. */
  private capsOfNewPin({ release }: RegistryProvider, old: Pin | undefined): Pin['caps'] {
    const { name, manifest } = release;
    const urns = new Set(manifest.caps.map(({ urn }) => urn.toString()));
    const carried = Object.entries(old?.caps ?? {}).filter(([, urn]) => urns.has(urn));
    // A name that a local cartridge serves is not pinned, or --frozen would refuse it ever after.
    const isFree = (alias: string): boolean =>
      !unlessYielding(this.local.serving(alias)) && (this.holderOf(alias)?.name ?? name) === name;
    const own = manifest.caps.flatMap(({ aliases, urn }) =>
      aliases.filter(isFree).map((alias) => [alias, urn.toString()] as const),
    );
    return Object.fromEntries([...carried, ...own]);
  }
}

/** The unpinned requests that it serves under a name or URN other than its own. */
function furtherRequests(provider: RegistryProvider, pinned: Pin['caps']): Pin['caps'] {
  const own = provider.manifest.caps.flatMap(({ aliases, urn }) => [...aliases, urn.toString()]);
  const further = new Map<string, string>();
  for (const request of provider.requests.keys()) {
    if (own.includes(request) || Object.hasOwn(pinned, request)) continue;
    const cap = provider.capFor(request);
    if (cap !== undefined) further.set(request, cap.urn.toString());
  }
  return Object.fromEntries(further);
}
