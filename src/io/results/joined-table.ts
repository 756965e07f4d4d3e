import { Failure } from '../../events/failure.js';
import type { TerminalOutput } from '../../execute/terminal-output.js';
import { code } from '../../notation/refuse.js';
import { Stored } from '../../values/disk.js';
import { ItemBatch } from '../../values/item-batch.js';
import { Item, toBuffer } from '../../values/item.js';
import { onDisk, statIfExists } from '../paths.js';

const [LF, QUOTE] = [10, 34];
const MAX_SHOWN = 500;

/**
 * Makes one table of the tables that go to one file or stream. Only the first keeps its header,
 * since a reader would take the others for rows.
 */
export class JoinedTable {
  private columns: string | undefined;

  /** `appendedTo` is a file that may have the header already. */
  constructor(private readonly appendedTo?: string) {}

  /** What to write of a batch that was read from the delivery. Its items stay the caller's. */
  add(delivery: TerminalOutput, items: ItemBatch): ItemBatch {
    return delivery.output.isSequence ? this.addWhole(delivery, items) : items;
  }

  /** The same for whole values, which are changed only if they are tables. */
  addWhole(delivery: TerminalOutput, items: ItemBatch): ItemBatch {
    if (!delivery.output.hasHeader) return items;
    if (this.appendedTo !== undefined && statIfExists(this.appendedTo)?.size)
      this.columns ??= columnsIn(headerOf(new Item(Stored.at(onDisk(this.appendedTo)))));
    return ItemBatch.of(items.items.flatMap((table) => this.rowsOf(delivery, table) ?? []));
  }

  private rowsOf(delivery: TerminalOutput, table: Item): Item | undefined {
    const header = headerOf(table);
    if (header.length === 0) return undefined;
    const columns = columnsIn(header);
    if (columns === this.columns) return after(header.length, table);
    if (this.columns === undefined) return ((this.columns = columns), table);
    const { output, origin } = delivery;
    const path = (table.source ?? origin.source ?? origin.file)?.path;
    const others = this.appendedTo ?? 'the first';
    delivery.drop(
      new Failure({
        kind: 'TablesDiffer',
        class: 'input',
        message: `a table of ${code(output.name)} has other columns than ${others}, so they cannot be one table`,
        context: [`it has ${start(columns)}`, `${others} has ${start(this.columns)}`],
        hint: this.appendedTo
          ? `rows are added only below the same header, written with commas; move ${others} away, or choose another --name`
          : 'for one table with all the columns, put `collect` before the step that writes them, or give each table a file with -o and {stem} or {index} in --name',
        source: path,
        input: path === undefined ? undefined : { path },
      }),
    );
    return undefined;
  }
}

/** The first row with its line end. A quoted name may have line ends of its own. */
function headerOf(table: Item): Buffer {
  const pieces: Buffer[] = [];
  let isQuoted = false;
  for (const piece of table.pieces()) {
    const end = piece.findIndex((byte) => {
      if (byte === QUOTE) isQuoted = !isQuoted;
      return byte === LF && !isQuoted;
    });
    pieces.push(end < 0 ? piece : piece.subarray(0, end + 1));
    if (end >= 0) break;
  }
  return Buffer.concat(pieces);
}

/** Without the BOM, the CR and the needless quotes that another program may have saved it with. */
function columnsIn(header: Buffer): string {
  return new TextDecoder()
    .decode(header)
    .replace(/\r?\n$/, '')
    .replace(/(?<=^|,)"([^",\n]*)"(?=,|$)/g, '$1');
}

function start(columns: string): string {
  return columns.length > MAX_SHOWN ? `${columns.slice(0, MAX_SHOWN)}…` : columns;
}

function after(bytes: number, { content }: Item): Item | undefined {
  const whole = content instanceof Stored && content.size === undefined ? content.load() : content;
  const rest = new Item(
    whole instanceof Stored
      ? new Stored(whole.file, whole.offset + bytes, whole.size! - bytes)
      : toBuffer(whole).subarray(bytes),
  );
  return rest.roughSize > 0 ? rest : undefined;
}
