import { availableParallelism } from 'node:os';

import type { CapUrn } from '../caps/cap-urn.js';
import { type Cap, unlessYielding } from '../caps/cap.js';
import type { Emit } from '../events/events.js';
import { declareSecrets } from '../events/secrets.js';
import { Dispatcher } from '../execute/dispatch/dispatcher.js';
import type { RunArgumentLedger } from '../execute/ledger.js';
import { hasHomeConfig } from '../io/home.js';
import { statIfExists } from '../io/paths.js';
import { Problems } from '../notation/problems.js';
import { isBuiltIn } from '../plan/layout/chains.js';
import { type LoadedMachine, wantedCaps } from '../plan/load.js';
import { isUnseen, type Step } from '../plan/machine.js';
import type { MachinePlan } from '../plan/plan.js';
import type { Definitions } from '../plan/resolve.js';
import { Reaper } from '../process/reaper.js';
import type { LinkSettings } from '../relay/connection.js';
import type { Provider, Resolver } from '../relay/provider.js';
import { Switch } from '../relay/switch.js';
import { systemClock } from '../async/clock.js';
import { SpoolFolder } from '../values/spool-folder.js';
import { ignore } from '../async/waiting.js';
import { DEFAULT_PROTOCOL, PLAIN_PROTOCOL } from '../wire/protocol-options.js';
import { BundledProvider } from './bundled/provider.js';
import { Catalog, peerRequest, type CapRequest } from './catalog.js';
import { type Config, lockPathOf, readConfig } from './config.js';
import { DevCartridges } from './dev-cartridges.js';
import { configsBroughtBy, IncludedCaps } from './included-caps.js';
import type { RegistryOptions, RegistrySource } from './registry/source.js';
import { type Code, type ExpectedStep, type CartridgeProvider, UNSEEN } from './provider.js';
import { type CapSources, closeAll, gatherProviders } from './gather-providers.js';

export interface HostOptions extends CapSources, RegistryOptions {
  /** Gets the lines that cartridges write to stderr, and the progress of downloads. */
  readonly onEvent?: Emit;
  readonly onFrame?: LinkSettings['onFrame'];
}

/** The caps of other hosts, and the steps that are placed there. */
export interface RemoteResolver {
  placesOf(step: Step): readonly CartridgeProvider[] | undefined;
  providerOf(cap: Cap): CartridgeProvider | undefined;
  serves(request: CapRequest): boolean;
  /** For a peer call. With `beside`, only among the caps of that cartridge's own group. */
  resolve(request: CapUrn, beside?: Provider): Promise<Cap | undefined>;
}

/** Long enough for a cartridge to tidy up, and short enough for someone who pressed Ctrl-C. */
export const EXIT_GRACE_MS = 2000;

/** The caps that this process can reach, and the processes that serve them. */
export class Host {
  readonly catalog: Catalog;
  readonly folder: SpoolFolder;
  readonly runtime: Dispatcher;
  /** To be set before a plan is made. */
  remote: RemoteResolver | undefined;
  private readonly relay: Switch;
  private source: Promise<RegistrySource | undefined> | undefined;

  private constructor(
    public providers: readonly CartridgeProvider[],
    installed: DevCartridges,
    readonly reaper: Reaper,
    readonly config: Config | undefined,
    readonly files: IncludedCaps,
    private readonly options: HostOptions,
  ) {
    const { offline, onEvent = ignore, onFrame } = options;
    const noteRefused = (): void => {
      for (const { message, context } of installed.refused.splice(0)) {
        const lines = [`note: a dev cartridge is left out: ${message}`, ...context];
        for (const line of lines) onEvent({ type: 'stderr', cartridge: 'dev', line });
      }
    };
    const catalog = (this.catalog = new Catalog(providers, noteRefused, files));
    const folder = (this.folder = new SpoolFolder(reaper));
    const protocol = process.env.CAPDAG_EXTENSIONS === 'off' ? PLAIN_PROTOCOL : DEFAULT_PROTOCOL;
    const network = offline ? 'offline' : 'full';
    const resolver: Resolver = {
      providerOf: (cap) => this.remote?.providerOf(cap) ?? catalog.providerOf(cap),
      placesOf: (step) => this.providersOf(step),
      resolve: (urn, caller) => this.peerCap(urn, caller),
    };
    const settings = { clock: systemClock, folder, protocol, network, onEvent, onFrame } as const;
    this.relay = new Switch(resolver, settings);
    this.runtime = new Dispatcher(this.relay, availableParallelism());
  }

