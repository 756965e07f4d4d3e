import { dirname, isAbsolute, join, resolve } from 'node:path';

import { withoutCredentials } from '../events/credentials.js';
import { realPath, statIfExists } from '../io/paths.js';
import { CONFIG_KEYS, REGISTRY_KEYS } from './config-keys.js';
import { webhookVariables, withoutWebhooks } from './schedule-keys.js';
import { parseToml, tomlTextOf } from './toml-file.js';
import type { TomlTable } from './toml-table.js';

/** A project's `capdag.toml`. */
export interface Config {
  /** The path as it was given, for messages. */
  readonly path: string;
  /** The real path, by which two ways to one file are told to be the same. */
  readonly id: string;
  /** Absolute. */
  readonly folder: string;
  /** Paths as seen from the current folder, like `cartridges`. */
  readonly modules: readonly string[];
  readonly cartridges: readonly string[];
  /** The interpreter of Python modules, as it was written. */
  readonly python: string | undefined;
  readonly commands: TomlTable;
  readonly tests: TomlTable;
  /** Throws if it is no table of names. */
  readonly schedules: () => TomlTable;
  /** The files that its `include` names. */
  readonly included: readonly Config[];
  /** The names of variables. */
  readonly secrets: readonly string[];
  /** Parsed only when a cap is not found locally. */
  readonly registry: TomlTable | undefined;
}

/** Reads a capdag.toml and those that it includes. With `text`, that stands for the file. */
export function configAt(path: string, text: string | undefined): Config {
  const done = new Map<string, Config>();

  function read(path: string, text: string, trail: readonly string[]): Config {
    const root = parseToml(path, text, (whole) => withoutWebhooks(withoutCredentials(whole)));
    const values = root.read(CONFIG_KEYS);
    const { commands, tests, schedules, python, registry, secrets = [] } = values;
    registry.read(REGISTRY_KEYS);
    const filesUnder = (key: 'modules' | 'cartridges' | 'include'): string[] =>
      (values[key] ?? []).map((written) => {
        const file = isAbsolute(written) ? written : join(dirname(path), written);
        if (statIfExists(file)?.isFile()) return file;
        return root.refuse(key, `names ${written}, which is not a file`, `paths start at ${path}`);
      });
    const include = (file: string): Config => {
      const circle = [...trail, path];
      const start = circle.findIndex((each) => realPath(each) === realPath(file));
      if (start < 0) return done.get(realPath(file)) ?? read(file, tomlTextOf(file), circle);
      const problem = `goes in a circle: ${[...circle.slice(start), file].join(' includes ')}`;
      return root.refuse('include', problem, 'move the caps that both need to a file of their own');
    };
    const config: Config = {
      path,
      id: realPath(path),
      folder: resolve(dirname(path)),
      modules: filesUnder('modules'),
      cartridges: filesUnder('cartridges'),
      included: filesUnder('include').map(include),
      python,
      commands,
      tests,
      schedules,
      secrets: [...secrets, ...webhookVariables(root.value('schedules'))],
      registry: root.value('registry') === undefined ? undefined : registry,
    };
    done.set(config.id, config);
    return config;
  }

  return read(path, text ?? tomlTextOf(path), []);
}
