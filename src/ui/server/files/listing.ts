import { readdir } from 'node:fs/promises';
import { join } from 'node:path';

import { Failure } from '../../../events/failure.js';
import { pathIn } from '../../../io/path-in.js';
import { statIfExists } from '../../../io/paths.js';
import type { FolderEntry, Listing } from '../../api/files.js';

const MAX_MATCHES = 200;
const MAX_SEARCHED = 300_000;
/** Below this, reading a folder again costs too little to be worth remembering it. */
const LARGE_FOLDER = 2000;
/** A large folder that a run is filling is read no more often than this. */
const LARGE_FOLDER_MS = 10_000;
const FIRST = /\.machine$|(^|\/)capdag\.toml$/i;
const MAX_REMEMBERED = 16;
const UNSEARCHED = /(^|\/)(node_modules|__pycache__)$/;
const { compare } = new Intl.Collator('en', { numeric: true });

/** Lists and searches the project's folders. Hidden files, and links that lead out, are left out. */
export class Folders {
  private readonly large = new Map<
    string,
    { entries: FolderEntry[]; mtimeMs: number; until: number }
  >();

  constructor(private readonly root: string) {}

  async list(path: string, limit: number): Promise<Listing> {
    const entries = await this.entriesOf(path);
    return { entries: entries.slice(0, limit), hasMore: entries.length > limit };
  }

  async find(text: string, signal: AbortSignal): Promise<Listing> {
    const [wanted, entries, queue] = [text.toLowerCase(), [] as FolderEntry[], ['.']];
    const seen = new Set<string>();
    let searched = 0;
    for (const folder of queue) {
      signal.throwIfAborted();
      // Links can lead in a circle.
      const real = pathIn(this.root, folder);
      if (seen.has(real)) continue;
      seen.add(real);
      for (const entry of await this.entriesOf(real).catch(() => [])) {
        if (entries.length === MAX_MATCHES || ++searched > MAX_SEARCHED)
          return { entries, hasMore: true };
        if (!entry.isFolder && entry.path.toLowerCase().includes(wanted)) entries.push(entry);
        if (entry.isFolder && !UNSEARCHED.test(entry.path)) queue.push(entry.path);
      }
    }
    return { entries, hasMore: false };
  }

  /** The page asks every second, so a large folder's entries are remembered. */
  private async entriesOf(path: string): Promise<FolderEntry[]> {
    const folder = join(this.root, pathIn(this.root, path));
    const stats = statIfExists(folder);
    if (!stats?.isDirectory()) return [];
    const [{ mtimeMs }, known] = [stats, this.large.get(path)];
    if (known && (known.mtimeMs === mtimeMs || performance.now() < known.until))
      return known.entries;
    const entries = (await readdir(folder, { withFileTypes: true }))
      .filter(({ name }) => !/^\.|\p{Cc}/u.test(name))
      .flatMap((found) => {
        const own = path === '.' ? found.name : `${path}/${found.name}`;
        if (found.isSymbolicLink()) return this.linked(own);
        return { path: own, isFolder: found.isDirectory() };
      })
      .map((entry) => ({ entry, rank: entry.isFolder ? 0 : FIRST.test(entry.path) ? 1 : 2 }))
      .sort((a, b) => a.rank - b.rank || compare(a.entry.path, b.entry.path))
      .map(({ entry }) => entry);
    this.large.delete(path);
    if (entries.length > LARGE_FOLDER)
      this.large.set(path, { entries, mtimeMs, until: performance.now() + LARGE_FOLDER_MS });
    if (this.large.size > MAX_REMEMBERED) this.large.delete(this.large.keys().next().value!);
    return entries;
  }

  /** The user's own changes show at once, also in a large folder. */
  expire(): void {
    for (const known of this.large.values()) known.until = 0;
  }

  private linked(path: string): FolderEntry[] {
    try {
      const stats = statIfExists(join(this.root, pathIn(this.root, path)));
      return stats ? [{ path, isFolder: stats.isDirectory() }] : [];
    } catch (thrown) {
      if (thrown instanceof Failure) return [];
      throw thrown;
    }
  }
}
