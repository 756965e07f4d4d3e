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
import { Switch } from '../relay/switch.js';
import { systemClock } from '../stream/clock.js';
import { SpoolFolder } from '../stream/spool-folder.js';
import { ignore } from '../stream/waiting.js';
import { DEFAULT_TERMS } from '../wire/terms.js';
import { Catalog } from './catalog.js';
import { bundledProviders, localProvider } from './programs.js';

export interface HostOptions {
  /** Paths of cartridge programs. They come before the bundled ones. */
  readonly cartridges?: readonly string[];
  readonly offline?: boolean;
  /** Gets the lines that cartridges write to stderr. */
  readonly onEvent?: Emit;
  readonly onFrame?: LinkSettings['onFrame'];
  readonly signal?: AbortSignal;
}

/** Long enough for a cartridge to tidy up, and short enough for someone who pressed Ctrl-C. */
const EXIT_GRACE_MS = 2000;

/** The caps that this process can reach, and the processes that serve them. */
export class Host {
  readonly folder: SpoolFolder;
  readonly runtime: EngineRuntime;
  private readonly relay: Switch;

  private constructor(
    readonly catalog: Catalog,
    readonly reaper: Reaper,
    { offline, onEvent = ignore, onFrame }: HostOptions,
  ) {
    const folder = (this.folder = new SpoolFolder(reaper));
    const terms = { ...DEFAULT_TERMS, extended: process.env.CAPDAG_EXTENSIONS !== 'off' };
    const network = offline ? 'offline' : 'full';
    this.relay = new Switch(catalog, {
      clock: systemClock,
      folder,
      terms,
      network,
      onEvent,
      onFrame,
    });
    this.runtime = new CartridgeRuntime(this.relay);
  }

  /** Gathers definitions. No cartridge is left running. */
  static async open(options: HostOptions = {}): Promise<Host> {
    const { cartridges = [], signal } = options;
    const reaper = new Reaper();
    try {
      const local = await Promise.all(
        cartridges.map((path) => localProvider(path, reaper, signal)),
      );
      return new Host(new Catalog([...local, ...bundledProviders(reaper)]), reaper, options);
    } catch (thrown) {
      reaper.close();
      throw thrown;
    }
  }

  definitionsFor(_machine: LoadedMachine): Promise<Definitions> {
    return Promise.resolve(this.catalog);
  }

  readonly poolsOf = (step: Step): readonly string[] =>
    isBuiltIn(step) ? [] : this.relay.boundedPools(step.cap);

  servedBy(step: Step): string {
    if (isBuiltIn(step)) return 'built in';
    const { manifest, origin } = this.catalog.providerOf(step.cap);
    return `${manifest.name} (${origin})`;
  }

  /** To be called before a run. */
  prepare(_plan: MachinePlan): Promise<void> {
    this.folder.sweep();
    return Promise.resolve();
  }

  async close(): Promise<void> {
    await this.relay.close(EXIT_GRACE_MS);
    this.folder.remove();
    this.reaper.close();
  }

  kill(): void {
    this.relay.close(0).catch(ignore);
  }
}
