import { readFileSync } from 'node:fs';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';

import { ignore } from '../async/waiting.js';
import { isPure, unlessYielding } from '../caps/cap.js';
import { withoutCredentials } from '../events/credentials.js';
import { usage } from '../events/failure.js';
import { declareSecrets } from '../events/secrets.js';
import { hasHomeConfig } from '../io/home.js';
import { decodeMachine } from '../io/machine-file.js';
import { pathIn } from '../io/path-in.js';
import { statIfExists } from '../io/paths.js';
import { Problems } from '../notation/problems.js';
import { everyMachine, type LoadedMachine, loadMachine, wantedCaps } from '../plan/load.js';
import type { Catalog } from '../project/catalog.js';
import { CONFIG_KEYS } from '../project/config-keys.js';
import { type Config, readConfig, secretsOf, withIncluded } from '../project/config.js';
import { Host } from '../project/host.js';
import { readToml } from '../project/toml-file.js';
import { existingPathIn } from './folder.js';

/* Finds out what a machine would run, by reading alone. */

export const CONFIG = 'capdag.toml';

/** What a run would do beyond calling pure bundled caps. Paths are relative to the folder. */
export interface Effects {
  readonly reasons: readonly string[];
  /** The files that say what is done. */
  readonly files: readonly string[];
}

export interface MachineSetup {
  readonly machine: string;
  /** The machine and its capdag.toml, as words of a command line. */
  readonly words: readonly string[];
  readonly effects: Effects;
  /** The nodes that take a step's `error` output. */
  readonly errorNodes: readonly string[];
}

/** Throws if the machine, or a file that it or its capdag.toml names, is outside the folder. */
export async function machineSetupOf(folder: string, given: string): Promise<MachineSetup> {
  const machine = existingPathIn(folder, given);
  // Any other file could be taken for a flow, which is code.
  if (!machine.endsWith('.machine') || !statIfExists(join(folder, machine))?.isFile())
    throw usage(`${given} is no machine`, 'write the steps in a file such as "job.machine"');
  const loaded = loadInside(folder, machine);
  const machines = [...everyMachine(loaded)].map(({ source }) => source.name);
  // As in `capdag test`, a machine with no capdag.toml beside it uses that of the folder.
  const own = (await configIn(folder, dirname(machine))) ?? (await configIn(folder, '.'));
  const others = await Promise.all(machines.map((path) => configIn(folder, dirname(path))));
  const configs = withIncluded(...[own, ...others].filter((each) => each !== undefined));

  declareSecrets(secretsOf(configs));

  const code = configs.flatMap((each) => [...each.modules, ...each.cartridges]);
  const codePaths = code.map((path) => relative(folder, path));
  const { aliases, urns } = wantedCaps(loaded);
  const hasRegistry = configs.some(({ registry }) => registry);
  const steps = await withCatalog(folder, own, (catalog) => [
    // An installed cartridge that has not been asked could serve any step.
    ...catalog.notLoaded.flatMap((what) => (code.includes(what) ? [] : `starts ${what}`)),
    ...[...aliases, ...urns].flatMap((request) => {
      const name = request.toString();
      if (configs.some(({ commands }) => commands.keys.includes(name)))
        return `runs the command \`${name}\``;
      const cap = catalog.serving(request);
      const mayBeInstalled = (hasRegistry || hasHomeConfig()) && !unlessYielding(cap);
      if (mayBeInstalled) return `may take \`${name}\` from a registry`;
      // It is a function, or the run will say that it is unknown.
      if (cap === undefined) return typeof request === 'string' ? [] : `runs \`${name}\``;
      if (catalog.providerOf(cap).kind !== 'bundled') return `runs \`${name}\``;
      if (cap.aliases.includes('open')) return 'opens any file that its data names (`open`)';
      if (cap.aliases.includes('fetch')) return 'uses the network (`fetch`)';
      return isPure(cap) ? [] : `runs \`${name}\``;
    }),
  ]);
  const reasons = [...codePaths.map((path) => `runs the code in ${path}`), ...steps];
  const configPaths = configs.map(({ path }) => relative(folder, path));
  return {
    machine,
    words: [asWord(machine), ...(own ? ['--config', asWord(relative(folder, own.path))] : [])],
    errorNodes: loaded.wirings.flatMap(({ targets }) =>
      targets.flatMap(({ name, node }) => (name?.text === 'error' ? node.text : [])),
    ),
    effects: {
      reasons,
      // A machine holds the arguments of commands and functions, and the addresses that are fetched.
      files: [...codePaths, ...configPaths, ...machines],
    },
  };
}

/** A path that a command line cannot take for a flag. */
export function asWord(path: string): string {
  return /^\w/.test(path) ? path : `./${path}`;
}

/** The capdag.toml in a subfolder, if there is one. */
export async function configIn(folder: string, subfolder: string): Promise<Config | undefined> {
  const seen = new Set<string>();
  const confine = (path: string): void => {
    const real = pathIn(folder, path);
    if (seen.has(real) || !statIfExists(join(folder, real))?.isFile()) return;
    seen.add(real);
    const values = readToml(join(folder, path), withoutCredentials).read(CONFIG_KEYS);
    const { include = [], modules = [], cartridges = [] } = values;
    const from = (name: string): string => namedBy(folder, path, name);
    for (const name of [...modules, ...cartridges]) pathIn(folder, from(name));
    for (const name of include) confine(from(name));
  };
  confine(join(subfolder, CONFIG));
  return readConfig(undefined, join(folder, subfolder));
}

/** The files that the capdag.toml of a subfolder is made of. One that cannot be read has none. */
export async function partsOfConfig(folder: string, subfolder: string): Promise<string[]> {
  const config = await configIn(folder, subfolder).catch(ignore);
  const configs = config ? withIncluded(config) : [];
  declareSecrets(secretsOf(configs));
  const paths = configs.flatMap((each) => [each.path, ...each.modules, ...each.cartridges]);
  return paths.map((path) => relative(folder, path));
}

/** The caps that are known without starting any code or asking a registry. */
export async function withCatalog<T>(
  folder: string,
  config: Config | undefined,
  work: (catalog: Catalog) => T,
): Promise<T> {
  const options = { config: config?.path, machineFolder: folder, load: false, offline: true };
  const host = await Host.open(options);
  try {
    return work(host.catalog);
  } finally {
    await host.close();
  }
}

/** The path that a file means by `name`, relative to the folder. */
function namedBy(folder: string, file: string, name: string): string {
  // A run leaves such a path to the system, for which `..` after a link leads elsewhere.
  if (isAbsolute(name) && name.split('/').includes('..'))
    throw usage(`${name} may be outside the working folder`, 'write a relative path');
  return relative(folder, resolve(folder, dirname(file), name));
}

/** Other mistakes are left to `check` and `run`, which report them all at once. */
function loadInside(folder: string, machine: string): LoadedMachine {
  const read = (path: string): ReturnType<typeof decodeMachine> =>
    decodeMachine(path, readFileSync(join(folder, path)));
  const refusals: unknown[] = [];
  const loaded = loadMachine(
    read(machine),
    (reference, from) => {
      try {
        const path = namedBy(folder, from.name, reference);
        return { id: existingPathIn(folder, path), source: read(path) };
      } catch (thrown) {
        refusals.push(thrown);
        throw thrown;
      }
    },
    machine,
    new Problems(),
  );
  if (refusals.length > 0) throw refusals[0];
  return loaded;
}
