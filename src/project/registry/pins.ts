import { CapUrn } from '../../caps/cap-urn.js';
import { Failure } from '../../events/failure.js';
import { valueAt } from '../../registry/documents.js';
import { LockFile, type Pin } from '../../registry/lock.js';
import type { Channel } from '../../registry/settings.js';
import type { FolderGuard } from '../../stream/spool-folder.js';
import type { Catalog } from '../catalog.js';
import type { RegistrySupplier } from './supplier.js';

/** What a project's lock says of one channel, and when it may change. With no project it is empty. */
export class ProjectPins {
  private readonly lock: LockFile | undefined;

  constructor(
    path: string | undefined,
    private readonly channel: Channel,
    readonly frozen: boolean,
    private readonly local: Catalog,
    private readonly guard: FolderGuard,
  ) {
    this.lock = path === undefined ? undefined : new LockFile(path);
  }

  get names(): string[] {
    return [...(this.lock?.pins.keys() ?? [])].filter((name) => this.of(name));
  }

  of(name: string): Pin | undefined {
    const pin = this.lock?.pins.get(name);
    return pin?.channel === this.channel ? pin : undefined;
  }

  /** The cartridge that is pinned for a name or a URN, and its cap. */
  holderOf(request: string): { name: string; urn: CapUrn } | undefined {
    for (const name of this.names) {
      const { caps } = this.of(name)!;
      const urn = valueAt(caps, request) ?? Object.values(caps).find((each) => each === request);
      if (urn !== undefined) return { name, urn: CapUrn.parse(urn) };
    }
  }

  /** Throws if the lock is frozen, and would have to change for this cartridge to be used. */
  check(supplier: RegistrySupplier): void {
    if (!this.frozen || this.pinFor(supplier) === undefined) return;
    const { name, version } = supplier.release;
    const reason = this.lock ? `${this.lock.path} would have to change` : 'there is no capdag.lock';
    const message = `--frozen refuses ${name} ${version}, as ${reason}`;
    const hint = this.lock
      ? 'do it once without --frozen, and keep the capdag.lock that it writes'
      : 'a lock is kept beside a capdag.toml, so make one, even if empty';
    throw new Failure({ kind: 'LockFrozen', message, hint });
  }

  /** `moving` replaces another version's pin. */
  async record(supplier: RegistrySupplier, moving = false): Promise<void> {
    this.check(supplier);
    if (this.pinFor(supplier) === undefined) return;
    const { name, version } = supplier.release;
    await this.lock?.update(this.guard, (pins) => {
      const now = pins.get(name);
      if (!moving && now?.channel === this.channel && now.version !== version) {
        const message = `another run has just pinned ${name} ${now.version}, and this one chose ${version}`;
        throw new Failure({ kind: 'LockChanged', message, hint: 'run it again' });
      }
      const pin = this.pinFor(supplier, now, moving);
      if (pin !== undefined) pins.set(name, pin);
    });
  }

  /** Nothing if the pin that there is says it all. */
  private pinFor(
    supplier: RegistrySupplier,
    old = this.of(supplier.release.name),
    moving = supplier.pin === undefined,
  ): Pin | undefined {
    const { name, version, builds, manifest } = supplier.release;
    const same = (pin: Pin): boolean =>
      pin.version === version &&
      pin.channel === this.channel &&
      (!moving || alike(pin.builds, builds));
    const kept = old && same(old) ? old : undefined;
    const own = new Map<string, string>();
    for (const { aliases, urn } of manifest.caps) {
      for (const key of [...aliases, urn.toString()]) own.set(key, urn.toString());
    }
    const earlier = Object.entries(old?.caps ?? {}).filter(([, urn]) => kept ?? own.has(urn));
    const caps = new Map(earlier);
    // A name that a local cartridge serves is not pinned, or --frozen would refuse it ever after.
    for (const { aliases, urn } of kept ? [] : manifest.caps) {
      const free = aliases.filter(
        (alias) => !this.local.serving(alias) && (this.holderOf(alias)?.name ?? name) === name,
      );
      for (const alias of free) caps.set(alias, urn.toString());
    }
    for (const request of supplier.requests.keys()) {
      const urn = supplier.capFor(request)?.urn.toString();
      if (urn !== undefined && !own.has(request) && !caps.has(request)) caps.set(request, urn);
    }
    if (kept && caps.size === earlier.length) return undefined;
    const { channel } = this;
    return { version, channel, builds: kept?.builds ?? builds, caps: Object.fromEntries(caps) };
  }
}

function alike(a: Pin['builds'], b: Pin['builds']): boolean {
  const same = ([platform, { sha256, size }]: [string, Pin['builds'][string]]): boolean =>
    b[platform]?.sha256 === sha256 && b[platform].size === size;
  return Object.keys(a).length === Object.keys(b).length && Object.entries(a).every(same);
}
