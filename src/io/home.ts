import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

/** Where state is kept between runs. */
export function homeFolder(): string {
  return resolve(process.env.CAPDAG_HOME || join(homedir(), '.capdag'));
}

/** What `--resume` keeps. */
export function resultsFolder(): string {
  return join(homeFolder(), 'results');
}

/** The `[registry]` of projects that have none of their own. */
export function homeConfigPath(): string {
  return join(homeFolder(), 'config.toml');
}

/** Copies of what registries and fabrics say. */
export function cacheFolder(): string {
  return join(homeFolder(), 'cache');
}
