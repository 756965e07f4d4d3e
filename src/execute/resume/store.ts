import { hash, randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { basename, dirname, join } from 'node:path';

import { toFailure } from '../../events/failure.js';
import { times } from '../../values/arrays.js';
import { Column, isInMemory } from '../../values/column.js';
import { Scope } from '../../async/scope.js';
import { SpoolFolder } from '../../values/spool-folder.js';
import { encodeBlock, KEY_BYTES, MAX_BLOCK_ROWS } from './log-block.js';
import { type Outputs, readEntry, writeEntry } from './entry.js';
import { listFolder, Quota, touch } from './quota.js';
import { ResultLog } from './result-log.js';

/** A draft that nobody has written to for this long belongs to a run that was killed. */
const STALE_MS = 3_600_000;
/** A heavier result gets a file of its own. */
const MAX_LOGGED_WEIGHT = 1 << 15;
const BLOCK_BYTES = 1 << 13;

/** The results of some of the keys that were asked for. The columns are the caller's. */
export interface StoredResults {
  readonly positions: readonly number[];
  readonly outputs: readonly Column[];
}

type Format = 'v1' | 'v2';

/**
 * Finished results by key. Small ones are in `v2/logs/LOG/`, and each large one is a file
 * `v2/entries/KE/KEY`, which gets its name by a rename. Every block and entry has a checksum, so runs
 * share the store with no lock and a kill harms nothing. `v1/entries/` is only read.
 */
export class ResultStore {
  private readonly drafts: string;
  private readonly logs = new Map<string, Promise<ResultLog>>();
  /** Given once it is open for writing. */
  private quota: Quota | undefined;

  constructor(
    readonly root: string,
    private readonly limit: number,
    private readonly folder: SpoolFolder,
  ) {
    this.drafts = join(root, 'v2', 'drafts');
  }

  /** Fails before any work is done if nothing could be kept. */
  open(): void {
    const folders = ['v1/entries', 'v2/entries', 'v2/logs'].map((name) => join(this.root, name));
    this.quota = new Quota(folders, join(this.root, 'v2', 'usage'), this.limit);
    this.writing(() => {
      fs.mkdirSync(this.drafts, { recursive: true, mode: 0o700 });
      fs.accessSync(this.drafts, fs.constants.W_OK);
      for (const draft of listFolder(this.drafts)) {
        const changed = fs.statSync(draft, { throwIfNoEntry: false })?.mtimeMs ?? 0;
        if (Date.now() - changed > STALE_MS) fs.rmSync(draft, { force: true });
      }
    });
  }

  /** `scope` is the whole run's. */
  log(name: string, scope: Scope): Promise<ResultLog> {
    if (!this.logs.has(name))
      this.logs.set(
        name,
        new ResultLog(join(this.root, 'v2', 'logs', name), this.quota).load(scope),
      );
    return this.logs.get(name)!;
  }

  async *find(
    log: ResultLog,
    keys: readonly (string | undefined)[],
    scope: Scope,
  ): AsyncGenerator<StoredResults> {
    for (const [number, candidates] of log.locate(keys)) {
      const block = log.read(number);
      const rows = new Map(
        times((block?.keys.length ?? 0) / KEY_BYTES, (row) => [
          block!.keys.slice(row * KEY_BYTES, (row + 1) * KEY_BYTES),
          row,
        ]),
      );
      const positions = candidates.filter((at) => rows.has(keys[at]!));
      if (block?.outputs) {
        const own = positions.map((at) => rows.get(keys[at]!)!);
        yield { positions, outputs: block.outputs.map((column) => column.pick(own)) };
        continue;
      }
      for (const at of positions) {
        const outputs = await this.entry('v2', entryKey(log, keys[at]!), scope);
        if (outputs) yield { positions: [at], outputs };
      }
    }
  }

  /** A column of one value for each output. */
  async entry(format: Format, key: string, scope: Scope): Promise<Column[] | undefined> {
    const path = this.pathOf(key, format);
    const outputs = fs.existsSync(path)
      ? await readEntry(path, key, this.folder, scope)
      : undefined;
    if (outputs && this.quota) touch(path);
    return outputs?.map((value) => Column.of([value]));
  }

  /** Stores the small results at once. Returns the positions of the others, which are for `putLarge`. */
  putSmall(log: ResultLog, keys: readonly string[], outputs: readonly Column[]): readonly number[] {
    const all = times(keys.length, (at) => at);
    const loadOf = (columns: readonly Column[]): number =>
      columns.reduce((sum, { flat }) => sum + (flat?.items.load ?? Infinity), 1);
    const isLarge = (at: number): boolean =>
      outputs.some(
        ({ values }) => !isInMemory(values[at]) || (values[at]?.weight ?? 0) > MAX_LOGGED_WEIGHT,
      );
    const large = loadOf(outputs) <= keys.length * BLOCK_BYTES ? [] : all.filter(isLarge);
    const small = large.length === 0 ? all : all.filter((at) => !isLarge(at));
    const rowsPerBlock = Math.min(
      MAX_BLOCK_ROWS,
      Math.ceil((BLOCK_BYTES * small.length) / loadOf(outputs.map((column) => column.pick(small)))),
    );
    const blocks: Buffer[] = [];
    for (let from = 0; from < small.length; from += rowsPerBlock) {
      const own = small.slice(from, from + rowsPerBlock);
      blocks.push(
        ...encodeBlock({
          keys: own.map((at) => keys[at]).join(''),
          outputs: outputs.map((column) => column.pick(own)),
        }),
      );
    }
    if (blocks.length > 0) this.writing(() => log.append(Buffer.concat(blocks)));
    return large;
  }

  /** Returns false if the result alone is larger than the store may be. */
  async putLarge(log: ResultLog, key: string, outputs: Outputs, scope: Scope): Promise<boolean> {
    const draft = join(this.drafts, randomUUID());
    const name = entryKey(log, key);
    try {
      // Made every time, since the store may be cleared while a run goes on.
      fs.mkdirSync(this.drafts, { recursive: true, mode: 0o700 });
      const size = await writeEntry(draft, name, outputs, this.limit, scope);
      if (size === undefined) return false;
      fs.mkdirSync(dirname(this.pathOf(name)), { recursive: true });
      fs.renameSync(draft, this.pathOf(name));
      log.append(Buffer.concat(encodeBlock({ keys: key, outputs: undefined })));
      this.quota!.add(size);
    } catch (thrown) {
      this.throwUnlessCleared(thrown);
    } finally {
      fs.rmSync(draft, { force: true });
    }
    return true;
  }

  /** Notes a fact that needs no value, for `has` to find. */
  mark(key: string): void {
    const path = this.pathOf(key);
    if (fs.existsSync(path)) return touch(path);
    this.writing(() => {
      fs.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      fs.writeFileSync(path, '', { mode: 0o600 });
      this.quota!.add(1);
    });
  }

  has(key: string, formats: readonly Format[] = ['v2', 'v1']): boolean {
    return formats.some((format) => fs.existsSync(this.pathOf(key, format)));
  }

  close(): void {
    this.quota?.settle();
  }

  private pathOf(key: string, format: Format = 'v2'): string {
    return join(this.root, format, 'entries', key.slice(0, 2), key);
  }

  private writing(write: () => void): void {
    try {
      write();
    } catch (thrown) {
      this.throwUnlessCleared(thrown);
    }
  }

  private throwUnlessCleared(thrown: unknown): void {
    if ((thrown as NodeJS.ErrnoException).code === 'ENOENT' && fs.existsSync(dirname(this.root)))
      return;
    const failure = toFailure(thrown, `cannot store results in ${this.root}`);
    if (failure === thrown) throw failure;
    const hint =
      'make room with `capdag cache clear --results`, or set CAPDAG_HOME to another folder';
    // No item is to blame, so no policy may pass over it.
    throw failure.with({ class: 'resource', hint });
  }
}

function entryKey({ folder }: ResultLog, key: string): string {
  return hash('sha256', basename(folder) + key);
}
