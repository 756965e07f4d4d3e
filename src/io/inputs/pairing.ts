import { dirname } from 'node:path';

import { Failure, usage } from '../../events/failure.js';
import { code } from '../../notation/refuse.js';
import { bareStem } from '../results/stems.js';
import { type BoundInput, filesOf, type InputFile } from './input.js';

const FILES_NAMED = 10;

/** A file that has no partner in some input that it is zipped with. */
export interface Unpaired {
  readonly file: InputFile;
  readonly input: string;
  readonly missingFrom: string;
}

/** Inputs whose files are zipped, in the order in which they now stand. */
export interface Pairing {
  readonly inputs: readonly BoundInput[];
  readonly by: 'name' | 'position';
  readonly unpaired: readonly Unpaired[];
}

type KeyOf = (file: InputFile) => string;

const KEYS: readonly KeyOf[] = [
  ({ matched, name }) => matched ?? bareStem(name),
  // What `*` matches in `images/*` and `labels/*` includes the extensions.
  ({ name }) => bareStem(name),
];

/** Sorts the files of zipped inputs so that those with the same key meet. The first input sets the order. */
export function pairFiles(zipped: readonly BoundInput[]): Pairing {
  const listed = zipped.filter(({ parts }) => parts.every((part) => 'covers' in part));
  const [first, ...others] = listed;
  const keyOf = KEYS.find((each) => first && others.some((other) => shareKey(first, other, each)));
  if (first === undefined || keyOf === undefined) {
    return { inputs: zipped, by: 'position', unpaired: [] };
  }
  const named = [first, ...others.filter((other) => shareKey(first, other, keyOf))];
  const tables = tablesOf(named, keyOf);
  const keys = [...tables[0]!.keys()].filter((key) => tables.every((table) => table.has(key)));
  const unpaired = tables.flatMap((table, at) =>
    [...table].flatMap(([key, file]) => {
      const lacking = named[tables.findIndex((each) => !each.has(key))];
      return lacking ? [{ file, input: named[at]!.name, missingFrom: lacking.name }] : [];
    }),
  );
  const inputs = zipped.map((input) => {
    const table = tables[named.indexOf(input)];
    return table
      ? withFiles(
          input,
          keys.map((key) => table.get(key)!),
        )
      : input;
  });
  return { inputs, by: 'name', unpaired };
}

function shareKey(a: BoundInput, b: BoundInput, keyOf: KeyOf): boolean {
  const keys = new Set(Array.from(filesOf(a.parts), (file) => keyOf(file).normalize()));
  return [...filesOf(b.parts)].some((file) => keys.has(keyOf(file).normalize()));
}

/** Files that share a key, as `train/1.png` and `test/1.png` may, are told apart by their folders. */
function tablesOf(inputs: readonly BoundInput[], keyOf: KeyOf): Map<string, InputFile>[] {
  let clash: readonly [InputFile, InputFile] | undefined;
  for (const withFolders of [false, true]) {
    clash = undefined;
    const tables = inputs.map(({ parts }) => {
      const table = new Map<string, InputFile>();
      parts.forEach((part, at) => {
        for (const file of filesOf([part])) {
          const key = (
            (withFolders ? `${at}/${dirname(file.name)}/` : '') + keyOf(file)
          ).normalize();
          if (table.has(key)) clash ??= [table.get(key)!, file];
          table.set(key, file);
        }
      });
      return table;
    });
    if (clash === undefined) return tables;
  }
  const [one, other] = clash!;
  throw usage(
    `files are paired by name, but ${one.path} and ${other.path} have the same one`,
    'leave one out with a quoted glob, or list the files in order with --input',
  );
}

function withFiles(input: BoundInput, files: readonly InputFile[]): BoundInput {
  const covers = (path: string): boolean =>
    input.parts.some((part) => part.kind === 'files' && part.covers?.(path));
  return { ...input, parts: [{ kind: 'files', files, covers }] };
}

export function noPartner(unpaired: readonly Unpaired[]): Failure {
  const lines = unpaired.map(
    ({ file, missingFrom }) => `${file.path} has no partner in ${code(missingFrom)}`,
  );
  const more = lines.length - FILES_NAMED;
  const [only] = lines.length === 1 ? lines : [];
  return new Failure({
    kind: 'NoPartner',
    message: only ?? `files are paired by name, and ${lines.length} have no partner`,
    context: only
      ? []
      : [...lines.slice(0, FILES_NAMED), ...(more > 0 ? [`and ${more} more`] : [])],
    hint: 'add what is missing, or pass --keep-going to leave those out',
  });
}
