import { hash } from 'node:crypto';
import { join } from 'node:path';

import { homeFolder } from '../io/home.js';

/** What is kept about the project at this real path, and must not travel with its files. */
export function projectStateFolder(folder: string): string {
  const digest = hash('sha256', folder);
  return join(homeFolder(), 'projects', digest.slice(0, 32));
}
