import { dirname, join, resolve } from 'node:path';

import { usage } from '../events/failure.js';
import { statIfExists } from '../io/paths.js';
import type { Config } from './config-file.js';

export type { Config };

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
  return (await import('./config-file.js')).configAt(path, text);
}

/** These files and all that they include, once each, and each before those that it includes. */
export function withIncluded(...configs: readonly Config[]): Config[] {
  const found = new Map<string, Config>();
  const visit = (config: Config): void => {
    if (found.has(config.id)) return;
    config.included.toReversed().forEach(visit);
    found.set(config.id, config);
  };
  configs.toReversed().forEach(visit);
  return [...found.values()].reverse();
}

export function secretsOf(configs: readonly Config[]): string[] {
  return [...new Set(configs.flatMap(({ secrets }) => secrets))];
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

/** True too if `schedules` has a mistake. */
export function hasSchedules(config: Config): boolean {
  try {
    return config.schedules().keys.length > 0;
  } catch {
    return true;
  }
}
