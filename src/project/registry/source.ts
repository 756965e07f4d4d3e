import type { Cap } from '../../caps/cap.js';
import { MediaUrn } from '../../caps/media-urn.js';
import type { Emit } from '../../events/events.js';
import { type Failure, toFailure } from '../../events/failure.js';
import { nearest } from '../../events/suggest.js';
import type { Definitions } from '../../plan/resolve.js';
import type { Reaper } from '../../process/reaper.js';
import { registryFailure } from '../../registry/documents.js';
import { Installer, updateHint } from '../../registry/installer.js';
import { fileTypeAmong, type MediaTypes } from '../../registry/media-types.js';
import { Registry } from '../../registry/registry.js';
import { cancellation, Scope } from '../../async/scope.js';
import { ignore } from '../../async/waiting.js';
import type { Catalog, CapRequest } from '../catalog.js';
import { type Config, lockPathOf } from '../config.js';
import { ManifestProbe } from '../manifest-probe.js';
import { Finder, type RegistryCap } from './finder.js';
import { ProjectPins } from './pins.js';
import { registrySettings } from './settings.js';
import { installedCommand, RegistryProvider } from './provider.js';

export interface RegistryOptions {
  /** The URL of a fabric, in place of the one that `[registry]` names. */
  readonly fabric?: string | undefined;
  /** Refuses to change `capdag.lock`, or to let a local cartridge stand in for a pinned one. */
  readonly frozen?: boolean | undefined;
  readonly offline?: boolean | undefined;
  readonly onEvent?: Emit;
  readonly signal?: AbortSignal;
}

type Resolution = Cap | MediaUrn | RegistryProvider | undefined;

/** The registry, as the last place where a host looks for a cap. */
export class RegistrySource {
  readonly finder: Finder;
  readonly installer: Installer;
  private readonly opened = new Map<string, Promise<RegistryProvider>>();
  private readonly resolutions = new Map<string, Resolution>();
  private readonly peers = new Map<string, Promise<Cap | undefined>>();

  private constructor(
    readonly registry: Registry,
    readonly pins: ProjectPins,
    private readonly local: Catalog,
    private readonly reaper: Reaper,
    onEvent: Emit,
  ) {
    this.finder = new Finder(registry, pins, local, onEvent);
    this.installer = new Installer(registry, {
      guard: reaper,
      onEvent,
      manifestOf: (entry, subject) =>
        new ManifestProbe(subject, reaper, registry.scope.toSignal()).manifestOf(
          installedCommand(entry),
        ),
    });
  }

  /** Undefined if no registry is configured. Makes no request. */
  static open(
    config: Config | undefined,
    local: Catalog,
    reaper: Reaper,
    { fabric, frozen = false, offline = false, onEvent = ignore, signal }: RegistryOptions,
  ): RegistrySource | undefined {
    const settings = registrySettings(config, fabric);
    if (settings === undefined) return undefined;
    const scope = new Scope();
    signal?.throwIfAborted();
    signal?.addEventListener('abort', () => scope.cancel(toFailure(signal.reason)));
    const pins = new ProjectPins(lockPathOf(config), settings.channel, frozen, local, reaper);
    const registry = new Registry(settings, offline, scope, onEvent);
    return new RegistrySource(registry, pins, local, reaper, onEvent);
  }

  /** The local definitions, and those that these requests need besides. */
  async definitionsFor(requests: readonly CapRequest[], toRun: boolean): Promise<Definitions> {
    const { local, finder, pins } = this;
    // A name that is not pinned may belong to code that was not loaded, and is then not the registry's.
    const isAsked = (request: CapRequest): unknown =>
      !local.isPartial || (local.serving(request) ?? pins.holderOf(request.toString()));
    const providers = await this.gather(requests.filter(isAsked), toRun);
    // Asked anew each time, since an install replaces a provider's release.
    const types = (): MediaTypes[] => providers.map(({ release }) => release.media);
    return {
      byAlias: (name) => this.resolutionOf(name) ?? local.byAlias(name),
      inMachine: (machine, name) => local.inMachine(machine, name),
      byUrn: (urn) => (this.resolutionOf(urn) as Cap | undefined) ?? local.byUrn(urn),
      media: (urn) =>
        types()
          .flatMap(({ definitions }) => definitions)
          .find((definition) => definition.urn.equivalentTo(urn)),
      fileType: (extension, known) => fileTypeAmong(types(), extension, known),
      aliases: () => [...local.aliases(), ...finder.namesSeen],
      isPartial: local.isPartial,
    };
  }

