import { StringDecoder } from 'node:string_decoder';

import type { CommandEvent } from '../../events/command-events.js';
import { escapeControls } from '../../events/escape.js';
import type { Emit } from '../../events/events.js';
import type { TerminalOutput } from '../../execute/terminal-output.js';
import type { PlannedOutput } from '../../plan/plan.js';
import type { ItemBatch } from '../../values/item-batch.js';
import type { Source } from '../../values/item.js';
import type { OutputStream } from '../output-stream.js';
import { onDisk } from '../paths.js';
import { encode, encodePrinted, type Terminator } from './encode.js';
import { isText } from './file-layout.js';
import type { JoinedTable } from './joined-table.js';
import { WriteThrottle } from './write-throttle.js';

const BLOCK_BYTES = 1 << 16;

/** Whether an output that is the machine's only one can go to stdout. */
export function suitsStdout({ type, isSequence }: PlannedOutput, stdout: OutputStream): boolean {
  if (isText(type)) return true;
  return !isSequence && !(stdout.isTerminal && type.has('ext'));
}

export interface StdoutOptions {
  readonly stdout: OutputStream;
  readonly terminator: Terminator;
  /** Each line starts with its source and a tab. */
  readonly tags: boolean;
  readonly emit: Emit<CommandEvent>;
}

/** Writes a delivery, whose first batch has been read, as it comes. `table` is what stdout has had. */
export async function writeToStdout(
  delivery: TerminalOutput,
  first: ItemBatch | undefined,
  table: JoinedTable,
  { stdout, terminator, tags, emit }: StdoutOptions,
): Promise<void> {
  const { isSequence, asPrinted } = delivery.output;
  const tty = stdout.isTerminal ? new TtyWriter(stdout) : undefined;
  const throttle = new WriteThrottle(stdout);
  const end = isSequence ? (tty ? '\n' : terminator) : undefined;
  const tagger = tags ? new LineTagger(end ?? '\n') : undefined;
  const keepsApart = tty !== undefined || end === '\0';
  const bytesOf = (items: ItemBatch): Generator<Buffer, void> =>
    asPrinted && end === '\n' ? encodePrinted(items) : encode(items, end);
  function* piecesOf(items: ItemBatch): Generator<Buffer> {
    if (!tagger) return yield* bytesOf(keepsApart ? items : table.add(delivery, items));
    // Small pieces are joined, since each write is a system call.
    let block = '';
    for (const part of items.bySource()) {
      for (const bytes of bytesOf(part)) {
        block += tagger.tag(bytes, part.sourceAt(0) ?? delivery.origin.source);
        if (block.length < BLOCK_BYTES) continue;
        yield Buffer.from(block, 'latin1');
        block = '';
      }
    }
    if (block !== '') yield Buffer.from(block, 'latin1');
  }
  try {
    for (let items = first; items; items = await delivery.read()) {
      for (const bytes of piecesOf(items)) {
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

/** Puts a source and a tab before each line of some bytes, which may be cut anywhere. */
class LineTagger {
  private midLine = false;

  constructor(private readonly terminator: Terminator) {}

  /** It works in Latin-1, where each byte is a character, since strings are joined faster than buffers. */
  tag(bytes: Buffer, source: Source | undefined): string {
    const { terminator } = this;
    const path = (source?.path ?? '-').replaceAll('\t', '\\t');
    const label = source?.line ?? (terminator === '\n' ? path.replaceAll('\n', '\\n') : path);
    const tag = `${Buffer.from(onDisk(label)).toString('latin1')}\t`;
    const text = bytes.toString('latin1');
    let tagged = '';
    for (let start = 0, end; start < text.length; start = end) {
      end = text.indexOf(terminator, start) + 1 || text.length;
      tagged += (this.midLine ? '' : tag) + text.slice(start, end);
      this.midLine = text[end - 1] !== terminator;
    }
    return tagged;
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
