import { dirname } from 'node:path';

import { Failure, usage } from '../../events/failure.js';
import { code } from '../../notation/refuse.js';
import { type BoundInput, filesOf, type InputFile } from './input.js';
import { type PairingKeys, sharedKeys } from './pairing-keys.js';

const FILES_NAMED = 10;

/** A file that has no partner in some input that it is zipped with. */
interface Unpaired {
  readonly file: InputFile;
  readonly input: string;
  readonly missingFrom: string;
}

/** Zipped inputs, with their files in paired order. */
export interface Pairing {
  readonly inputs: readonly BoundInput[];
  readonly by: 'name' | 'position';
  readonly unpaired: readonly Unpaired[];
  /** A warning, if folders or globs are paired by position. */
  readonly note: string | undefined;
}

/** Sorts the files of zipped inputs so that those with the same key meet. The first input sets the order. */
export function pairFiles(zipped: readonly BoundInput[]): Pairing {
  const listed = zipped.filter(({ parts }) => parts.every((part) => 'covers' in part));
  const files = new Map(listed.map((input) => [input, [...filesOf(input.parts)]]));
  // For each input that pairs by name, its partner for each file of the first such input.
  const columns = new Map<BoundInput, readonly (InputFile | undefined)[]>();
  for (const [at, first] of listed.entries()) {
    for (const other of listed.slice(at + 1)) {
      const keys = sharedKeys(files.get(first)!, files.get(other)!);
      if (keys) columns.set(first, files.get(first)!).set(other, partners([first, other], keys));
    }
    if (columns.size > 0) break;
  }
  const named = [...columns.keys()];
  const lacking = files
    .get(named[0]!)
    ?.map((_, row) => named.find((input) => !columns.get(input)![row]));
  const unpaired = named.flatMap((input) => {
    const rows = new Map(columns.get(input)!.map((file, row) => [file, row]));
    return files.get(input)!.flatMap((file) => {
      const missing = rows.has(file) ? lacking![rows.get(file)!] : named[0];
      return missing ? [{ file, input: input.name, missingFrom: missing.name }] : [];
    });
  });
  const inputs = zipped.map((input) => {
    const paired = columns.get(input)?.filter((_, row) => !lacking![row]);
    return paired ? withFiles(input, paired as InputFile[]) : input;
  });
  const stray = listed.findLast((input) => !columns.has(input) && files.get(input)!.length > 1);
  const other = listed.find((input) => input !== stray);
  const note =
    stray &&
    other &&
    `note: the files of ${code(other.name)} and ${code(stray.name)} share no name, so they pair by position; \`capdag check\` shows the first pairs`;
  return { inputs, by: named.length > 0 ? 'name' : 'position', unpaired, note };
}

/**
 * The second input's file for each of the first's. Files that share a key, as `train/1.png` and
 * `test/1.png` may, are told apart by their folders.
 */
function partners(
  inputs: readonly BoundInput[],
  keys: readonly PairingKeys[],
): (InputFile | undefined)[] {
  let clash: readonly [InputFile, InputFile] | undefined;
  for (const withFolders of [false, true]) {
    clash = undefined;
    const [ours, theirs] = inputs.map(({ parts }, side) => {
      const table = new Map<string, InputFile>();
      let count = 0;
      parts.forEach((part, at) => {
        for (const file of filesOf([part])) {
          const folder = withFolders ? `${at}/${dirname(file.name).normalize()}/` : '';
          const key = folder + keys[side]![count++]!;
          if (table.has(key)) clash ??= [table.get(key)!, file];
          table.set(key, file);
        }
      });
      return table;
    });
    if (clash === undefined) return Array.from(ours!.keys(), (key) => theirs!.get(key));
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