  /** Gathers definitions. Only modules are left running, so that none is loaded twice. */
  static async open(options: HostOptions = {}): Promise<Host> {
    const reaper = new Reaper();
    try {
      const installed = new DevCartridges(reaper);
      const config = await readConfig(options.config, options.machineFolder ?? '.');
      const files = new IncludedCaps(
        config,
        options.machine && (await configsBroughtBy(options.machine)),
      );
      declareSecrets(files.secrets);
      const notLoaded: string[] = [];
      const providers = await gatherProviders(options, files, installed, reaper, notLoaded);
      const host = new Host(providers, installed, reaper, config, files, options);
      host.catalog.notLoaded.push(...notLoaded);
      return host;
    } catch (thrown) {
      reaper.close();
      await reaper.ended();
      throw thrown;
    }
  }

  /** For `serve`, which has no machine to say what it needs: loads every pinned cartridge. */
  static async openWithPinned(options: HostOptions): Promise<Host> {
    const host = await Host.open(options);
    try {
      const source = host.config && (await host.registry());
      host.providers = [...host.providers, ...((await source?.pinned()) ?? [])];
      return host;
    } catch (thrown) {
      await host.close();
      throw thrown;
    }
  }

  /** Undefined if no registry is configured. The registry's code is loaded on first use. */
  registry(): Promise<RegistrySource | undefined> {
    if (!this.config?.registry && !hasHomeConfig()) return Promise.resolve(undefined);
    return (this.source ??= import('./registry/source.js').then(({ RegistrySource }) =>
      RegistrySource.open(this.config, this.catalog, this.reaper, this.options),
    ));
  }

  /** With `toRun`, installs a cartridge if the registry does not list the caps of its version. */
  async definitionsFor(machine: LoadedMachine, toRun = false): Promise<Definitions> {
    const { aliases, urns } = wantedCaps(machine);
    const requests = [...aliases, ...urns].filter((each) => !this.remote?.serves(each));
    const isLocal =
      !this.options.frozen && requests.every((each) => unlessYielding(this.catalog.serving(each)));
    if (isLocal) await this.noteStandIns(requests);
    const source = isLocal ? undefined : await this.registry();
    return source?.definitionsFor(requests, toRun) ?? this.catalog;
  }

  /**
   * Installs the cartridges whose pools the registry does not list, since a plan needs them.
   * Returns true if there were any, and the machine must then be resolved again.
   */
  async learnPools(): Promise<boolean> {
    return (await this.source)?.learnPools() ?? false;
  }

  readonly poolsOf = (step: Step): readonly string[] =>
    isBuiltIn(step) ? [] : this.relay.boundedPools(step);

  servedBy(step: Step): string {
    if (isBuiltIn(step)) return 'built in';
    return this.providersOf(step)
      .map(({ manifest, origin }) => `${manifest.name} (${origin})`)
      .join(', ');
  }

  /** `args` are the texts of a step's constant arguments, which may name files too. */
  async codeOf(step: Step, args: Readonly<Record<string, string>> = {}): Promise<Code> {
    const placed = this.providersOf(step);
    const left = placed.some(({ lost }) => !lost) ? placed.filter(({ lost }) => !lost) : placed;
    const all = await Promise.all(left.map((each) => each.codeOf(step.cap, args)));
    if (all.length === 1) return all[0]!;
    const text = [...new Set(all.map((code) => code.text))].sort().join('\n');
    const checks = all.flatMap(({ holds }) => holds ?? []);
    const holds = async (): Promise<boolean> =>
      (await Promise.all(checks.map((check) => check()))).every(Boolean);
    const local = all.find(({ files, root }) => files.length > 0 || root !== undefined);
    return { files: [], ...local, earlier: undefined, text, ...(checks.length > 0 && { holds }) };
  }

  /** Throws if a step is known to be unservable, without running anything. */
  verify(plan: MachinePlan): void {
    this.expect(this.stepsByProvider(plan));
  }

