import { statIfExists, realPath } from '../io/paths.js';
import type { Reaper } from '../process/reaper.js';
import { bundledCartridges, BundledProvider } from './bundled/provider.js';
import { type Config, pythonOf } from './config.js';
import type { DevCartridges } from './dev-cartridges.js';
import type { OwnPrograms } from './own-programs.js';
import { localProvider } from './program-provider.js';
import type { CartridgeProvider } from './provider.js';

/** Where caps come from, besides the installed and the bundled cartridges. */
export interface CapSources extends OwnPrograms {
  /** Paths of cartridge programs. */
  readonly cartridges?: readonly string[] | undefined;
  /** Paths of modules. */
  readonly modules?: readonly string[] | undefined;
  /** The path of a `capdag.toml`. The default is the one in `machineFolder`, if there is one. */
  readonly config?: string | { readonly text: string } | undefined;
  /** The default is the current folder. */
  readonly machineFolder?: string | undefined;
  /** With false no module or cartridge is started, and their caps are not known. */
  readonly load?: boolean | undefined;
  readonly signal?: AbortSignal;
}

/**
 * All local providers, in order of precedence. With `load: false`, the paths that were skipped are
 * added to `notLoaded`.
 */
export async function gatherProviders(
  sources: CapSources,
  config: Config | undefined,
  installed: DevCartridges,
  reaper: Reaper,
  notLoaded: string[],
): Promise<CartridgeProvider[]> {
  const { cartridges = [], modules = [], load = true, signal } = sources;
  const own = { ...sources, secrets: config?.secrets };
  const commands = config?.commands.keys.length
    ? [
        new (await import('./commands/provider.js')).CommandProvider(
          config,
          reaper,
          sources.isPrivate === true,
        ),
      ]
    : [];
  const started = new Set<string>();
  const isDue = (path: string): boolean => {
    if (started.size === started.add(realPath(path)).size) return false;
    // One that is missing is refused before anything starts.
    if (load || !statIfExists(path)?.isFile()) return true;
    notLoaded.push(path);
    return false;
  };
  const cartridge = (path: string): Promise<CartridgeProvider> =>
    localProvider(path, reaper, signal);
  const python = (): string => pythonOf(config, sources.machineFolder ?? '.');
  const module = async (path: string): Promise<CartridgeProvider> =>
    (await import('./modules/provider.js')).ModuleProvider.load(path, python, own, reaper, signal);
  const results = await Promise.allSettled<Promise<CartridgeProvider | CartridgeProvider[]>[]>([
    ...cartridges.filter(isDue).map(cartridge),
    ...modules.filter(isDue).map(module),
    Promise.resolve(commands),
    ...(config?.modules ?? []).filter(isDue).map(module),
    ...(config?.cartridges ?? []).filter(isDue).map(cartridge),
    installed.providers(signal, load ? undefined : notLoaded),
  ]);
  const providers = results.flatMap((each) => (each.status === 'fulfilled' ? each.value : []));
  const failed = results.find((each) => each.status === 'rejected');
  const bundled = bundledCartridges().map((each) => new BundledProvider(each, own, reaper));
  if (failed === undefined) return [...providers, ...bundled];
  await closeAll(providers);
  throw failed.reason;
}

export async function closeAll(providers: readonly CartridgeProvider[]): Promise<void> {
  await Promise.all(providers.map(async (provider) => provider.close?.()));
}
