import * as fs from 'node:fs';
import { dirname } from 'node:path';

import { Failure, toFailure } from '../../events/failure.js';
import { type Addition, type AppendLog, settleAddition } from '../results/appender.js';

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
  readonly adding?: Addition;
}

interface Progress {
  readonly version: string;
  /** The results that have been appended, until the file is done. */
  results: Set<string> | 'done';
  digest?: string | undefined;
}

/**
 * What `--watch --resume` has done, as JSON Lines after a line with the format's version. An append
 * is announced before it is made, so the next run can tell whether a kill came before or after it.
 * It lies outside the store of results, which may drop what it holds.
 */
export class Journal implements AppendLog {
  private readonly files = new Map<string, Progress>();
  private lines = 0;
  private linesNeeded = 0;

  /** The caller holds a lock on `path`. */
  constructor(private readonly path: string) {
    this.writing(() => {
      if (fs.existsSync(path)) this.load();
      this.rewrite();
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

  around(path: string, result: string, adding: Addition, append: () => void): void {
    // What was dropped, such as a table with other columns, may be added in a later turn.
    if (adding.size === 0) return append();
    this.record(path, { result, adding });
    append();
    this.record(path, { result });
  }

  private record(path: string, what: Omit<Line, 'path' | 'version'>): void {
    const version = this.files.get(path)?.version;
    if (version === undefined) return;
    const line = { path, version, ...what };
    this.writing(() => {
      // If somebody has removed the file, it must be made again with all that it had.
      if (this.lines++ > 2 * this.linesNeeded + SPARE_LINES || !fs.existsSync(this.path))
        this.rewrite();
      fs.appendFileSync(this.path, `${JSON.stringify(line)}\n`);
    });
    if (!what.adding) this.apply(line);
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
    const { version = VERSION } = parsed<{ version?: number }>(head) ?? {};
    if (version !== VERSION) {
      const message = `${this.path} is of format ${version}, and this capdag reads format ${VERSION}`;
      const hint = 'upgrade capdag, or remove that file to have every file done again';
      throw new Failure({ kind: 'IoError', class: 'environment', message, hint });
    }
    const unconfirmed = new Map<string, Line>();
    for (const line of texts.flatMap((text) => parsed<Line>(text) ?? [])) {
      const key = `${line.path}\0${line.result}`;
      if (line.adding) unconfirmed.set(key, line);
      else {
        unconfirmed.delete(key);
        this.apply(line);
      }
    }
    for (const line of unconfirmed.values()) if (settleAddition(line.adding!)) this.apply(line);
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
    const text = [{ version: VERSION }, ...lines].map((line) => `${JSON.stringify(line)}\n`);
    fs.mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
    fs.writeFileSync(`${this.path}.new`, text.join(''), { mode: 0o600, flush: true });
    fs.renameSync(`${this.path}.new`, this.path);
    this.lines = this.linesNeeded = lines.length;
  }

  private writing(write: () => void): void {
    try {
      write();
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
