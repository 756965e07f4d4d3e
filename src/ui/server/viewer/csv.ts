import { chooseReader, DELIMITERS, headOf } from '../../../../cartridges/data/csv/delimiter.js';
import { CsvHeader } from '../../../../cartridges/data/csv/header.js';
import { Preamble } from '../../../../cartridges/data/csv/preamble.js';
import { splitLine } from '../../../../cartridges/data/csv/quoting.js';
import { CsvReader } from '../../../../cartridges/data/csv/reader.js';
import { CsvRow } from '../../../../cartridges/data/csv/row.js';
import { RowScanner } from '../../../../cartridges/data/csv/scanner.js';
import type { Format, ScannedRow } from './format.js';

/**
 * A table with the delimiter and the header that `csv-rows` finds in the same text. Where that cap
 * would refuse a row of another width, this shows it. Undefined if the start has no header.
 */
export function csvFormat(start: string, isEnd: boolean, isTsv: boolean): Format | undefined {
  const preamble = new Preamble(0);
  const text = preamble.push(start, isEnd) ?? '';
  const read = (delimiter: string, quote?: boolean): CsvReader => {
    const reader = new CsvReader(delimiter, 1, quote);
    reader.push(text, isEnd);
    return reader;
  };
  const known = preamble.delimiter ?? (isTsv ? '\t' : undefined);
  let reader = chosen((known === undefined ? DELIMITERS : [known]).map((each) => read(each)));
  const { delimiter } = reader;
  // Between tabs, quotes are text unless a cell has several lines.
  const hasQuoting = delimiter !== '\t' || reader.failure !== undefined;
  if (hasQuoting && delimiter === '\t') reader = read(delimiter, true);
  const [header] = headOf(reader, true);
  if (header === undefined || header.span.includes('\0')) return undefined;

  function* rows(part: string, isLast: boolean): Generator<ScannedRow> {
    const scanner = new RowScanner(delimiter, hasQuoting);
    scanner.start(isLast && !part.endsWith('\n') ? `${part}\n` : part);
    for (let at = 0, next; (next = scanner.next()); at = scanner.position) {
      const line = hasQuoting ? '' : part.slice(at, scanner.end);
      const split = line.includes('"') ? splitLine(line, delimiter) : undefined;
      if (split?.isOpen && spansLines(part.slice(at), header!.width)) return;
      const row = split ? CsvRow.of(split.cells) : next;
      const isShown = row.hasContent || (scanner.wasQuoted && header!.width === 1);
      yield {
        end: Math.min(scanner.position, part.length),
        cells: isShown ? () => row.cells : undefined,
      };
    }
  }

  let above = reader.rows.filter((row) => row.hasContent).indexOf(header);
  let end = 0;
  for (const row of rows(text, isEnd)) {
    end = row.end;
    if (row.cells && above-- === 0) break;
  }
  return {
    start: start.length - text.length + end,
    rows,
    table(body, decode) {
      const width = Math.max(header.width, ...body.map((cells) => cells.length));
      const written = Array.from({ length: width }, (_, at) => decode(header.cells[at] ?? ''));
      const first = CsvRow.of(written);
      const { names } = new CsvHeader(first, { columns: written, ragged: true });
      const isFilled = (at: number): boolean => !!written[at] || body.some((cells) => cells[at]);
      const columns = names.slice(0, names.findLastIndex((_, at) => isFilled(at)) + 1);
      return { columns, rows: body.map((cells) => cells.slice(0, columns.length).map(decode)) };
    },
  };
}

/** A cell that goes on in the next line leaves one of the two short, and their cells misplaced. */
function spansLines(text: string, width: number): boolean {
  const [, own = '', next] = /^([^\r\n]*)[\r\n]+([^\r\n]+)/.exec(text) ?? [];
  return next !== undefined && [own, next].some((line) => line.split('\t').length < width);
}

/** If two delimiters fit, either makes a table to look at. */
function chosen(readers: readonly CsvReader[]): CsvReader {
  try {
    return chooseReader(readers, true) ?? readers[0]!;
  } catch {
    return chosen(readers.slice(0, -1));
  }
}
