import { lstatSync, mkdirSync, readdirSync, renameSync, unlinkSync } from 'node:fs';

/** Empty folders that calls have left. Making and removing one can take as long as a small program. */
export class SpareFolders {
  private readonly paths: string[] = [];
  /** That of a new folder. */
  private mode: number | undefined;

  make(path: string): void {
    const spare = this.paths.pop();
    if (spare !== undefined) return renameSync(spare, path);
    mkdirSync(path);
    this.mode ??= lstatSync(path).mode;
  }

  /** Empties a call's folder and keeps it, unless its program has done more than write files there. */
  keep(path: string): void {
    try {
      if (lstatSync(path).mode !== this.mode) return;
      for (const name of readdirSync(path)) unlinkSync(`${path}/${name}`);
      // The suffix keeps it from being removed with the call. It goes with the process.
      renameSync(path, `${path}-spare`);
      this.paths.push(`${path}-spare`);
    } catch {
      // It is removed with the call.
    }
  }
}
