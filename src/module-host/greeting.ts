/** What a module has imported, and what else it has read, while it loaded. */
export interface FilesUsed {
  readonly loaded: readonly string[];
  readonly read: readonly string[];
  /** The Python packages that it has imported, each with its version. */
  readonly versions?: readonly string[];
}

/** Why a module could not be loaded. */
export interface LoadFailure {
  readonly message: string;
  readonly hint?: string | undefined;
  /** `path:line`, and perhaps `:column`, of the user's own frame, if the error has one. */
  readonly place?: string | undefined;
  /** Node's own report follows on stderr. Only that report says where a syntax error is. */
  readonly isReported: boolean;
}

/**
 * With `--greet`, the module host prints this line of JSON before any frame. So one process can
 * both report a module's caps and serve them.
 */
export type Greeting =
  { readonly manifest: unknown; readonly files: FilesUsed } | { readonly failure: LoadFailure };

export function isPython(module: string): boolean {
  return /\.py$/i.test(module);
}
