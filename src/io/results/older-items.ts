import { readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

import { statIfExists, onDisk, pathFrom } from '../paths.js';

const NUMBERED = /^(.*)\.(?:0|[1-9]\d*)\.(.+)$/s;

/** How many numbers in a row may be missing from a sequence that a template has named. */
const MAX_GAP = 16;

/** The files that earlier runs have numbered by a template. A pattern could match files that are no results. */
export function numberedFrom0(pathOf: (index: number) => string): string[] {
  const paths: string[] = [];
  for (let index = 0, last = -1; index - last <= MAX_GAP; index++) {
    if (!statIfExists(pathOf(index))) continue;
    paths.push(pathOf(index));
    last = index;
  }
  return paths;
}

/** The numbered files that earlier runs have left. Each folder is listed once, before it is written to. */
export class OlderItems {
  private readonly folders = new Map<string, Map<string, string[]>>();

  /** For a run that may have to replace files that it has written itself. */
  listAnew(): void {
    this.folders.clear();
  }

  /** The existing files of the sequence whose item 0 has this path. */
  of(first: string): readonly string[] {
    const folder = dirname(first);
    if (!this.folders.has(folder)) this.folders.set(folder, sequencesIn(folder));
    return this.folders.get(folder)!.get(basename(first)) ?? [];
  }
}

function sequencesIn(folder: string): Map<string, string[]> {
  const sequences = new Map<string, string[]>();
  const names = statIfExists(folder)?.isDirectory() ? readdirSync(onDisk(folder), 'buffer') : [];
  for (const name of names.map(pathFrom)) {
    if (!NUMBERED.test(name)) continue;
    const [first, path] = [name.replace(NUMBERED, '$1.0.$2'), join(folder, name)];
    if (!sequences.get(first)?.push(path)) sequences.set(first, [path]);
  }
  return sequences;
}