  /** Installs the cartridges whose entries leave out their pools. True if there were any. */
  async learnPools(): Promise<boolean> {
    const all = await Promise.all(this.opened.values());
    const incomplete = all.filter(({ release }) => release.known !== 'all');
    for (const provider of incomplete) await provider.install();
    return incomplete.length > 0;
  }

  /** Installs, verifies and pins those of the providers that come from the registry. */
  async prepare(providers: Iterable<unknown>): Promise<void> {
    for (const provider of [...providers].filter((each) => each instanceof RegistryProvider)) {
      await provider.install();
      await this.pins.record(provider);
    }
  }

  /** Every cartridge in the lock, installed and verified. */
  async pinned(): Promise<RegistryProvider[]> {
    for (const request of this.pins.requests) this.finder.checkStandIn(request);
    const providers = await Promise.all(this.pins.names.map((name) => this.providerOf(name)));
    await this.prepare(providers);
    return providers;
  }

  forPeer(request: CapRequest): Promise<Cap | undefined> {
    const find = async (): Promise<Cap | undefined> => {
      await this.prepare(await this.gather([request], true));
      const answer = this.resolutionOf(request);
      return answer instanceof MediaUrn ? undefined : answer;
    };
    const found = this.peers.get(request.toString()) ?? find();
    this.peers.set(request.toString(), found);
    return found;
  }

  /** The default is the pinned version, or else the latest. `afresh` sets the pin aside. */
  async providerOf(name: string, version?: string, afresh = false): Promise<RegistryProvider> {
    const pin = afresh ? undefined : this.pins.of(name);
    const wanted = pin?.version ?? version;
    const mayBePresent = wanted && !afresh && (pin || !this.registry.knownYank(name, wanted));
    const present = mayBePresent ? this.registry.installed(name, wanted) : undefined;
    const release = present ?? (await this.installer.describe(name, wanted, pin));
    return new RegistryProvider(release, pin, this.installer, this.reaper);
  }

  async close(): Promise<void> {
    this.registry.scope.cancel(cancellation('ABORTED', 'internal', 'the engine has closed'));
    await this.registry.transfers.close();
  }

  private async gather(
    requests: readonly CapRequest[],
    toRun: boolean,
  ): Promise<RegistryProvider[]> {
    const installed = this.finder.installedReleases();
    const places = new Map<string, RegistryCap>();
    for (const request of requests) {
      const found = await this.finder.find(request, installed).catch((thrown) => {
        throw this.whileLookingFor(request, toFailure(thrown));
      });
      if (found && 'name' in found) places.set(request.toString(), found);
      else this.resolutions.set(request.toString(), found);
    }
    // If one cap takes a later version than is installed, all of the cartridge's caps get that one.
    const versions = new Map<string, string | undefined>();
    for (const { name, version } of places.values()) {
      if (!versions.has(name) || version === undefined) versions.set(name, version);
    }
    const providers = new Set<RegistryProvider>();
    for (const [request, { name, urn }] of places) {
      const opening = this.opened.get(name) ?? this.providerOf(name, versions.get(name));
      this.opened.set(name, opening);
      const provider = await opening;
      provider.requests.set(request, urn);
      this.pins.check(provider);
      if (toRun && provider.release.known === 'latest caps') await provider.install();
      this.resolutions.set(request, provider);
      providers.add(provider);
    }
    return [...providers];
  }

  /** Adds the name that was looked for, so that a typo is not taken for a network fault. */
  private whileLookingFor(request: CapRequest, failure: Failure): Failure {
    if (failure.finerKind !== 'RegistryUnavailable' && failure.finerKind !== 'Offline')
      return failure;
    const like = typeof request === 'string' && nearest(request, this.local.aliases());
    const line = `nothing here serves \`${request.toString()}\`${like ? `; did you mean \`${like}\`?` : ''}`;
    return failure.with({ context: [...failure.context, line] });
  }

  private resolutionOf(request: CapRequest): Cap | MediaUrn | undefined {
    const answer = this.resolutions.get(request.toString());
    if (!(answer instanceof RegistryProvider)) return answer;
    const cap = answer.capFor(request.toString());
    if (cap !== undefined) return this.local.adopt(cap, answer);
    const { name, version, known } = answer.release;
    const isUnknown = known === 'latest caps';
    const message = isUnknown
      ? `the registry does not say whether ${name} ${version} serves \`${request.toString()}\``
      : `${name} ${version} does not serve \`${request.toString()}\``;
    const hint = isUnknown ? '`capdag cartridge install` finds out' : updateHint(name);
    throw registryFailure('CartridgeNotFound', message, hint);
  }
}
