import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

import { Failure } from '../events/failure.js';

/** Where state is kept between runs. Undefined for a user with no home, as in many containers. */
export function homeIfAny(): string | undefined {
  if (process.env.CAPDAG_HOME) return resolve(process.env.CAPDAG_HOME);
  try {
    return homedir() === '' ? undefined : resolve(homedir(), '.capdag');
  } catch {
    return undefined;
  }
}

/** Like `homeIfAny`, but throws if there is no home. */
export function homeFolder(): string {
  const home = homeIfAny();
  if (home !== undefined) return home;
  const message = 'there is nowhere to keep state, since this user has no home folder';
  throw new Failure({
    kind: 'IoError',
    class: 'environment',
    message,
    hint: 'set CAPDAG_HOME to a folder',
  });
}

/** What `--resume` keeps. */
export function resultsFolder(): string {
  return join(homeFolder(), 'results');
}

/** The record of earlier runs. */
export function historyFolder(): string {
  return join(homeFolder(), 'history');
}

/** The `[registry]` of projects that have none of their own. */
export function homeConfigPath(): string {
  return join(homeIfAny() ?? '$CAPDAG_HOME', 'config.toml');
}

/** False too if the home folder cannot be read. */
export function hasHomeConfig(): boolean {
  return homeIfAny() !== undefined && existsSync(homeConfigPath());
}

/** Copies of what registries and fabrics say. */
export function cacheFolder(): string {
  return join(homeFolder(), 'cache');
}
