import * as fs from 'node:fs';
import { dirname } from 'node:path';

import { Failure, toFailure } from '../../events/failure.js';
import { DiskFile, Stored } from '../../values/disk.js';
import { realPath } from '../paths.js';
import type { AppendLog } from '../results/appender.js';
import { type Addition, completeAddition } from '../results/interrupted-append.js';

const VERSION = 1;
/** The file is rewritten when it has this many lines more than twice those that it needs. */
const SPARE_LINES = 1000;

/** One line. It says that a version of a file is begun or done, or that one of its results is or will be appended. */
interface Line {
  readonly path: string;
  readonly version: string;
  readonly done?: true;
  /** Of the last version that was done, if the same bytes are not to be taken again. */
  readonly digest?: string | undefined;
  readonly result?: string;
  readonly adding?: Addition & { readonly size: number };
}

/** A watched folder as the paths of its files begin, and its real path. */
type Folder = readonly [typed: string, real: string];

interface Progress {
  readonly version: string;
  /** The results that have been appended, until the file is done. */
  results: Set<string> | 'done';
  digest?: string | undefined;
}

/**
 * What `--watch --resume` has done, as JSON Lines after a line with the format's version. An append
 * is announced, and its bytes are copied, before it is made, so that the next run can complete it.
 * It lies outside the store of results, which may drop what it holds.
 */
export class Journal implements AppendLog {
  private readonly files = new Map<string, Progress>();
  private lines = 0;
  private linesNeeded = 0;
  private readonly folders: readonly Folder[];
  /** Has the bytes of the last append. */
  private readonly copy: string;

  /** The caller holds a lock on `path`. The paths of the watched files begin with one of the `roots`. */
  constructor(
    private readonly path: string,
    roots: readonly string[],
    private readonly note: (message: string) => void,
  ) {
    this.folders = roots.map((root) => [root, realPath(root || '.')]);
    this.copy = `${path}.adding`;
    this.writing(() => {
      if (fs.existsSync(path)) this.load();
      this.rewrite();
      fs.rmSync(this.copy, { force: true });
    });
  }

  paths(): Iterable<string> {
    return this.files.keys();
  }

  isDone(path: string, version: string): boolean {
    const progress = this.files.get(path);
    return progress?.version === version && progress.results === 'done';
  }

  /** Given if the file is done, or if the bytes of an earlier version that was done are known. */
  doneOf(path: string): Pick<Progress, 'digest'> | undefined {
    const progress = this.files.get(path);
    return progress?.results === 'done' || progress?.digest ? progress : undefined;
  }

  /** This version of the file is the one that is worked on. */
  begin(path: string, version: string): void {
    const earlier = this.files.get(path);
    if (earlier?.version === version) return;
    this.progressOf(path, version);
    // The earlier version may come back after its results have been replaced.
    if (earlier) this.record(path, {});
  }

  finish(path: string, digest: string | undefined): void {
    this.record(path, { done: true, digest });
  }

  forget(path: string): void {
    this.files.delete(path);
  }

  /** Each file that is done is to be taken again. */
  forgetDone(): void {
    for (const [path, { results }] of this.files) if (results === 'done') this.forget(path);
    this.writing(() => this.rewrite());
  }

  hasAppended(path: string): boolean {
    const results = this.files.get(path)?.results;
    return typeof results === 'object' && results.size > 0;
  }

  has(path: string, result: string): boolean {
    const results = this.files.get(path)?.results;
    return typeof results === 'object' && results.has(result);
  }

  around(
    path: string,
    result: string,
    adding: Addition,
    bytes: Iterable<Buffer>,
    append: () => void,
  ): void {
    const size = this.writing(() => this.keepCopy(bytes));
    // What was dropped, such as a table with other columns, may be added in a later turn.
    if (size === 0) return append();
    this.record(path, { result, adding: { ...adding, size } });
    append();
    this.record(path, { result });
    fs.rmSync(this.copy, { force: true });
  }

  private keepCopy(bytes: Iterable<Buffer>): number {
    fs.mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
    const descriptor = fs.openSync(this.copy, 'w', 0o600);
    try {
      for (const piece of bytes) fs.writeFileSync(descriptor, piece);
      return fs.fstatSync(descriptor).size;
    } finally {
      fs.closeSync(descriptor);
    }
  }

