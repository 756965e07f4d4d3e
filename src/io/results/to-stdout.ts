import { isUtf8 } from 'node:buffer';
import { StringDecoder } from 'node:string_decoder';

import { MediaUrn } from '../../caps/media-urn.js';
import type { CommandEvent } from '../../events/command-events.js';
import { escapeControls } from '../../events/escape.js';
import type { Emit } from '../../events/events.js';
import type { TerminalOutput } from '../../execute/terminal-output.js';
import type { PlannedOutput } from '../../plan/plan.js';
import { ItemBatch } from '../../values/item-batch.js';
import type { Item, Source } from '../../values/item.js';
import type { OutputStream } from '../output-stream.js';
import { onDisk } from '../paths.js';
import { encode, type Terminator } from './encode.js';
import { isText } from './file-layout.js';
import type { JoinedTable } from './joined-table.js';
import { WriteThrottle } from './write-throttle.js';

const BLOCK_BYTES = 1 << 16;

/** Whether an output that is the machine's only one can go to stdout. */
export function suitsStdout({ type, isSequence }: PlannedOutput, stdout: OutputStream): boolean {
  if (isText(type)) return true;
  return !isSequence && !(stdout.isTerminal && type.has('ext'));
}

/** Whether a value that starts with this piece would garble a terminal. */
export function looksBinary(first: Item, type: MediaUrn): boolean {
  const [start = Buffer.alloc(0)] = first.pieces();
  if (start.includes(0)) return true;
  // The piece may end inside a character.
  const cuts = [0, 1, 2, 3].filter((cut) => cut === 0 || start.length > 16);
  return !isText(type) && !cuts.some((cut) => isUtf8(start.subarray(0, start.length - cut)));
}

export interface StdoutOptions {
  readonly stdout: OutputStream;
  readonly terminator: Terminator;
  /** Each line starts with its source and a tab. */
  readonly tags: boolean;
  /** Items are all that a command printed: nothing is added to one that is empty, or not text. */
  readonly asPrinted: boolean;
  readonly emit: Emit<CommandEvent>;
}

/** Writes a delivery, whose first batch has been read, as it comes. `table` is what stdout has had. */
export async function writeToStdout(
  delivery: TerminalOutput,
  first: ItemBatch | undefined,
  table: JoinedTable,
  { stdout, terminator, tags, asPrinted, emit }: StdoutOptions,
): Promise<void> {
  const { isSequence } = delivery.output;
  const tty = stdout.isTerminal ? new TtyWriter(stdout) : undefined;
  const throttle = new WriteThrottle(stdout);
  const end = isSequence ? (tty ? '\n' : terminator) : undefined;
  const tagger = tags ? new LineTagger(end ?? '\n') : undefined;
  const keepsApart = tty !== undefined || end === '\0';
  function* piecesOf(items: ItemBatch): Generator<Buffer> {
    if (!tagger && !asPrinted)
      return yield* encode(keepsApart ? items : table.add(delivery, items), end);
    for (const item of items) {
      const isBare =
        asPrinted && end === '\n' && (item.roughSize === 0 || looksBinary(item, MediaUrn.TOP));
      for (const bytes of encode(ItemBatch.of([item]), isBare ? undefined : end))
        yield tagger?.tag(bytes, item.source ?? delivery.origin.source) ?? bytes;
    }
  }
  try {
    for (let items = first; items; items = await delivery.read()) {
      for (const bytes of tagger ? inBlocks(piecesOf(items)) : piecesOf(items)) {
        (tty ?? stdout).write(bytes);
        if (throttle.due) await throttle.wait(delivery);
      }
      if (isSequence) emit({ type: 'written', items: items.length });
    }
    if (!isSequence) emit({ type: 'written', items: 1 });
  } finally {
    tty?.end();
  }
}

/** Joins small pieces, since each write is a system call. */
function* inBlocks(pieces: Iterable<Buffer>): Generator<Buffer> {
  let block: Buffer[] = [];
  let size = 0;
  for (const piece of pieces) {
    block.push(piece);
    size += piece.length;
    if (size < BLOCK_BYTES) continue;
    yield Buffer.concat(block);
    [block, size] = [[], 0];
  }
  if (size > 0) yield Buffer.concat(block);
}

/** Puts a source and a tab before each line of some bytes, which may be cut anywhere. */
class LineTagger {
  private midLine = false;

  constructor(private readonly terminator: Terminator) {}

  tag(bytes: Buffer, source: Source | undefined): Buffer {
    const path = (source?.path ?? '-').replaceAll('\t', '\\t');
    const label = source?.line ?? (this.terminator === '\n' ? path.replaceAll('\n', '\\n') : path);
    const tag = Buffer.from(onDisk(`${label}\t`));
    const parts: Buffer[] = [];
    for (let start = 0, end; start < bytes.length; start = end) {
      end = bytes.indexOf(this.terminator, start) + 1 || bytes.length;
      if (!this.midLine) parts.push(tag);
      parts.push(bytes.subarray(start, end));
      this.midLine = bytes[end - 1] !== this.terminator.charCodeAt(0);
    }
    return Buffer.concat(parts);
  }
}

/** Shows bytes as text that cannot steer the terminal, and leaves the cursor at a line's start. */
class TtyWriter {
  private readonly decoder = new StringDecoder();
  /** A CR that may turn out to be half of a line end. */
  private held = '';
  private midLine = false;

  constructor(private readonly terminal: OutputStream) {}

  write(bytes: Buffer): void {
    const text = this.held + this.decoder.write(bytes);
    this.held = text.endsWith('\r') ? '\r' : '';
    this.show(text.slice(0, text.length - this.held.length));
  }

  end(): void {
    this.show(this.decoder.end());
    if (this.midLine) this.terminal.write('\n');
  }

  private show(text: string): void {
    if (text === '') return;
    this.midLine = !text.endsWith('\n');
    this.terminal.write(text.split(/\r?\n/).map(escapeControls).join('\n'));
  }
}
