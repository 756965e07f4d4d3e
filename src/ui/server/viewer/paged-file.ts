import { pathExtension } from '../../../io/inputs/file-type.js';
import { withCommas } from '../../../report/format.js';
import type { ContentInfo, TextView, Wanted } from '../../api/viewer.js';
import { csvFormat } from './csv.js';
import type { Format, PageTable } from './format.js';
import { INDENTED_JSON, isRecord, RECORDS } from './json.js';
import { linesFormat } from './lines.js';
import { Pager } from './pager.js';
import { TextFileReader } from './text-file.js';

const START_CHARACTERS = 256 << 10;
const MAX_COLUMNS = 200;
/** The text view has all of a longer one. */
const MAX_CELL_CHARACTERS = 5000;
const NAMES = { table: 'a table', json: 'JSON', text: 'text' };

type Read = Pick<ContentInfo, 'page' | 'problem'>;

/** A file as pages, in each of the views that suit it. */
export class PagedFile {
  private constructor(
    private readonly file: TextFileReader | undefined,
    private readonly pagers: ReadonlyMap<TextView, Pager>,
  ) {}

  static async open(path: string, size: number): Promise<PagedFile> {
    const file = await TextFileReader.open(path, size);
    const pagers = new Map<TextView, Pager>();
    if (file) {
      // A recording that is not finished has the format of its final name.
      const extension = pathExtension(path.replace(/(\.\d+)?\.partial$/, ''));
      for (const [view, format] of await formatsOf(file, extension))
        if (format) pagers.set(view, new Pager(file, format));
    }
    return new PagedFile(file, pagers);
  }

  get views(): TextView[] {
    return [...this.pagers.keys()];
  }

  /** With no view named, it gives the first that works. */
  async read(wanted: Wanted, signal: AbortSignal): Promise<Read> {
    let problem: string | undefined;
    for (const view of this.views.includes(wanted.view!) ? [wanted.view!] : this.views) {
      const read = await this.readAs(view, wanted, signal);
      if (read.page) return { page: read.page, problem };
      problem ??= read.problem;
    }
    return { problem };
  }

  private async readAs(view: TextView, wanted: Wanted, signal: AbortSignal): Promise<Read> {
    const [file, pager] = [this.file!, this.pagers.get(view)!];
    const found = await pager.find(wanted, signal);
    const cannot = `This cannot be shown as ${NAMES[view]}`;
    if (typeof found === 'number') {
      const row = `${view === 'table' ? 'row' : 'line'} ${withCommas(found)}`;
      return { problem: `${cannot} from ${row} on: that has a broken quote, or is over 1 MiB.` };
    }
    const [raw, decode] = [found.rows.map((row) => row.cells()), await file.decoder()];
    const table: PageTable | undefined = pager.format.table
      ? pager.format.table(raw, decode)
      : { columns: [], rows: raw.map((cells) => cells.map(decode)) };
    if (table === undefined) return { problem: `${cannot}: a line of this page is no record.` };
    const page = {
      view,
      index: found.from.page,
      isLast: found.next.offset >= file.length,
      columns: table.columns.slice(0, MAX_COLUMNS).map(shortened),
      moreColumns: Math.max(0, table.columns.length - MAX_COLUMNS),
      rows: found.rows.map(({ number }, at) => ({
        number,
        cells: table.rows[at]!.slice(0, MAX_COLUMNS).map((cell) => cell && shortened(cell)),
      })),
    };
    return { page };
  }
}

async function formatsOf(
  file: TextFileReader,
  extension: string,
): Promise<[TextView, Format | undefined][]> {
  const text: [TextView, Format] = ['text', linesFormat(file)];
  const start = await file.raw(0, START_CHARACTERS);
  if (extension === 'csv' || extension === 'tsv')
    return [['table', csvFormat(start, start.length === file.length, extension === 'tsv')], text];
  if (!/^(json|jsonl|ndjson|geojson)$/.test(extension)) return [text];
  const [first = '', second = ''] = start.trimStart().split('\n', 2);
  const isTable = isRecord(first) && (/^(jsonl|ndjson)$/.test(extension) || isRecord(second));
  return [['table', isTable ? RECORDS : undefined], ['json', INDENTED_JSON], text];
}

function shortened(cell: string): string {
  const more = cell.length - MAX_CELL_CHARACTERS;
  if (more <= 0) return cell;
  return `${cell.slice(0, MAX_CELL_CHARACTERS).toWellFormed()}… (${withCommas(more)} more characters)`;
}
