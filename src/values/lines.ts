import { Failure } from '../events/failure.js';
import type { ItemStream } from './item-stream.js';
import { ItemBatch } from './item-batch.js';
import { Item, toBuffer } from './item.js';
import { requireText, utf16Of } from './text-start.js';
import { decodeUtf8 } from './utf8.js';

const [LF, CR] = [10, 13];
const BOM = Buffer.from('\ufeff');

/** Lines are split a block at a time, so that they are garbage before V8 moves them to its old generation. */
const BATCH_BYTES = 1 << 18;

/** A line is held in memory, and a file with no line ends may have any size. */
const MAX_LINE = 1 << 30;

function lineTooLong(): Failure {
  const hint = 'is it text, with LF or CRLF at the ends of its lines?';
  return new Failure({
    kind: 'IoError',
    class: 'input',
    code: 'TOO_LARGE',
    message: 'a line is longer than 1 GiB',
    hint,
  });
}

/** Cuts bytes into blocks of whole lines, without a BOM before the first. UTF-16 becomes UTF-8. */
class BlockCutter {
  private rest: Buffer[] = [];
  private restBytes = 0;
  private atStart = true;
  /** The bytes so far, while they are too few to tell the encoding. */
  private head: Buffer | undefined = Buffer.alloc(0);
  private utf16: InstanceType<typeof TextDecoder> | undefined;

  /** The lines that this piece completes. */
  cut(piece: Buffer): Buffer | undefined {
    const bytes = this.head || this.utf16 ? this.decoded(piece) : piece;
    const end = bytes.lastIndexOf(LF) + 1;
    const block = end === 0 ? undefined : this.take(bytes.subarray(0, end));
    if (end < bytes.length) this.rest.push(bytes.subarray(end));
    this.restBytes += bytes.length - end;
    if (this.restBytes > MAX_LINE) throw lineTooLong();
    return block;
  }

  /** The same for a piece of any size, a few lines at a time. */
  *blocks(bytes: Buffer): Generator<Buffer, void> {
    for (let at = 0, end; at < bytes.length; at = end) {
      // Ending at a line's end leaves no rest, behind which the next block would be copied.
      const most = bytes.subarray(at, at + BATCH_BYTES);
      end = at + (most.lastIndexOf(LF) + 1 || most.length);
      if (at + most.length === bytes.length) end = bytes.length;
      const block = this.cut(bytes.subarray(at, end));
      if (block !== undefined) yield block;
    }
  }

  end(): Buffer[] {
    const last = this.take(this.head ?? Buffer.from(this.utf16?.decode() ?? ''));
    [this.atStart, this.head, this.utf16] = [true, Buffer.alloc(0), undefined];
    return last.length === 0 ? [] : [last];
  }

  private decoded(piece: Buffer): Buffer {
    const bytes = this.head?.length ? Buffer.concat([this.head, piece]) : piece;
    if (this.head) {
      this.head = bytes.length < 2 && bytes[0] !== LF ? bytes : undefined;
      if (this.head) return Buffer.alloc(0);
      requireText(bytes);
      const encoding = utf16Of(bytes);
      this.utf16 = encoding && new TextDecoder(encoding);
    }
    return this.utf16 ? Buffer.from(this.utf16.decode(bytes, { stream: true })) : bytes;
  }

  private take(more: Buffer): Buffer {
    const bytes = this.rest.length === 0 ? more : Buffer.concat([...this.rest, more]);
    const marked = this.atStart && bytes.subarray(0, BOM.length).equals(BOM);
    [this.rest, this.restBytes, this.atStart] = [[], 0, false];
    return marked ? bytes.subarray(BOM.length) : bytes;
  }
}

/** Cuts bytes into lines, without their LF or CRLF, and without a BOM before the first. */
export class LineSplitter {
  private readonly cutter = new BlockCutter();

  /** The lines that this piece completes. Those that are not UTF-8 stay bytes. */
  push(piece: string | Buffer): (string | Buffer)[] {
    const block = this.cutter.cut(toBuffer(piece));
    return block === undefined ? [] : split(block);
  }

  /** The same for a piece of any size, some lines at a time. */
  *batches(piece: string | Buffer): Generator<ItemBatch, void> {
    for (const block of this.cutter.blocks(toBuffer(piece))) yield batchOf(block, 0);
  }

  /** The last line, if it had no line end. The splitter is then ready for another text. */
  end(): (string | Buffer)[] {
    return this.cutter.end();
  }
}

const DECODE_LIMIT = 1 << 22;

function split(bytes: Buffer): (string | Buffer)[] {
  const text = bytes.length <= DECODE_LIMIT ? decodeUtf8(bytes) : undefined;
  if (text !== undefined) {
    const lines = text.split(bytes.includes(CR) ? /\r?\n/ : '\n');
    lines.pop();
    return lines;
  }
  const lines: Buffer[] = [];
  for (let start = 0, end; (end = bytes.indexOf(LF, start)) >= 0; start = end + 1) {
    lines.push(bytes.subarray(start, end > start && bytes[end - 1] === CR ? end - 1 : end));
  }
  return lines;
}

function batchOf(block: Buffer, firstPlace: number): ItemBatch {
  if (block.length > 2 * BATCH_BYTES)
    return ItemBatch.of(split(block).map((line, at) => new Item(line, firstPlace + at)));
  if (!block.includes(CR)) return ItemBatch.ofLines(block, firstPlace);
  const withoutCr = block.toString('latin1').replaceAll('\r\n', '\n');
  return ItemBatch.ofLines(Buffer.from(withoutCr, 'latin1'), firstPlace);
}

/** The lines of one value, or of each value of a sequence in turn, as one sequence. */
export function linesOf(stream: ItemStream, keepsSources = false): ItemStream {
  const lines = generateLines(stream, keepsSources);
  let wanted = true;
  const read = async (): Promise<ItemBatch | undefined> => {
    const next = wanted ? await lines.next() : undefined;
    return next?.done === false && wanted ? next.value : undefined;
  };
  return {
    isSequence: true,
    unbounded: stream.unbounded,
    read,
    close() {
      wanted = false;
      stream.close();
    },
  };
}

async function* generateLines(
  stream: ItemStream,
  keepsSources: boolean,
): AsyncGenerator<ItemBatch, void> {
  const cutter = new BlockCutter();
  let count = 0;
  const counted = (block: Buffer): ItemBatch => {
    const lines = batchOf(block, count);
    count += lines.length;
    return lines;
  };
  const last = (): ItemBatch[] =>
    cutter.end().map((line) => ItemBatch.of([new Item(line, count++)]));
  for (let items; (items = await stream.read()); items.release()) {
    for (const item of items) {
      const own = (lines: ItemBatch): ItemBatch =>
        keepsSources && item.source ? lines.withSource(item.source) : lines;
      for (const piece of item.pieces()) {
        for (const block of cutter.blocks(piece)) yield own(counted(block));
      }
      if (stream.isSequence) yield* last().map(own);
    }
  }
  yield* last();
}
