import { basename } from 'node:path';

import type { MediaUrn } from '../../caps/media-urn.js';
import { type Failure, toFailure } from '../../events/failure.js';
import type { InputShape } from '../../plan/plan.js';
import type { Meta } from '../../values/item.js';
import type { LiveReference } from '../../values/live-selector.js';
import type { ByteSource } from '../byte-source.js';
import { type ExaminedFile, factsOf } from './file-facts.js';

export interface InputFile extends ExaminedFile {
  /** As the user would write it. */
  readonly path: string;
  /** Its path below the folder typed, which its results keep. */
  readonly name: string;
  /** What the wildcards of its glob matched. */
  readonly matched?: string | undefined;
  /** What the wildcards and braces of its glob matched, if the glob has braces. */
  readonly chosen?: string | undefined;
}

/** What one word on the command line stands for. */
export type InputPart =
  /** A Buffer comes only from the library. */
  | { readonly kind: 'text'; readonly text: string | Buffer }
  | { readonly kind: 'file'; readonly file: InputFile }
  /** A folder, a glob or a list on disk. `files` can be iterated more than once. */
  | {
      readonly kind: 'files';
      readonly files: Iterable<InputFile>;
      /** Whether the same word would stand for this real path too, if it existed. */
      readonly covers?: (path: string) => boolean;
    }
  /** Stdin, or a path that is no regular file. */
  | { readonly kind: 'stream'; readonly source: ByteSource; readonly file: InputFile }
  /** A list of paths that is still being written. */
  | { readonly kind: 'list'; readonly source: ByteSource; readonly nul: boolean }
  | WatchedPart
  | { readonly kind: 'live'; readonly reference: LiveReference };

/** What a folder or a glob gives. */
export interface FileListing {
  readonly kind: 'files';
  readonly files: readonly InputFile[];
  readonly covers: (path: string) => boolean;
  /** The folder or the glob. */
  readonly word: string;
  readonly folders: readonly ListedFolder[];
  /** Lists the same word anew. */
  readonly again: (onUnreadable: OnUnreadable) => Promise<FileListing>;
}

/** Is told of a folder that a listing goes on without. Its path ends in a slash. */
export type OnUnreadable = (path: string, failure: Failure) => void;

/** A folder that a listing has searched, and how it would treat a path below it. */
export interface ListedFolder {
  readonly root: string;
  enters(name: string): boolean;
  fileAt(name: string): InputFile | undefined;
}

/** The folders and globs of an input under `--watch`. */
export interface WatchedPart {
  readonly kind: 'watched';
  readonly listings: readonly FileListing[];
  /** Those that were there at the start, and fit the input. */
  readonly files: readonly InputFile[];
  readonly settleMs: number;
}

/** Adding this part makes an input a sequence, even with one value or none. */
export const EMPTY_LIST = { kind: 'files', files: [] } as const satisfies InputPart;

/** An input of the machine, with all that the command line gives it. */
export interface BoundInput {
  readonly name: string;
  readonly parts: readonly InputPart[];
  /** It is read as one sequence of lines. */
  readonly lines: boolean;
  readonly isText: boolean;

  readonly shape: InputShape;
  /** The type of its values, if that is more specific than the input's own. */
  readonly type: MediaUrn | undefined;
  /** Refuses a file of a list that turns out not to fit. */
  readonly checkType: (path: string) => Promise<unknown>;
}

/** The files that are known before the run. */
export function* filesOf(parts: readonly InputPart[]): Generator<InputFile> {
  for (const part of parts) {
    if (part.kind === 'files' || part.kind === 'watched') yield* part.files;
    else if (part.kind === 'file' || part.kind === 'stream') yield part.file;
  }
}

export function isWatched({ parts }: Pick<BoundInput, 'parts'>): boolean {
  return parts.some(({ kind }) => kind === 'watched');
}

/** Whether the input comes through a pipe, or from a watched folder. */
export function isFed({ parts }: Pick<BoundInput, 'parts'>): boolean {
  return isWatched({ parts }) || parts.some((part) => 'source' in part && part.source.isFeed);
}

/** An input's file, if it consists of exactly one. */
export function onlyFile({ parts }: BoundInput): InputFile | undefined {
  const [part, other] = parts;
  if (other !== undefined) return undefined;
  if (part?.kind === 'file') return part.file;
  return part?.kind === 'stream' && !/^(-$|\/dev\/|\/proc\/)/.test(part.file.path)
    ? part.file
    : undefined;
}

export function shapeOf(parts: readonly InputPart[], lines: boolean): InputShape {
  const kinds = new Set(parts.map(({ kind }) => kind));
  if (kinds.has('live')) return { sequence: true, live: true, reference: true };
  const finite = !isFed({ parts });
  const filesArrive = kinds.has('list') || kinds.has('watched');
  const sequence = parts.length > 1 || kinds.has('files') || filesArrive;
  if (lines) return { sequence: true, live: true, finite, lines, linesOfFiles: sequence };
  const live = kinds.has('stream') || filesArrive;
  return { sequence, live, finite, files: sequence && !kinds.has('text') };
}

/** What goes with a file's bytes: its name, and whether it is a program. */
export function metaOf(file: InputFile): Meta {
  const filename = basename(file.name).toWellFormed();
  return factsOf(file).isExecutable ? { filename, executable: true } : { filename };
}

/** The paths that are known before the run. The result can be iterated more than once. */
export function pathsIn(inputs: readonly BoundInput[]): Iterable<string> {
  return {
    *[Symbol.iterator]() {
      for (const { parts } of inputs) for (const { path } of filesOf(parts)) yield path;
    },
  };
}

export function fits({ checkType }: BoundInput, { path }: InputFile): Promise<boolean> {
  return checkType(path).then(
    () => true,
    (thrown) => {
      if (toFailure(thrown).kind === 'InputTypeMismatch') return false;
      throw thrown;
    },
  );
}

/** The inputs, less some files of those in `names`. These are zipped, so a row has one file of each. */
export function withoutRows(
  inputs: readonly BoundInput[],
  names: readonly string[],
  isLeftOut: (files: readonly InputFile[]) => boolean,
): BoundInput[] {
  const zipped = names.map((name) => inputs.find((input) => input.name === name)!);
  const columns = zipped.map(({ parts }) => [...filesOf(parts)]);
  const leftOut = columns[0]?.map((_, row) =>
    isLeftOut(columns.flatMap((files) => files[row] ?? [])),
  );
  return inputs.map((input) => {
    if (!zipped.includes(input)) return input;
    let row = 0;
    const parts = input.parts.map((part): InputPart => {
      if (part.kind === 'stream') row++;
      if (part.kind !== 'file' && part.kind !== 'files') return part;
      return { kind: 'files', files: [...filesOf([part])].filter(() => !leftOut![row++]) };
    });
    return { ...input, parts };
  });
}

export function readsStdin({ parts }: BoundInput): boolean {
  return parts.some((part) => 'source' in part && part.source.name === 'stdin');
}
