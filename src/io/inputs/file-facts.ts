import { constants, fstatSync, type Stats } from 'node:fs';

import { statIfExists } from '../paths.js';

interface FileFacts {
  /** Unset for anything but a regular file. */
  readonly size?: number;
  readonly isExecutable?: boolean;
  /** This process's stdout or stderr goes to it. */
  readonly isRedirectTarget?: boolean;
}

/** A file, with room for what has been found out about it. */
export interface ExaminedFile {
  readonly path: string;
  facts?: FileFacts | undefined;
}

/** How a file stood when this was first asked, so that a run looks at each only once. */
export function factsOf(file: ExaminedFile): FileFacts {
  return (file.facts ??= examine(file.path));
}

let redirected: Stats[] | undefined;

/** It compares inodes, since paths are not portable. */
export function isRedirectTarget(file: ExaminedFile): boolean {
  return redirectTargets().length > 0 && factsOf(file).isRedirectTarget === true;
}

function redirectTargets(): Stats[] {
  return (redirected ??= [fstatSync(1), fstatSync(2)].filter((stats) => stats.isFile()));
}

function examine(path: string): FileFacts {
  try {
    const stats = path === '-' ? undefined : statIfExists(path);
    if (!stats?.isFile()) return {};
    return {
      size: stats.size,
      isExecutable: (stats.mode & constants.S_IXUSR) !== 0,
      isRedirectTarget: redirectTargets().some(
        ({ dev, ino }) => dev === stats.dev && ino === stats.ino,
      ),
    };
  } catch {
    // The error is reported when the file is opened.
    return {};
  }
}