  private record(path: string, what: Omit<Line, 'path' | 'version'>): void {
    const version = this.files.get(path)?.version;
    if (version === undefined) return;
    const line = { path, version, ...what };
    // First, since a rewrite drops the announcement that this line may confirm.
    if (!what.adding) this.apply(line);
    this.writing(() => {
      // If somebody has removed the file, it must be made again with all that it had.
      if (this.lines++ > 2 * this.linesNeeded + SPARE_LINES || !fs.existsSync(this.path))
        this.rewrite();
      fs.appendFileSync(this.path, `${JSON.stringify(line)}\n`);
    });
  }

  private progressOf(path: string, version: string): Progress {
    const earlier = this.files.get(path);
    if (earlier?.version === version) return earlier;
    const progress = { version, results: new Set<string>(), digest: earlier?.digest };
    this.files.set(path, progress);
    return progress;
  }

  private apply({ path, version, done, digest, result }: Line): void {
    const progress = this.progressOf(path, version);
    if (done || digest) progress.digest = digest;
    if (done) progress.results = 'done';
    else if (result !== undefined && progress.results !== 'done') progress.results.add(result);
  }

  private load(): void {
    // A kill may have cut the last line short.
    const [head = '{}', ...texts] = fs.readFileSync(this.path, 'utf8').split('\n').slice(0, -1);
    const { version = VERSION, folders = [] } =
      parsed<{ version?: number; folders?: Folder[] }>(head) ?? {};
    if (version !== VERSION) {
      const message = `${this.path} is of format ${version}, and this capdag reads format ${VERSION}`;
      const hint = 'upgrade capdag, or remove that file to have every file done again';
      throw new Failure({ kind: 'IoError', class: 'environment', message, hint });
    }
    const lines = texts
      .flatMap((text) => parsed<Line>(text) ?? [])
      .map((line) => ({ ...line, path: this.asTypedNow(line.path, folders) }));
    for (const line of lines) if (!line.adding) this.apply(line);
    // An append that is not the last line has been confirmed, or has failed and been taken back.
    const last = lines.at(-1);
    if (
      !last?.adding ||
      fs.statSync(this.copy, { throwIfNoEntry: false })?.size !== last.adding.size
    )
      return;
    const bytes = new Stored(new DiskFile(this.copy, false), 0, last.adding.size);
    if (completeAddition(last.adding, bytes, this.note)) this.apply(last);
  }

  /** An earlier run may have spelt the same folder in another way. */
  private asTypedNow(path: string, earlier: readonly Folder[]): string {
    const [[typed, real] = []] = earlier
      .filter(([root]) => path.startsWith(root))
      .sort(([a], [b]) => b.length - a.length);
    const now = this.folders.filter((folder) => folder[1] === real).map(([root]) => root);
    return now.length === 0 || now.includes(typed!) ? path : now[0] + path.slice(typed!.length);
  }

  private rewrite(): void {
    const lines = [...this.files].flatMap(([path, { version, results, digest }]): Line[] =>
      results === 'done'
        ? [{ path, version, done: true, digest }]
        : [
            ...(digest ? [{ path, version, digest }] : []),
            ...Array.from(results, (result) => ({ path, version, result })),
          ],
    );
    const text = [{ version: VERSION, folders: this.folders }, ...lines].map(
      (line) => `${JSON.stringify(line)}\n`,
    );
    fs.mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
    fs.writeFileSync(`${this.path}.new`, text.join(''), { mode: 0o600, flush: true });
    fs.renameSync(`${this.path}.new`, this.path);
    this.lines = this.linesNeeded = lines.length;
  }

  private writing<T>(write: () => T): T {
    try {
      return write();
    } catch (thrown) {
      throw toFailure(thrown, `cannot record the watched files in ${this.path}`);
    }
  }
}

/** A damaged line is passed over, and its file is done again. */
function parsed<T>(text: string): T | undefined {
  try {
    return (JSON.parse(text) as T | null) ?? undefined;
  } catch {
    return undefined;
  }
}
