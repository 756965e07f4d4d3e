import { dirname, isAbsolute, join, resolve } from 'node:path';

import { withoutCredentials } from '../events/credentials.js';
import { usage } from '../events/failure.js';
import { statIfExists } from '../io/paths.js';
import type { TomlTable } from './toml-table.js';

const KEYS = ['commands', 'modules', 'python', 'cartridges', 'registry', 'secrets'];
const REGISTRY_KEYS = ['url', 'fabric', 'fabric_version', 'channel', 'keys', 'timeout'];

/** A project's `capdag.toml`. */
export interface Config {
  /** The path as it was given, for messages. */
  readonly path: string;
  /** Absolute. */
  readonly folder: string;
  /** Paths as seen from the current folder, like `cartridges`. */
  readonly modules: readonly string[];
  readonly cartridges: readonly string[];
  /** The interpreter of Python modules, as it was written. */
  readonly python: string | undefined;
  readonly commands: TomlTable;
  /** The names of variables. */
  readonly secrets: readonly string[];
  /** Parsed only when a cap is not found locally. */
  readonly registry: TomlTable | undefined;
}

export function registryTableIn(root: TomlTable): TomlTable | undefined {
  if (root.value('registry') === undefined) return undefined;
  return root.table('registry').only(REGISTRY_KEYS);
}

/** The file that was named, or text that stands for it, or else the one in the machine's folder, if there is one. */
export async function readConfig(
  given: string | { readonly text: string } | undefined,
  machineFolder: string,
): Promise<Config | undefined> {
  const [named, text] = typeof given === 'object' ? [undefined, given.text] : [given];
  const path = named ?? join(machineFolder, 'capdag.toml');
  if (text === undefined && statIfExists(path) === undefined) {
    if (named === undefined) return undefined;
    throw usage(`there is no file ${named}`, '--config takes the path of a capdag.toml');
  }
  const { parseToml, tomlTextOf } = await import('./toml-file.js');
  const root = parseToml(path, text ?? tomlTextOf(path), withoutCredentials).only(KEYS);
  const filesUnder = (key: string): string[] =>
    (root.texts(key) ?? []).map((written) => {
      const file = isAbsolute(written) ? written : join(dirname(path), written);
      if (statIfExists(file)?.isFile()) return file;
      return root.refuse(key, `names ${written}, which is not a file`, `paths start at ${path}`);
    });
  return {
    path,
    folder: resolve(dirname(path)),
    modules: filesUnder('modules'),
    cartridges: filesUnder('cartridges'),
    python: root.text('python'),
    commands: root.table('commands'),
    secrets: secretsIn(root),
    registry: registryTableIn(root),
  };
}

function secretsIn(root: TomlTable): string[] {
  const names = root.texts('secrets') ?? [];
  if (names.every((name) => /^[A-Za-z_]\w*$/.test(name))) return names;
  const hint = 'write secrets = ["TOKEN"], with no $ and no value';
  return root.refuse('secrets', 'must list the names of environment variables', hint);
}

/** The interpreter of Python modules. A broken `.venv` is an error later, and is not passed over. */
export function pythonOf(config: Config | undefined, machineFolder: string): string {
  const { python, folder = resolve(machineFolder) } = config ?? {};
  const inVenv = (path: string): string | undefined =>
    statIfExists(path)?.isDirectory() ? join(path, 'bin/python') : undefined;
  if (!python) return inVenv(join(folder, '.venv')) ?? 'python3';
  if (!python.includes('/')) return python;
  return inVenv(resolve(folder, python)) ?? resolve(folder, python);
}

export function lockPathOf(config: Config | undefined): string | undefined {
  return config && join(dirname(config.path), 'capdag.lock');
}
