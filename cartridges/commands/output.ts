import { constants, lstatSync, readdirSync, type Stats, statSync } from 'node:fs';

import { type Call, CapError, fileItem, type Item, LineSplitter, rawItem } from 'capdag/sdk';

import { quote } from '../common/strings.js';

interface OutputSource {
  readonly wasStopped: boolean;
  failure(what: string, code: string, hint?: string): CapError;
}

/** The result of one call, from stdout, `{output}` or `{outdir}`. */
export class Output {
  private readonly splitter: LineSplitter | undefined;
  isEmpty = true;

  constructor(
    private readonly call: Call,
    lines: boolean,
  ) {
    this.splitter = lines ? new LineSplitter() : undefined;
  }

  /** Returns a promise if the reader needs time. */
  add(bytes: Buffer, meta?: Item['meta']): Promise<void> | undefined {
    this.isEmpty = false;
    if (this.splitter === undefined) return this.call.emit(rawItem(bytes, meta));
    let pause: Promise<void> | undefined;
    for (const line of this.splitter.push(bytes)) pause = this.call.emit(rawItem(line)) ?? pause;
    return pause;
  }

  async addFile(path: string, source: OutputSource): Promise<void> {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats?.isFile()) {
      let meta = metaFor(stats);
      for (const piece of fileItem(path).pieces()) {
        await (this.add(piece, meta) ??
          (stats.size > piece.length ? new Promise(setImmediate) : undefined));
        meta = undefined;
        this.call.signal.throwIfAborted();
      }
    } else if (!source.wasStopped) {
      const what = stats ? 'made something other than a file at' : 'did not write';
      const hint = 'use {outdir} for a program that names its own files, or writes several';
      throw source.failure(`${what} {output}`, 'OUTPUT_UNWRITTEN', hint);
    }
  }

  async addFolder(folder: string): Promise<void> {
    const { compare } = new Intl.Collator('en', { numeric: true });
    const naturally = (a: Buffer, b: Buffer): number =>
      compare(a.toString(), b.toString()) || Buffer.compare(a, b);
    for (const path of filesBelow(Buffer.from(folder), naturally)) {
      const name = path.subarray(Buffer.byteLength(folder) + 1).toString();
      await this.call.emit(fileItem(path, { ...metaFor(statSync(path)), outdir_path: name }));
      this.call.signal.throwIfAborted();
    }
  }

  /** What the cap returns: the rest of the result, which may be empty but is never absent. */
  end(isSequence: boolean, wasCutOff: boolean): unknown {
    const [last] = this.splitter?.end() ?? [];
    if (last !== undefined && wasCutOff) {
      const shown = quote(last.toString());
      this.call.log('warn', `the stop cut a line short, so it is left out: ${shown}`);
    }
    if (isSequence || this.splitter) return last === undefined || wasCutOff ? [] : [last];
    return this.isEmpty ? Buffer.alloc(0) : undefined;
  }
}

function metaFor({ mode }: Stats): Item['meta'] {
  return mode & constants.S_IXUSR ? { executable: true } : undefined;
}

/** Names stay bytes, since they need not be UTF-8. A link to a folder is not followed. */
function* filesBelow(folder: Buffer, order: (a: Buffer, b: Buffer) => number): Generator<Buffer> {
  for (const name of readdirSync(folder, 'buffer').sort(order)) {
    const path = Buffer.concat([folder, Buffer.from('/'), name]);
    if (lstatSync(path).isDirectory()) yield* filesBelow(path, order);
    else if (statSync(path, { throwIfNoEntry: false })?.isFile()) yield path;
    else {
      const message = `${name.toString()} in {outdir} is not a file, a folder or a link to a file`;
      throw new CapError(message, { class: 'environment', code: 'NOT_A_FILE' });
    }
  }
}
