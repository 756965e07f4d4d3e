import { existsSync, mkdirSync, mkdtempSync, rmSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';

import type { FolderGuard } from '../../values/spool-folder.js';
import { makeFolder, onDisk, pathFrom } from '../paths.js';

/**
 * Where results lie until they are whole: one hidden folder on each file system, so that a result
 * can be moved into place in one step, and a killed run needs only that folder removed.
 */
export class Staging {
  private readonly byDevice = new Map<number, { path: string; unguard: () => void }>();
  private count = 0;

  constructor(private readonly guard: FolderGuard) {}

  /** An unused path on `target`'s file system. Creates `target`'s folder. */
  pathFor(target: string): string {
    const folder = dirname(target);
    makeFolder(folder);
    const { dev } = statSync(onDisk(folder));
    let stage = this.byDevice.get(dev);
    if (stage === undefined) {
      const path = pathFrom(mkdtempSync(onDisk(resolve(folder, '.capdag-')) as string, 'buffer'));
      this.byDevice.set(dev, (stage = { path, unguard: this.guard.removeIfKilled(path) }));
    }
    return join(stage.path, String(this.count++));
  }

  /** Whether two names are one file in `folder`. */
  areOneName(folder: string, one: string, other: string): boolean {
    const trial = this.pathFor(join(folder, one));
    mkdirSync(onDisk(trial));
    mkdirSync(onDisk(join(trial, one)));
    return existsSync(onDisk(join(trial, other)));
  }

  remove(): void {
    for (const { path, unguard } of this.byDevice.values()) {
      rmSync(onDisk(path), { recursive: true, force: true });
      unguard();
    }
    this.byDevice.clear();
  }
}
