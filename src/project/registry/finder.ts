import { type Cap, unlessYielding } from '../../caps/cap.js';
import { type CapUrn, servingCap } from '../../caps/cap-urn.js';
import { MediaUrn } from '../../caps/media-urn.js';
import type { Emit } from '../../events/events.js';
import { Failure } from '../../events/failure.js';
import { platformAmong } from '../../registry/builds.js';
import { registryFailure } from '../../registry/documents.js';
import type { Release } from '../../registry/installed.js';
import type { Registry } from '../../registry/registry.js';
import type { Catalog, CapRequest } from '../catalog.js';
import type { ProjectPins } from './pins.js';

export interface RegistryCap {
  readonly name: string;
  /** The default is the pinned one, or else the latest. */
  readonly version?: string;
  readonly urn: CapUrn;
}

/** A local cap, a type, or a cap of one of the registry's cartridges. */
type FindResult = Cap | MediaUrn | RegistryCap | undefined;

type Candidate = Omit<Release, 'media' | 'known'>;

/**
 * Decides who serves a name or a URN: a local cartridge, else the one in the lock, else one that
 * is installed, else the best in the registry. Only the last of these needs a request.
 */
export class Finder {
  /** For suggestions. */
  readonly namesSeen = new Set<string>();
  private readonly notedStandIns = new Set<string>();

  constructor(
    private readonly registry: Registry,
    private readonly pins: ProjectPins,
    private readonly local: Catalog,
    private readonly onEvent: Emit,
  ) {}

  /** The version of each installed cartridge that would be used. Pinned ones come first. */
  installedReleases(): Release[] {
    const pinned = this.pins.names.flatMap(
      (name) => this.registry.installed(name, this.pins.of(name)!.version) ?? [],
    );
    const highest = new Map<string, Release>();
    for (const each of this.registry.allInstalled()) {
      if (this.pins.of(each.name) || highest.has(each.name)) continue;
      if (!this.registry.knownYank(each.name, each.version)) highest.set(each.name, each);
    }
    return [...pinned, ...highest.values()];
  }

  async find(request: CapRequest, installedReleases: readonly Release[]): Promise<FindResult> {
    this.checkStandIn(request);
    const { own, held } = this.claimsOn(request);
    const settled = own ?? held;
    if (settled !== undefined) return settled;
    const yielding = this.local.serving(request);
    if (yielding) return installedCap(installedReleases, request) ?? yielding;
    if (typeof request === 'string') return this.findName(request, installedReleases);
    const found = this.local.byUrn(request) ?? ranked(installedReleases, request);
    return found ?? anyVersion(ranked(await this.offers(), request));
  }

  /** If a local cartridge would serve what the lock pins, says so; or throws, if that is frozen. */
  checkStandIn(request: CapRequest): void {
    const { own, held } = this.claimsOn(request);
    if (!own || !held) return;
    const { manifest, origin } = this.local.providerOf(own);
    if (!this.pins.frozen) {
      const message = `${manifest.name} (${origin}) stands in for the pinned cartridge ${held.name} ${this.pins.of(held.name)!.version}`;
      if (!this.notedStandIns.has(message)) this.onEvent({ type: 'note', message });
      this.notedStandIns.add(message);
      return;
    }
    const message = `--frozen refuses to let ${manifest.name} (${origin}) stand in for the pinned cartridge ${held.name}, for \`${request.toString()}\``;
    const hint = `leave that one out, or drop the pin with \`capdag cartridge remove --unpin ${held.name}\``;
    throw new Failure({ kind: 'LockFrozen', message, hint });
  }

  private claimsOn(request: CapRequest): { own: Cap | undefined; held: RegistryCap | undefined } {
    const held = this.pins.holderOf(request.toString());
    const own = this.local.serving(request) ?? (held && this.local.byUrn(held.urn));
    return { own: unlessYielding(own), held };
  }

  private async findName(name: string, installedReleases: readonly Release[]): Promise<FindResult> {
    const installed = named(installedReleases, name);
    const urn = installed?.urn ?? (await this.target(name));
    if (urn === undefined || urn instanceof MediaUrn) return urn;
    const found =
      unlessYielding(this.local.byUrn(urn)) ?? installed ?? ranked(installedReleases, urn);
    if (found !== undefined) return found;

    const offers = await this.offers();
    // These are refused when they are opened, with the reason.
    const { yanked } = await this.registry.listing();
    // The fabric may lag behind a cartridge, or the copy of it in the cache.
    const offered = ranked(offers, urn) ?? named(offers, name) ?? named(yanked, name);
    if (offered !== undefined) return anyVersion(offered);
    const message = `the fabric defines \`${name}\`, but no cartridge in the ${this.registry.installRoot.channel} channel serves it`;
    throw registryFailure(
      'CartridgeNotFound',
      message,
      `give --dev-bin one that serves ${urn.toString()}`,
    );
  }

  /** A fabric is not signed, so it cannot give another meaning to a name that a signed registry has. */
  private async target(name: string): Promise<CapUrn | MediaUrn | undefined> {
    const { fabric, settings } = this.registry;
    const listed = async (): Promise<CapUrn | undefined> => named(await this.offers(), name)?.urn;
    const signed = settings.roots.length > 0 ? await listed() : undefined;
    const target = signed ?? (await fabric.alias(name)) ?? (await listed());
    if (target !== undefined) return target;
    for (const alias of (await fabric.index()).keys('aliases')) this.namesSeen.add(alias);
  }

  /** The latest version of each cartridge. Those with a build for this platform come first. */
  private async offers(): Promise<Candidate[]> {
    const { latest } = await this.registry.listing();
    const lacksBuild = ({ builds }: Candidate): number => Number(!platformAmong(builds));
    return [...latest].sort((a, b) => lacksBuild(a) - lacksBuild(b));
  }
}

/** Leaves the choice of version to the lock. */
function anyVersion(found: RegistryCap | undefined): RegistryCap | undefined {
  return found && { name: found.name, urn: found.urn };
}

function capsOf(candidates: readonly Candidate[]): (RegistryCap & Pick<Cap, 'aliases'>)[] {
  return candidates.flatMap(({ name, version, manifest }) =>
    manifest.caps.map(({ urn, aliases }) => ({ name, version, urn, aliases })),
  );
}

function installedCap(releases: readonly Release[], request: CapRequest): RegistryCap | undefined {
  return typeof request === 'string' ? named(releases, request) : ranked(releases, request);
}

function named(candidates: readonly Candidate[], alias: string): RegistryCap | undefined {
  const caps = capsOf(candidates);
  const folded = alias.toLowerCase();
  return (
    caps.find(({ aliases }) => aliases.includes(alias)) ??
    caps.find(({ aliases }) => aliases.some((each) => each.toLowerCase() === folded))
  );
}

function ranked(candidates: readonly Candidate[], urn: CapUrn): RegistryCap | undefined {
  return servingCap(capsOf(candidates), urn);
}
