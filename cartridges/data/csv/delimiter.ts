import { isNumber } from '../../common/decimal.js';
import { TITLE_LINES } from './header.js';
import { notCsv, type CsvReader } from './reader.js';
import { type CsvRow, isFilled } from './row.js';

/* Only the header and the next row decide the delimiter, so that a feed is not held up. */

export const DELIMITERS = [',', ';', '\t', '|'];

/** A title is one cell, with an empty row between it and a row of several names. */
function hasTitle([first, second]: readonly CsvRow[]): boolean {
  if (first?.cells.filter(isFilled).length !== 1 || !second?.afterBlank) return false;
  // A reader that takes quotes for text may have cut a quoted cell in two.
  if (second.cells[0]!.startsWith('"')) return false;
  return second.cells.filter(isFilled).length > 1 && !second.cells.some(isNumber);
}

/** The first two rows with content, below any title. With no header, nothing is taken for a title. */
export function headOf({ rows }: CsvReader, hasHeader: boolean): CsvRow[] {
  const filled = rows.slice(0, TITLE_LINES + 1).filter((row) => row.hasContent);
  return filled.slice(Number(hasHeader && hasTitle(filled))).slice(0, 2);
}

/** A reader that is far behind the others is inside a quote, and is not waited for. */
export function canChoose(readers: readonly CsvReader[], hasHeader: boolean): boolean {
  return (
    readers.every((reader) => reader.failure || headOf(reader, hasHeader).length === 2) ||
    readers.some((reader) => reader.rows.length > TITLE_LINES)
  );
}

/** The reader whose delimiter makes a table, or none if the header is one cell to all of them. */
export function chooseReader(
  readers: readonly CsvReader[],
  hasHeader: boolean,
): CsvReader | undefined {
  const cellsOf = (reader: CsvReader, row = 0): readonly string[] =>
    headOf(reader, hasHeader)[row]?.cells ?? [];
  const widthOf = (reader: CsvReader): number => cellsOf(reader).length;
  const wide = readers.filter((reader) => widthOf(reader) > 1);
  // A quote left in a name is most often a sign of having cut inside a quoted one.
  const clean = wide.filter((reader) => !cellsOf(reader).join().includes('"'));
  const likely = (clean.length > 0 ? clean : wide).sort((a, b) => widthOf(b) - widthOf(a));
  const [fitting, rival] = likely.filter((reader) => cellsOf(reader, 1).length === widthOf(reader));
  if (fitting === undefined || rival === undefined) return fitting ?? likely[0];
  const [one, other] = [fitting, rival].map(({ delimiter }) => JSON.stringify(delimiter));
  throw notCsv(`both ${one} and ${other} could be the delimiter`, `say which: delimiter=${one}`);
}
