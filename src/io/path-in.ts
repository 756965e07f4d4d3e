import { resolve } from 'node:path';

import { usage } from '../events/failure.js';
import { below, realPath } from './paths.js';

/** Where a path really leads, relative to `folder`. Throws if that is outside it, or hidden. */
export function pathIn(folder: string, given: string): string {
  if (/\p{Cc}/u.test(given)) throw usage('a path cannot have control characters');
  const real = realPath(resolve(folder, given));
  const path = real === folder ? '.' : below(folder, real);
  if (path === undefined) {
    const hint = 'give a path inside it, such as "job.machine"; no link may lead out';
    throw usage(`${given} is outside the working folder`, hint);
  }
  // Hidden files hold keys, and settings that make other programs run code.
  if (/(^|\/)\.[^/]/.test(path))
    throw usage(`${given} is hidden`, 'a file or folder whose name starts with . is never used');
  return path;
}

export function isPathIn(folder: string, given: string): boolean {
  try {
    pathIn(folder, given);
    return true;
  } catch {
    return false;
  }
}
