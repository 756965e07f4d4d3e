import { watch } from 'chokidar';

import type { InputFile, ListedFolder } from '../inputs/input.js';
import { below, realPath } from '../paths.js';

export interface Notifications {
  /** Resolves once changes are being reported. */
  readonly ready: Promise<void>;
  close(): Promise<void>;
}

/** Reports each file of the folder that the system says has come, changed or gone. It may miss some. */
export function notifyOf(
  folder: ListedFolder,
  onChange: (file: InputFile) => void,
  onError: (thrown: unknown) => void,
): Notifications {
  const root = realPath(folder.root || '.');
  const watcher = watch(root, {
    ignoreInitial: true,
    followSymlinks: false,
    // The listings name such folders.
    ignorePermissionErrors: true,
    // It would hide names that end in `~`, which a glob may ask for.
    atomic: false,
    ignored(path, stats) {
      const name = below(root, path);
      if (!name || stats === undefined) return false;
      return stats.isDirectory() ? !folder.enters(name) : folder.fileAt(name) === undefined;
    },
  });
  watcher.on('error', onError).on('all', (event, path) => {
    const name = event.endsWith('Dir') ? undefined : below(root, path);
    const file = name && folder.fileAt(name);
    if (file) onChange(file);
  });
  return {
    ready: new Promise((resolve) => {
      watcher.once('ready', resolve).once('error', () => resolve());
    }),
    close: () => watcher.close(),
  };
}
