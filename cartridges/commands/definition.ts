/** A TYPE, and the extension of its files. */
export interface FileType {
  readonly type: string;
  readonly extension: string;
  /** The type names a format that is not text. */
  readonly isBinary?: boolean;
}

export interface ArgumentDefinition {
  /** Without one, the argument is required. */
  readonly default?: string | undefined;
  /** Set if the value is passed as a file. */
  readonly file?: FileType | undefined;
  readonly description?: string | undefined;
}

/** One `[commands.NAME]` table, checked and with its defaults filled in. It is plain JSON. */
export interface CommandDefinition {
  readonly name: string;
  readonly description: string;
  /** The folder of its capdag.toml. */
  readonly folder: string;
  /** Where it runs, relative to `folder`. */
  readonly cwd?: string | undefined;
  /** Added to its environment. The values may have `{env.NAME}`. */
  readonly env?: Readonly<Record<string, string>> | undefined;
  /** The variables that `run` may name as `{env.NAME}`. */
  readonly secrets?: readonly string[] | undefined;
  /** The exit statuses that count as success. The default is 0 alone. */
  readonly okExit?: readonly number[] | undefined;
  readonly run: readonly [program: string, ...words: string[]];
  readonly in: FileType;
  readonly out: FileType;
  readonly args: Readonly<Record<string, ArgumentDefinition>>;
  readonly concurrency: number;
  readonly timeout?: number | undefined;
  /** Whether the input goes to stdin. The default is that it does, unless a word stands for it. */
  readonly stdin?: boolean | undefined;
  /** The host is the run's own, and may name an input's file in place of sending it. */
  readonly readsFiles?: boolean;
  readonly lines: boolean;
  /** The command is a feed, not a job: its result is passed on as it comes, and a stop ends it. */
  readonly live: boolean;
  readonly depends: readonly string[];
  readonly version?: string | undefined;
  readonly resume?: boolean | undefined;
}

/** What the cartridge reads before any frame. */
export interface CommandsPreamble {
  readonly definitions: readonly CommandDefinition[];
  /** The words that start a launcher, if this system can have one. */
  readonly launcher: readonly string[] | undefined;
}
