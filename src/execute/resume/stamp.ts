import { createHash } from 'node:crypto';
import { accessSync, constants, readdirSync, realpathSync, type Stats, statSync } from 'node:fs';
import { join } from 'node:path';

import { Failure } from '../../events/failure.js';

/** Tells whether something is still as it was when it was digested. */
export interface ChangeCheck {
  /** The file or folder, to name in a message. */
  readonly path: string;
  holds(): boolean;
  now(): string;
}

/** How a file stood at one moment. */
export class Stamp implements ChangeCheck {
  readonly path: string;
  private readonly taken: string;

  constructor(private readonly file: string | Buffer) {
    this.path = file.toString();
    this.taken = this.now();
  }

  holds(): boolean {
    return this.now() === this.taken;
  }

  /** Unlike `mtime`, `ctime` cannot be set back, as `cp -p` and `rsync` do. */
  now(): string {
    const stats = statSync(this.file, { throwIfNoEntry: false });
    return `${stats?.ino} ${stats?.size} ${stats?.ctimeMs}`;
  }
}

const MAX_FOLDER_FILES = 100_000;
/** Tools write these as they run, and lock files stand for what is installed. */
export const NOT_SOURCE =
  /^(\.git|\.DS_Store|\.capdag-.*|__pycache__|\.\w+_cache|node_modules|\.?venv)$/;
/** Listing a folder again for every item could take longer than the items do. */
const LISTING_SHARE = 0.05;

/** How the files below a folder stood at one moment. */
export class FolderStamp implements ChangeCheck {
  readonly files: ReadonlyMap<string, Stats>;
  private readonly taken: string;
  private latest: string;
  private trustedUntil = 0;

  constructor(
    readonly path: string,
    private readonly own: ReadonlySet<string>,
  ) {
    this.files = this.list();
    this.latest = this.taken = summaryOf(this.files);
  }

  holds(): boolean {
    return this.now() === this.taken;
  }

  now(): string {
    const start = performance.now();
    if (start < this.trustedUntil) return this.latest;
    this.latest = summaryOf(this.list());
    this.trustedUntil = start + (performance.now() - start) / LISTING_SHARE;
    return this.latest;
  }

  private list(): Map<string, Stats> {
    const files = new Map<string, Stats>();
    const entered = new Set<string>();
    const visit = (path: string): void => {
      const stats = isReadable(path) ? statSync(path, { throwIfNoEntry: false }) : undefined;
      const real = stats && realpathSync.native(path);
      if (real === undefined || this.own.has(real) || entered.has(real)) return;
      if (stats?.isFile()) files.set(path, stats);
      if (files.size > MAX_FOLDER_FILES) throw tooManyFiles(this.path);
      if (!stats?.isDirectory()) return;
      entered.add(real);
      for (const name of readdirSync(path).sort())
        if (!NOT_SOURCE.test(name)) visit(join(path, name));
    };
    visit(this.path);
    return files;
  }
}

/** What the user may not read, or a link that leads in a circle, is of no use to a step either. */
function isReadable(path: string): boolean {
  try {
    accessSync(path, constants.R_OK);
    return true;
  } catch {
    return false;
  }
}

function summaryOf(files: ReadonlyMap<string, Stats>): string {
  const hash = createHash('sha256');
  for (const [path, { size, ctimeMs }] of files) hash.update(`${path} ${size} ${ctimeMs}\0`);
  return hash.digest('hex');
}

function tooManyFiles(folder: string): Failure {
  const message = `--resume covers the folder ${folder}, which has more than 100,000 files`;
  const hint = 'name only the parts of it that the step reads, or set `resume = false`';
  return new Failure({ kind: 'LimitExceeded', class: 'user', message, hint });
}
