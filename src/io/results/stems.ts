import { extname, resolve } from 'node:path';

import { Failure } from '../../events/failure.js';
import type { InputFile } from '../inputs/input.js';

export function bareStem(name: string): string {
  return name.slice(0, name.length - extname(name).length);
}

/** Gives each file of one input a stem of its own. */
export class Stems {
  /** Keyed by the file's name. */
  private readonly given = new Map<string, { readonly stem: string; readonly path: string }>();
  /** The path that has each stem. */
  private readonly taken = new Map<string, string>();
  /** By path, if files may be forgotten. */
  private readonly names = new Map<string, string>();

  /** Files that would share a stem all keep their extension. */
  constructor(
    files: readonly InputFile[],
    private readonly forgets = false,
  ) {
    const sharers = new Map<string, number>();
    for (const { name } of files)
      sharers.set(bareStem(name), (sharers.get(bareStem(name)) ?? 0) + 1);
    // Shortest first: `x.md.txt` has to know whether `x.md` kept its extension.
    for (const file of files.toSorted((a, b) => a.name.length - b.name.length)) {
      this.give(file, sharers.get(bareStem(file.name))! > 1);
    }
  }

  /** A file that comes during the run cannot change the stem of one that came before it. */
  add(file: InputFile): void {
    const earlier = this.given.get(file.name);
    if (earlier === undefined || resolve(earlier.path) !== resolve(file.path))
      this.give(file, false);
  }

  forget(path: string): void {
    const name = this.names.get(path);
    if (name === undefined) return;
    this.taken.delete(this.given.get(name)!.stem);
    this.given.delete(name);
    this.names.delete(path);
  }

  private give({ path, name }: InputFile, shared: boolean): void {
    const stem = shared || this.taken.has(bareStem(name)) ? name : bareStem(name);
    const other = this.given.get(name)?.path ?? this.taken.get(stem);
    if (other !== undefined) {
      const message = `the results of ${other} and ${path} would have the same name`;
      const hint =
        other === path
          ? 'give it once'
          : 'give a folder that holds both, or run each with its own -o';
      throw new Failure({ kind: 'ResultNameClash', message, hint });
    }
    this.given.set(name, { stem, path });
    this.taken.set(stem, path);
    if (this.forgets) this.names.set(path, name);
  }

  of({ name }: InputFile): string {
    return this.given.get(name)?.stem ?? name;
  }

  all(): Iterable<string> {
    return this.taken.keys();
  }
}
