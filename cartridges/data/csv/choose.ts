import { isNumber } from '../../common/decimal.js';
import { TITLE_LINES } from './header.js';
import { isFilled, notCsv, type Row, type RowReader } from './reader.js';

/* The delimiter and the header are settled by the header and the row below, so a feed is live. */

export const DELIMITERS = [',', ';', '\t'];

/** A title is one cell, with an empty row between it and a row of several names. */
export function titleRows({ rows: [first, second] }: RowReader): number {
  if (first?.cells.filter(isFilled).length !== 1 || !second?.afterBlank) return 0;
  return Number(second.cells.filter(isFilled).length > 1 && !second.cells.some(isNumber));
}

/** A reader that is far behind the others is inside a quote, and is not waited for. */
export function canChoose(readers: readonly RowReader[]): boolean {
  return (
    readers.every((reader) => reader.failure || reader.rows.length >= titleRows(reader) + 2) ||
    readers.some((reader) => reader.rows.length > TITLE_LINES)
  );
}

const headOf = (reader: RowReader): Row[] => reader.rows.slice(titleRows(reader)).slice(0, 2);
const widthOf = (reader: RowReader): number => headOf(reader)[0]?.cells.length ?? 0;

/** The reader whose delimiter makes a table, or none if the header is one cell to all of them. */
export function choose(readers: readonly RowReader[]): RowReader | undefined {
  const wide = readers.filter((reader) => widthOf(reader) > 1);
  // A quote left in a name is most often a sign of having cut inside a quoted one.
  const clean = wide.filter((reader) => !headOf(reader)[0]?.cells.join().includes('"'));
  const likely = (clean.length > 0 ? clean : wide).sort((a, b) => widthOf(b) - widthOf(a));
  const [fitting, rival] = likely.filter(
    (reader) => headOf(reader)[1]?.cells.length === widthOf(reader),
  );
  if (fitting === undefined || rival === undefined) return fitting ?? likely[0];
  const [one, other] = [fitting, rival].map(({ delimiter }) => JSON.stringify(delimiter));
  throw notCsv(`both ${one} and ${other} could be the delimiter`, `say which: delimiter=${one}`);
}