  /** Checks the arguments of this host's `fetch` steps. Only a run needs its secrets set. */
  async verifyFetches(ledger: RunArgumentLedger, toRun: boolean): Promise<void> {
    const steps = ledger.plan.machine.steps.filter(
      (step) =>
        step.cap.aliases.includes('fetch') &&
        this.providersOf(step).some((each) => each instanceof BundledProvider),
    );
    if (steps.length === 0) return;
    const { checkFetches } = await import('./bundled/fetch-steps.js');
    checkFetches(steps, ledger, this.files.secrets, toRun);
  }

  /** The same for a machine that has errors, and so no plan. */
  verifyCaps(machine: LoadedMachine): void {
    const { aliases, urns } = wantedCaps(machine);
    const served = new Map<CartridgeProvider, ExpectedStep[]>(
      this.providers.map((each) => [each, []]),
    );
    for (const cap of [...aliases, ...urns].flatMap((each) => this.catalog.serving(each) ?? [])) {
      served.get(this.catalog.providerOf(cap))?.push({ cap, bindings: [] });
    }
    this.expect(served);
  }

  /** To be called before a run. It installs, verifies and pins the registry's cartridges. */
  async prepare(plan: MachinePlan): Promise<void> {
    this.verify(plan);
    const served = this.stepsByProvider(plan);
    for (const provider of served.keys()) provider.requireVariables?.();
    const { inHost } = this.runtime.executionOf(plan);
    const bundled = [...served.keys()].filter((each) => each instanceof BundledProvider);
    for (const provider of bundled) provider.staysInHost = inHost.has(provider);
    const isWarmed = [...served.keys()].some((each) => !inHost.has(each) && each.warmUp?.());
    if (!isWarmed) this.options.prewarmed?.dismiss().catch(ignore);
    await (await this.source)?.prepare(new Set(served.keys()));
    this.folder.sweep();
  }

  async close(): Promise<void> {
    const source = await this.source?.catch(ignore);
    await Promise.all([
      this.relay.close(EXIT_GRACE_MS),
      closeAll(this.providers),
      Promise.resolve(source?.close()),
    ]);
    this.folder.remove();
    this.reaper.close();
  }

  kill(): void {
    this.relay.close(0).catch(ignore);
  }

  private expect(served: ReadonlyMap<CartridgeProvider, readonly ExpectedStep[]>): void {
    const problems = new Problems();
    for (const provider of this.providers) {
      const steps = served.get(provider);
      if (steps?.length) problems.attempt(() => provider.expect?.(steps));
    }
    problems.throwIfAny();
  }

  private stepsByProvider({ machine }: MachinePlan): Map<CartridgeProvider, Step[]> {
    const served = new Map<CartridgeProvider, Step[]>();
    for (const step of machine.steps.filter((each) => !isBuiltIn(each))) {
      for (const provider of this.providersOf(step)) {
        if (!served.get(provider)?.push(step)) served.set(provider, [step]);
      }
    }
    return served;
  }

  private providersOf(step: Step): readonly CartridgeProvider[] {
    if (isUnseen(step)) return [UNSEEN];
    return this.remote?.placesOf(step) ?? [this.catalog.providerOf(step.cap)];
  }

  private async peerCap(urn: CapUrn, caller?: Provider): Promise<Cap | undefined> {
    const near =
      (await this.remote?.resolve(urn, caller)) ??
      (await this.catalog.resolve(urn)) ??
      (await this.remote?.resolve(urn));
    const request = peerRequest(urn);
    if (!unlessYielding(near)) return (await (await this.registry())?.forPeer(request)) ?? near;
    // This call only throws, if the local cap stands in for a pinned cartridge.
    if (this.options.frozen && this.catalog.serving(request))
      await (await this.registry())?.forPeer(request);
    else await this.noteStandIns([request]);
    return near;
  }

  /**
   * Notes local caps that stand in for pinned ones. These requests need no registry, so damaged
   * settings or a damaged lock do not fail them.
   */
  private async noteStandIns(requests: readonly CapRequest[]): Promise<void> {
    const { catalog, config } = this;
    const suspects = requests.filter((each) => {
      const cap = config && catalog.serving(each);
      return cap && catalog.providerOf(cap).isProgram;
    });
    if (suspects.length === 0 || !statIfExists(lockPathOf(config)!)) return;
    const source = await this.registry().catch(() => (this.source = undefined));
    for (const request of suspects) source?.finder.checkStandIn(request);
  }
}
