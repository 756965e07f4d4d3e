import type { Cap } from '../caps/cap.js';
import type { CapUrn } from '../caps/cap-urn.js';
import type { Emit } from '../events/events.js';
import { CartridgeRuntime } from '../execute/cartridge-runtime.js';
import type { EngineRuntime } from '../execute/runtime.js';
import { isBuiltIn } from '../plan/layout/chains.js';
import type { LoadedMachine } from '../plan/load.js';
import type { Step } from '../plan/machine.js';
import type { MachinePlan } from '../plan/plan.js';
import type { Definitions } from '../plan/resolve.js';
import { Reaper } from '../process/reaper.js';
import type { LinkSettings } from '../relay/connection.js';
import type { Provider, Resolver } from '../relay/provider.js';
import { Switch } from '../relay/switch.js';
import { systemClock } from '../stream/clock.js';
import { SpoolFolder } from '../stream/spool-folder.js';
import { ignore } from '../stream/waiting.js';
import { DEFAULT_TERMS } from '../wire/terms.js';
import { Catalog } from './catalog.js';
import { DevCartridges } from './dev-cartridges.js';
import type { Code, Supplier } from './supplier.js';
import { type CapSources, closeAll, gatherSuppliers } from './suppliers.js';

export interface HostOptions extends CapSources {
  readonly offline?: boolean;
  /** Gets the lines that cartridges write to stderr. */
  readonly onEvent?: Emit;
  readonly onFrame?: LinkSettings['onFrame'];
}

/** The caps of other hosts, and the steps that are placed there. */
export interface Elsewhere {
  placesOf(step: Step): readonly Supplier[] | undefined;
  providerOf(cap: Cap): Supplier | undefined;
  /** For a peer call. With `beside`, only among the caps of that cartridge's own group. */
  resolve(request: CapUrn, beside?: Provider): Promise<Cap | undefined>;
}

/** Long enough for a cartridge to tidy up, and short enough for someone who pressed Ctrl-C. */
const EXIT_GRACE_MS = 2000;

/** The caps that this process can reach, and the processes that serve them. */
export class Host {
  readonly catalog: Catalog;
  readonly folder: SpoolFolder;
  readonly runtime: EngineRuntime;
  /** To be set before a plan is made. */
  elsewhere: Elsewhere | undefined;
  private readonly relay: Switch;

  private constructor(
    readonly suppliers: readonly Supplier[],
    installed: DevCartridges,
    readonly reaper: Reaper,
    { offline, onEvent = ignore, onFrame }: HostOptions,
  ) {
    const catalog = (this.catalog = new Catalog(suppliers, () => {
      for (const { message, context } of installed.refused.splice(0)) {
        const lines = [`note: a dev cartridge is left out: ${message}`, ...context];
        for (const line of lines) onEvent({ type: 'stderr', cartridge: 'dev', line });
      }
    }));
    const folder = (this.folder = new SpoolFolder(reaper));
    const terms = { ...DEFAULT_TERMS, extended: process.env.CAPDAG_EXTENSIONS !== 'off' };
    const network = offline ? 'offline' : 'full';
    const resolver: Resolver = {
      providerOf: (cap) => this.elsewhere?.providerOf(cap) ?? catalog.providerOf(cap),
      placesOf: (step) => this.suppliersOf(step),
      resolve: async (urn, caller) =>
        (await this.elsewhere?.resolve(urn, caller)) ??
        (await catalog.resolve(urn)) ??
        this.elsewhere?.resolve(urn),
    };
    this.relay = new Switch(resolver, {
      clock: systemClock,
      folder,
      terms,
      network,
      onEvent,
      onFrame,
    });
    this.runtime = new CartridgeRuntime(this.relay);
  }

  /** Gathers definitions. Only modules are left running, so that none is loaded twice. */
  static async open(options: HostOptions = {}): Promise<Host> {
    const reaper = new Reaper();
    try {
      const installed = new DevCartridges(reaper);
      const suppliers = await gatherSuppliers(options, installed, reaper);
      return new Host(suppliers, installed, reaper, options);
    } catch (thrown) {
      reaper.close();
      throw thrown;
    }
  }

  definitionsFor(_machine: LoadedMachine): Promise<Definitions> {
    return Promise.resolve(this.catalog);
  }

  readonly poolsOf = (step: Step): readonly string[] =>
    isBuiltIn(step) ? [] : this.relay.boundedPools(step);

  servedBy(step: Step): string {
    if (isBuiltIn(step)) return 'built in';
    return this.suppliersOf(step)
      .map(({ manifest, origin }) => `${manifest.name} (${origin})`)
      .join(', ');
  }

  /** `args` are the texts of a step's constant arguments, which may name files too. */
  async codeOf(step: Step, args: Readonly<Record<string, string>> = {}): Promise<Code> {
    const all = await Promise.all(
      this.suppliersOf(step).map((each) => each.codeOf(step.cap, args)),
    );
    const texts = new Set(all.map(({ text }) => text));
    return { files: all.flatMap(({ files }) => files), text: [...texts].sort().join('\n') };
  }

  /** Throws if it can be told, with nothing run, that a step could not be served. */
  verify({ machine }: MachinePlan): void {
    const served = machine.steps.filter((step) => !isBuiltIn(step));
    for (const supplier of this.suppliers) {
      const steps = served.filter((step) => this.suppliersOf(step).includes(supplier));
      if (steps.length > 0) supplier.expect?.(steps);
    }
  }

  /** To be called before a run. */
  prepare(plan: MachinePlan): Promise<void> {
    return new Promise((resolve) => {
      this.verify(plan);
      resolve(this.folder.sweep());
    });
  }

  async close(): Promise<void> {
    await Promise.all([this.relay.close(EXIT_GRACE_MS), closeAll(this.suppliers)]);
    this.folder.remove();
    this.reaper.close();
  }

  kill(): void {
    this.relay.close(0).catch(ignore);
  }

  private suppliersOf(step: Step): readonly Supplier[] {
    return this.elsewhere?.placesOf(step) ?? [this.catalog.providerOf(step.cap)];
  }
}
