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
