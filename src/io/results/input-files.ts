import { fstatSync, lstatSync, type Stats } from 'node:fs';

import { statIfExists, onDisk } from '../paths.js';

const identity = ({ dev, ino }: Stats): string => `${dev}:${ino}`;

/** The files that a run reads, by inode. They are examined only when a result's name is taken. */
export class InputFiles {
  private readonly identities = new Set<string>([identity(fstatSync(0))]);

  constructor(private unseen: Iterable<string>[]) {}

  add(path: string): void {
    const target = statIfExists(path);
    if (target === undefined) return;
    this.identities.add(identity(target)).add(identity(lstatSync(onDisk(path))));
  }

  includes(entry: Stats): boolean {
    for (const paths of this.unseen.splice(0)) for (const path of paths) this.add(path);
    return this.identities.has(identity(entry));
  }
}
