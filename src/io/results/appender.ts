import { closeSync, fstatSync, ftruncateSync, openSync, readSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';

import type { TerminalOutput } from '../../execute/terminal-output.js';
import { valueBuilder } from '../../values/builders.js';
import { ItemBatch } from '../../values/item-batch.js';
import { Item } from '../../values/item.js';
import type { SpoolFolder } from '../../values/spool-folder.js';
import { makeFolder, onDisk } from '../paths.js';
import { encode } from './encode.js';
import { isOneRecord, encodeAs, layoutOf } from './file-layout.js';
import type { Addition } from './interrupted-append.js';
import { JoinedTable } from './joined-table.js';
import type { NamedLines } from './lines-by-name.js';
import { writing } from './publisher.js';
import type { WriteThrottle } from './write-throttle.js';

const NEWLINE = Buffer.from('\n');

/** Remembers which results of an input file have been appended, so that none is added twice. */
export interface AppendLog {
  has(file: string, result: string): boolean;
  around(
    file: string,
    result: string,
    adding: Addition,
    bytes: Iterable<Buffer>,
    append: () => void,
  ): void;
}

/**
 * Adds lines to results under their final names. The file is opened for each write, so one that has
 * been rotated away is followed by a new one.
 */
export class Appender {
  constructor(
    private readonly folder: SpoolFolder,
    private readonly throttle: WriteThrottle,
    private readonly log: AppendLog | undefined,
    private readonly onWritten: (items: number) => void,
  ) {}

  /** Adds a delivery whose first batch has been read. `onAdded` follows each addition of a part. */
  async write(
    delivery: TerminalOutput,
    first: ItemBatch | undefined,
    path: string,
    onAdded: () => void,
  ): Promise<void> {
    const { output } = delivery;
    const layout = isOneRecord(output) ? 'jsonl' : layoutOf(output);
    // The lines of one input file, or of one table, stay together, and are added all or not at all.
    const isOneTable = output.hasHeader && !output.isSequence;
    const whole =
      output.perFile || output.inParts || isOneTable ? valueBuilder(false, this.folder) : undefined;
    const add = (pieces: Iterable<Buffer>): void => {
      if (!whole) return appendTo(path, (write) => write(pieces));
      for (const piece of pieces) whole.add(ItemBatch.of([new Item(piece)]));
    };
    const table = new JoinedTable();
    /** The start of a line of one value, whose end has not come yet. */
    const rest: Buffer[] = [];
    function* wholeLines(pieces: Iterable<Buffer>): Generator<Buffer> {
      for (const piece of pieces) {
        const end = piece.lastIndexOf(NEWLINE) + 1;
        if (end > 0) yield Buffer.concat([...rest.splice(0), piece.subarray(0, end)]);
        if (end < piece.length) rest.push(Buffer.from(piece.subarray(end)));
      }
    }
    try {
      for (let items = first; items; items = await delivery.read()) {
        const joined = (whole ? table : new JoinedTable(path)).add(delivery, items);
        const pieces = encodeAs(joined, layout);
        add(layout === 'value' ? wholeLines(pieces) : pieces);
        if (!whole) onAdded();
        if (layout !== 'value') this.onWritten(items.length);
        if (this.throttle.due) await this.throttle.wait(delivery);
      }
      if (rest.length > 0 || !first)
        add(rest.length > 0 ? [Buffer.concat([...rest, NEWLINE])] : []);
    } catch (thrown) {
      whole?.discard();
      throw thrown;
    }
    if (whole) this.addWhole(delivery, whole.finish() as Item, path);
    if (layout === 'value') this.onWritten(1);
  }

  /** Adds a delivery whose items name their files. Each addition is made through `around`. */
  async writeSplit(
    delivery: TerminalOutput,
    parts: AsyncIterable<NamedLines>,
    around: (path: string, append: () => void) => void,
  ): Promise<void> {
    const { output } = delivery;
    const layout = layoutOf(output);
    const wholes = new Map<
      string,
      { whole: ReturnType<typeof valueBuilder>; table: JoinedTable }
    >();
    try {
      for await (const { path, items } of parts) {
        if (output.perFile || output.inParts) {
          if (!wholes.has(path))
            wholes.set(path, { whole: valueBuilder(false, this.folder), table: new JoinedTable() });
          const { whole, table } = wholes.get(path)!;
          for (const piece of encodeAs(table.add(delivery, items), layout))
            whole.add(ItemBatch.of([new Item(piece)]));
        } else {
          around(path, () => {
            const joined = new JoinedTable(path).add(delivery, items);
            appendTo(path, (write) => write(encodeAs(joined, layout)));
          });
        }
        this.onWritten(items.length);
        if (this.throttle.due) await this.throttle.wait(delivery);
      }
      for (const [path, { whole }] of wholes) {
        around(path, () => {
          wholes.delete(path);
          this.addWhole(delivery, whole.finish() as Item, path);
        });
      }
    } finally {
      for (const { whole } of wholes.values()) whole.discard();
    }
  }

  private addWhole(delivery: TerminalOutput, text: Item, path: string): void {
    const { output, origin } = delivery;
    const file = origin.file?.path;
    const part = output.naming?.splitsBy ? [resolve(path)] : [];
    const result = [output.name, ...origin.address.slice(1), ...part].join(' ');
    try {
      if (file !== undefined && this.log?.has(file, result)) return;
      const added = new JoinedTable(path).addWhole(delivery, ItemBatch.of([text]));
      appendTo(path, (write, adding) => {
        const append = (): void => write(encode(added));
        if (file === undefined || !this.log) return append();
        this.log.around(file, result, adding, encode(added), append);
      });
    } finally {
      text.release();
    }
  }
}

/** Opens a file at the start of a new line. */
function appendTo(
  path: string,
  use: (write: (pieces: Iterable<Buffer>) => void, adding: Addition) => void,
): void {
  writing(path, () => {
    makeFolder(dirname(path));
    const descriptor = openSync(onDisk(path), 'a+');
    try {
      const { size, ino: inode } = fstatSync(descriptor);
      const last = Buffer.from(NEWLINE);
      if (size > 0) readSync(descriptor, last, 0, 1, size - 1);
      const isMidLine = !last.equals(NEWLINE);
      if (isMidLine) writeFileSync(descriptor, NEWLINE);
      const offset = size + Number(isMidLine);
      const write = (pieces: Iterable<Buffer>): void => {
        try {
          for (const piece of pieces) writeFileSync(descriptor, piece);
        } catch (thrown) {
          // On a full disk, part of a line would stay, and pass for a whole one.
          if (fstatSync(descriptor).size > offset) ftruncateSync(descriptor, offset);
          throw thrown;
        }
      };
      use(write, { target: resolve(path), inode, offset });
    } finally {
      closeSync(descriptor);
    }
  });
}
