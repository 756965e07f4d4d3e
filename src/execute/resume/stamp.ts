import { statSync } from 'node:fs';

/** How a file stood at one moment. */
export class Stamp {
  private readonly taken: string;

  constructor(private readonly path: string | Buffer) {
    this.taken = this.now();
  }

  holds(): boolean {
    return this.now() === this.taken;
  }

  /** Unlike `mtime`, `ctime` cannot be set back, as `cp -p` and `rsync` do. */
  now(): string {
    const stats = statSync(this.path, { throwIfNoEntry: false });
    return `${stats?.ino} ${stats?.size} ${stats?.ctimeMs}`;
  }
}
