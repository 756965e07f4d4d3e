import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { toFailure } from '../../events/failure.js';
import { realPath } from '../../io/paths.js';
import { REGISTRY_VERSION } from '../install-paths.js';

/* Where things lie in a registry that is a folder. */
export const MANIFEST = `v${REGISTRY_VERSION}/manifest`;
export const FABRIC = 'fabric';
export const BINARIES = 'binaries';

/** The registry that a path lies in, or is. */
export function registryAround(path: string): string | undefined {
  for (let folder = realPath(path); ; folder = dirname(folder)) {
    if (existsSync(join(folder, MANIFEST))) return folder;
    if (dirname(folder) === folder) return undefined;
  }
}

export function bytesAt(path: string): Buffer | undefined {
  try {
    return readFileSync(path);
  } catch (thrown) {
    if ((thrown as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw toFailure(thrown, `cannot read ${path}`);
  }
}
