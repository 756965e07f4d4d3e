/** What identifies the code behind a cap: while it is unchanged, so are the cap's results. */
export interface Code {
  /** Absolute paths of regular files, whose bytes count. */
  readonly files: readonly string[];
  /** All that lies below these counts, by name too. */
  readonly folders?: readonly string[] | undefined;
  /** If given, the files' paths from here count as well. */
  readonly root?: string | undefined;
  readonly text: string;
  /** Stands for the part of capdag that calls the code, and changes only if results would. */
  readonly runtime?: string | undefined;
  /** The same code as release 0.1.0 described it, if that description left nothing out. */
  readonly earlier?: Code | undefined;
  /** The entries of `depends` that match no file or folder. */
  readonly unmatched?: readonly string[] | undefined;
  /** What more a command reaches if the input file at this path is a script. Nothing if it is none. */
  readonly ofInputFile?: ((path: string) => Promise<Code | undefined>) | undefined;
  /** For code on another host: whether it still is what `text` stands for. */
  readonly holds?: (() => Promise<boolean>) | undefined;
}

/** In a `text`: the cap may look at its input's file name, though no file of its code shows that. */
export const MAY_SEE_NAMES = 'filename';

/** What a cap's text or script has if it looks at the name. */
export const SEES_NAMES = /\bfilename\b/;

/** Only of a script can it be told what it imports, and whether it looks at names. */
export function isScript(path: string): boolean {
  return /\.([cm]?[jt]s|py)$/.test(path);
}
