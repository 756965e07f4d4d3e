import type DuckDb from '@duckdb/node-bindings';
import { CapError } from 'capdag/sdk';

/** An interrupt is lost if it comes before the query has started, so it is repeated. */
const INTERRUPT_MS = 50;

/**
 * A database in memory. It uses DuckDB's bindings directly: the classes of @duckdb/node-api are for
 * reading results, and take four times as long to load.
 */
export class Database {
  private constructor(
    private readonly duckDb: typeof DuckDb,
    private readonly instance: DuckDb.Database,
    private readonly connection: DuckDb.Connection,
  ) {}

  static async open(settings: Readonly<Record<string, string>>): Promise<Database> {
    const duckDb = await loadDuckDb();
    const config = duckDb.create_config();
    for (const [name, value] of Object.entries(settings)) duckDb.set_config(config, name, value);
    const instance = await duckDb.open(':memory:', config);
    return new Database(duckDb, instance, await duckDb.connect(instance));
  }

  /** Throws if the text has a mistake of syntax, or no statement. */
  async parse(text: string): Promise<void> {
    const parsed = await this.duckDb.extract_statements(this.connection, text);
    if (parsed.statement_count === 0)
      throw new Error(this.duckDb.extract_statements_error(parsed.extracted_statements));
  }

  async run(statements: string, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    let timer: NodeJS.Timeout | undefined;
    const interrupt = (): void => {
      this.duckDb.interrupt(this.connection);
      timer ??= setInterval(interrupt, INTERRUPT_MS);
    };
    signal.addEventListener('abort', interrupt);
    try {
      await this.duckDb.query(this.connection, statements);
    } finally {
      signal.removeEventListener('abort', interrupt);
      clearInterval(timer);
    }
  }

  close(): void {
    this.duckDb.disconnect_sync(this.connection);
    this.duckDb.close_sync(this.instance);
  }
}

async function loadDuckDb(): Promise<typeof DuckDb> {
  try {
    return (await import('@duckdb/node-bindings')).default;
  } catch (thrown) {
    const message = '`sql` needs the optional package @duckdb/node-bindings, which did not load';
    throw new CapError(message, {
      class: 'user',
      code: 'MISSING_DEPENDENCY',
      context: [(thrown as Error).message.split('\n')[0]!],
      hint: 'install capdag again with `npm install --include=optional`',
    });
  }
}
