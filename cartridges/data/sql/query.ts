import { mkdirSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';

import { type Call, CapError, fileItem, type Item, rawItem, withoutSecrets } from 'capdag/sdk';

import { badArgument } from '../../common/arguments.js';
import { emitPaced } from '../../common/emit.js';
import { noRoom } from '../../common/no-room.js';
import { identifier, literal } from './column-type.js';
import type { SyntaxNode } from './column-uses.js';
import { Database } from './database.js';
import { Spellings } from './spellings.js';
import { StagedTable } from './staged-table.js';

/** DuckDB needs about this many megabytes for each thread. */
const THREAD_MEGABYTES = 128;
const MIN_DEFAULT_MEGABYTES = 512;
const MISSING_COLUMN =
  /^Binder Error: (?:Referenced (?:column|table)|Column|.* does not have a column named) "(.+?)"(?: not found| does not exist on (left|right)| in EXCLUDE| referenced that|$)/m;

/** One query, in a database of its own that can reach nothing but its tables. */
export class Query {
  private readonly tables = new Map<string, StagedTable>();
  private readonly spellings = new Spellings();
  private readonly paths: string[] = [];

  private constructor(
    private readonly text: string,
    private readonly database: Database,
    private readonly call: Call,
  ) {}

  /** Checks the syntax, so that a mistake shows before a long input is read. */
  static async open(text: string, memory: number | undefined, call: Call): Promise<Query> {
    const cores = availableParallelism();
    const megabytes = memory ?? Math.max(MIN_DEFAULT_MEGABYTES, cores * THREAD_MEGABYTES);
    const folder = call.scratch();
    mkdirSync(folder);
    const database = await Database.open({
      memory_limit: `${megabytes}MiB`,
      threads: String(Math.min(cores, Math.ceil(megabytes / THREAD_MEGABYTES))),
      temp_directory: folder,
      autoinstall_known_extensions: 'false',
      autoload_known_extensions: 'false',
      allow_persistent_secrets: 'false',
    });
    const statement = text.replace(/;(?:[\s;]|--[^\n']*$)*(?![^])/m, '');
    const query = new Query(statement, database, call);
    try {
      await query.checkSyntax();
    } catch (thrown) {
      query.close();
      throw thrown;
    }
    return query;
  }

  async addTable(name: string, items: Iterable<Item> | AsyncIterable<Item>): Promise<void> {
    const table = new StagedTable(name, this.call);
    for await (const item of items) await table.add(item);
    this.paths.push(...table.finish());
    this.tables.set(name, table);
  }

  async emitRows(): Promise<void> {
    const result = this.call.scratch();
    try {
      await this.run(`set TimeZone = 'UTC';
        set allowed_paths = [${[...this.paths, result].map(literal).join()}];
        set enable_external_access = false;
        set lock_configuration = true`);
      await this.learnSpellings(result);
      await this.writeRows(result);
    } catch (thrown) {
      this.call.signal.throwIfAborted();
      if (thrown instanceof CapError) throw thrown;
      throw failureOf(thrown as Error, this.tables.has('other'));
    }
    // Editing many rows at once is cheaper than editing each.
    const decoder = new TextDecoder();
    let rest = '';
    for (const piece of fileItem(result).pieces()) {
      const text = decoder.decode(piece, { stream: true });
      const end = text.lastIndexOf('\n') + 1;
      const rows = end > 0 ? rest + text.slice(0, end) : '';
      rest = end > 0 ? text.slice(end) : rest + text;
      const edited = this.spellings.restore(withoutNonFinite(rows));
      await emitPaced(this.call, edited.split('\n').slice(0, -1), (row) => rawItem(row));
    }
  }

  close(): void {
    this.database.close();
  }

  private async checkSyntax(): Promise<void> {
    const parse = (text: string): Promise<void> => this.database.parse(text);
    const isBlank = this.text.trim() === '';
    if (!isBlank)
      await parse(this.text).catch((thrown: Error) => Promise.reject(failureOf(thrown)));
    await parse(`from (\n${this.text}\n)`).catch(() => {
      const hint = 'write query="select … from input"; `with` names the steps of a longer one';
      throw badArgument('query', 'must be one SELECT statement', hint);
    });
  }

  private async learnSpellings(path: string): Promise<void> {
    const tables = [...this.tables.values()];
    if (tables.every((table) => table.respeltColumns.length === 0)) return;
    const rowsOf = async <Row>(select: string): Promise<Row[]> => {
      await this.copy(select, path);
      const lines = readFileSync(path, 'utf8').split('\n').slice(0, -1);
      return lines.map((line) => JSON.parse(line) as Row);
    };
    const [parsed] = await rowsOf<{ tree: SyntaxNode }>(
      `select json_serialize_sql(${literal(this.text)}, skip_null := true, skip_empty := true) as tree`,
    );
    await this.spellings.learn(tables, this.text, parsed!.tree, rowsOf);
  }

  /** A table of no records has unknown columns, so it is given those that the query asks for. */
  private async writeRows(path: string): Promise<void> {
    const guessed = new Map<string, string[]>();
    for (const [name, table] of this.tables) {
      const select = table.select();
      if (select === undefined) guessed.set(name, []);
      else await this.run(`create view ${name} as ${select}`);
    }
    for (;;) {
      for (const [name, columns] of guessed) {
        const nulls = columns.map((column) => `null as ${identifier(column)}`).join();
        await this.run(`create or replace view ${name} as select ${nulls || 'null'} limit 0`);
      }
      try {
        return await this.copy(this.text, path);
      } catch (thrown) {
        const [, column] = MISSING_COLUMN.exec((thrown as Error).message) ?? [];
        const lacking = [...guessed.values()].find((columns) => !columns.includes(column!));
        if (column === undefined || lacking === undefined) throw thrown;
        lacking.push(column);
      }
    }
  }

  private copy(select: string, path: string): Promise<void> {
    return this.run(
      `copy (from (\n${select}\n)) to ${literal(path)} (format json, use_tmp_file false)`,
    );
  }

  private run(statements: string): Promise<void> {
    return this.database.run(statements, this.call.signal);
  }
}

/** DuckDB writes NaN and Infinity, which JSON does not have. */
function withoutNonFinite(json: string): string {
  if (!/NaN|Infinity/.test(json)) return json;
  return json.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|(NaN|-?Infinity)/g, (all, word) =>
    word ? 'null' : all,
  );
}

function failureOf({ message }: Error, hasOther = true): CapError {
  // The quoted line has the number that it has in our statement around the query.
  const [first = '', ...rest] = withoutSecrets(message)
    .replace(/^LINE \d+:/m, (label) => ' '.repeat(label.length))
    .split('\n');
  const context = rest.filter((line) => line.trim() !== '' && !line.startsWith('\t')).slice(0, 5);
  if (first.startsWith('Out of Memory')) {
    const hint = 'give `sql` more megabytes, as in memory=4000, or make room in TMPDIR';
    return new CapError(first, { class: 'resource', code: 'OUT_OF_MEMORY', hint });
  }
  if (first.includes('No space left')) return noRoom({ message: first, code: 'ENOSPC' });
  return new CapError(first, { code: 'SQL_ERROR', context, hint: hintFor(first, hasOther) });
}

function hintFor(message: string, hasOther: boolean): string | undefined {
  if (/^Permission Error|extension/.test(message))
    return 'a query reads only `input` and `other`, with no files, network or extensions';
  if (/^Catalog Error: Table/.test(message))
    return hasOther ? 'the tables are `input` and `other`' : 'the table is `input`';
  if (/^Binder Error.*VARCHAR/.test(message))
    return 'strings stay strings, as do the cells from `csv-rows`; cast one, as in n::double';
  if (/^Binder Error.*JSON/.test(message))
    return 'a field with values of several types is JSON; cast it, as in try_cast(n as double)';
  return undefined;
}
