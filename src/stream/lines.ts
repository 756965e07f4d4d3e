import { isUtf8 } from 'node:buffer';

import type { Flow } from './flow.js';
import { Item, releaseAll, toBuffer } from './item.js';

const [LF, CR] = [10, 13];
const BOM = Buffer.from('\ufeff');

/** Lines that are cut long before their turn outlive the cheap garbage collections. */
const BATCH_BYTES = 1 << 15;

/** Cuts bytes into lines, without their LF or CRLF, and without a BOM before the first. */
export class LineSplitter {
  private rest: Buffer[] = [];
  private atStart = true;

  /** The lines that this piece completes. Those that are not UTF-8 stay bytes. */
  push(piece: string | Buffer): (string | Buffer)[] {
    const bytes = toBuffer(piece);
    const end = bytes.lastIndexOf(LF) + 1;
    const lines = end === 0 ? [] : split(this.take(bytes.subarray(0, end)));
    if (end < bytes.length) this.rest.push(bytes.subarray(end));
    return lines;
  }

  /** The same for a piece of any size, a few lines at a time. */
  *batches(piece: string | Buffer): Generator<(string | Buffer)[], void> {
    const bytes = toBuffer(piece);
    for (let at = 0; at < bytes.length; at += BATCH_BYTES) {
      yield this.push(bytes.subarray(at, at + BATCH_BYTES));
    }
  }

  /** The last line, if it had no line end. The splitter is then ready for another text. */
  end(): (string | Buffer)[] {
    const last = this.take(Buffer.alloc(0));
    this.atStart = true;
    return last.length === 0 ? [] : [last];
  }

  private take(more: Buffer): Buffer {
    const bytes = this.rest.length === 0 ? more : Buffer.concat([...this.rest, more]);
    const marked = this.atStart && bytes.subarray(0, BOM.length).equals(BOM);
    [this.rest, this.atStart] = [[], false];
    return marked ? bytes.subarray(BOM.length) : bytes;
  }
}

const DECODE_LIMIT = 1 << 22;

function split(bytes: Buffer): (string | Buffer)[] {
  if (bytes.length <= DECODE_LIMIT && isUtf8(bytes)) {
    const lines = bytes.toString().split(bytes.includes(CR) ? /\r?\n/ : '\n');
    lines.pop();
    return lines;
  }
  const lines: Buffer[] = [];
  for (let start = 0, end; (end = bytes.indexOf(LF, start)) >= 0; start = end + 1) {
    lines.push(bytes.subarray(start, end > start && bytes[end - 1] === CR ? end - 1 : end));
  }
  return lines;
}

/** The lines of one value, or of each value of a sequence in turn, as one sequence. */
export function linesOf(flow: Flow): Flow {
  const lines = generateLines(flow);
  let wanted = true;
  return {
    isSequence: true,
    unbounded: flow.unbounded,
    async read() {
      const next = wanted ? await lines.next() : undefined;
      return next?.done === false && wanted ? next.value : undefined;
    },
    close() {
      wanted = false;
      flow.close();
    },
  };
}

async function* generateLines(flow: Flow): AsyncGenerator<Item[], void> {
  const splitter = new LineSplitter();
  let count = 0;
  function* batch(lines: (string | Buffer)[]): Generator<Item[]> {
    if (lines.length > 0) yield lines.map((line) => new Item(line, count++));
  }
  for (let items; (items = await flow.read()); releaseAll(items)) {
    for (const item of items) {
      for (const piece of item.pieces()) {
        for (const lines of splitter.batches(piece)) yield* batch(lines);
      }
      if (flow.isSequence) yield* batch(splitter.end());
    }
  }
  yield* batch(splitter.end());
}
