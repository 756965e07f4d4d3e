import { statIfExists, realPath } from '../io/paths.js';
import type { LoadedMachine } from '../plan/load.js';
import type { Reaper } from '../process/reaper.js';
import { bundledCartridges, BundledProvider } from './bundled/provider.js';
import { type Config, pythonOf } from './config.js';
import type { DevCartridges } from './dev-cartridges.js';
import type { IncludedCaps } from './included-caps.js';
import type { ManifestCache, StartProgram } from './manifest-cache.js';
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
  /** The machines that it includes bring the `capdag.toml` beside them. */
  readonly machine?: LoadedMachine | undefined;
  /** With false no module or cartridge is started, and their caps are not known. */
  readonly load?: boolean | undefined;
  /** Gives the caps of modules and cartridges, which can then be planned with but not run. */
  readonly manifests?: ManifestCache | undefined;
  readonly signal?: AbortSignal;
}

/** None if the program is not to be loaded. */
type Starting = Promise<CartridgeProvider[]>;

/**
 * All local providers, in order of precedence. With `load: false`, the paths that were skipped are
 * added to `notLoaded`. `files` is told which providers each file gave.
 */
export async function gatherProviders(
  sources: CapSources,
  files: IncludedCaps,
  installed: DevCartridges,
  reaper: Reaper,
  notLoaded: string[],
): Promise<CartridgeProvider[]> {
  const { cartridges = [], modules = [], load = true, manifests, signal } = sources;
  const own = { ...sources, secrets: files.secrets };
  const started = new Map<string, Starting>();
  const once = (path: string, start: StartProgram, interpreter = ''): Starting => {
    const known = started.get(realPath(path));
    if (known) return known;
    // One that is missing is refused before anything starts.
    const isDue = load || !statIfExists(path)?.isFile();
    const skip = (): [] => {
      notLoaded.push(path);
      return [];
    };
    const starting = isDue
      ? (manifests?.get(path, interpreter, start) ?? start(reaper, signal)).then((provider) =>
          provider ? [provider] : skip(),
        )
      : Promise.resolve(skip());
    started.set(realPath(path), starting);
    return starting;
  };
  const cartridge = (path: string): Starting =>
    once(path, (reaper, signal) => localProvider(path, reaper, signal));
  const module = (path: string, config: Config | undefined): Starting => {
    const python = (): string => pythonOf(config, sources.machineFolder ?? '.');
    const start: StartProgram = async (reaper, signal) =>
      (await import('./modules/provider.js')).ModuleProvider.load(
        path,
        python,
        own,
        reaper,
        signal,
      );
    return once(path, start, manifests && python());
  };
  const commands = async (config: Config): Starting => {
    if (config.commands.keys.length === 0) return [];
    return [new (await import('./commands/provider.js')).CommandProvider(config, own, reaper)];
  };
  const of = (config: Config): Starting[] => [
    commands(config),
    ...config.modules.map((path) => module(path, config)),
    ...config.cartridges.map(cartridge),
  ];
  const given = [
    ...cartridges.map(cartridge),
    ...modules.map((path) => module(path, files.own[0])),
  ];
  const byFile = new Map([...files.own, ...files.brought].map((config) => [config, of(config)]));
  const results = await Promise.allSettled([
    ...given,
    ...files.own.flatMap((config) => byFile.get(config)!),
    installed.providers(signal, load ? undefined : notLoaded),
    Promise.resolve(bundledCartridges().map((each) => new BundledProvider(each, own, reaper))),
    ...files.brought.flatMap((config) => byFile.get(config)!),
  ]);
  const providers = [
    ...new Set(
      results.flatMap((each): CartridgeProvider[] =>
        each.status === 'fulfilled' ? each.value : [],
      ),
    ),
  ];
  const failed = results.find((each) => each.status === 'rejected');
  if (failed !== undefined) {
    await closeAll(providers);
    throw failed.reason;
  }
  files.given = (await Promise.all(given)).flat();
  for (const [{ id }, all] of byFile) files.providers.set(id, (await Promise.all(all)).flat());
  return providers;
}

export async function closeAll(providers: readonly CartridgeProvider[]): Promise<void> {
  await Promise.all(providers.map(async (provider) => provider.close?.()));
}
