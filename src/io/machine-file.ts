import { readFileSync, statSync } from 'node:fs';
import { dirname, isAbsolute, join, parse } from 'node:path';

import { Failure, type SourceText, usage } from '../events/failure.js';
import { LIMITS } from '../notation/limits.js';
import { Problems } from '../notation/problems.js';
import { type LoadedMachine, loadMachine, type MachineLoader } from '../plan/load.js';
import { drain } from '../values/item-stream.js';
import { Scope } from '../async/scope.js';
import { utf16Of } from '../values/text-start.js';
import { ByteSource, type Stdin } from './byte-source.js';
import { noSuchFile } from './missing-file.js';
import { statIfExists, realPath } from './paths.js';

/** No character takes more than three bytes for each of its UTF-16 units. */
const MAX_BYTES = 3 * LIMITS['characters in a machine'];
const FIRST_WORD = 'the machine comes first, then its inputs';

export interface MachineFile {
  readonly loaded: LoadedMachine;
  /** The path as the user gave it. Undefined for inline notation. */
  readonly path: string | undefined;
  /** What results are named after, if not after an input. */
  readonly stem: string;
  /** The real paths of the machine and of all that it includes. */
  readonly files: readonly string[];
}

/**
 * Reads a machine from a path or from inline notation. With `unsaved`, that stands for the file.
 * Its errors go to `problems`.
 */
export async function readMachine(
  word: string | { readonly text: string },
  scope: Scope,
  stdin: Stdin,
  problems: Problems,
  unsaved?: string,
): Promise<MachineFile> {
  const files: string[] = [];
  const loader: MachineLoader = (reference, from) => {
    const path = isAbsolute(reference) ? reference : join(dirname(from.name), reference);
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats?.isFile()) throw noSuchFile(path);
    checkSize(path, stats.size);
    files.push(realPath(path));
    return { id: realPath(path), source: decodeMachine(path, readFileSync(path)) };
  };
  const inline = (text: string): MachineFile => {
    const loaded = loadMachine({ name: '<inline>', text }, loader, undefined, problems);
    return { loaded, path: undefined, stem: loaded.wirings[0]!.step.text, files };
  };
  if (typeof word !== 'string') return inline(word.text);
  const exists = unsaved !== undefined || statIfExists(word) !== undefined;
  if (!exists && /^\[\w*$/.test(word)) {
    throw usage(`the machine ends after ${word}`, "put it in quotes: '[x -> upper -> y]'");
  }
  if (!exists && word.trimStart().startsWith('[')) return inline(word);
  if (!exists && word.includes('->')) {
    throw usage(`there is no file ${word}`, `put inline notation in brackets: '[${word}]'`);
  }
  if (!exists && /^[\w-]{2,}$/.test(word)) {
    throw noSuchFile(word, `to run one cap, write '[x -> ${word} -> y]'`);
  }
  const source =
    unsaved === undefined
      ? decodeMachine(word, await machineBytes(word, scope, stdin))
      : { name: word, text: unsaved };
  files.push(realPath(word));
  try {
    const loaded = loadMachine(source, loader, files[0], problems);
    return { loaded, path: word, stem: parse(word).name, files };
  } catch (thrown) {
    const isData = !word.endsWith('.machine') && !source.text.includes('->');
    throw isData && thrown instanceof Failure
      ? thrown.with({ hint: FIRST_WORD, others: [] })
      : thrown;
  }
}

/** For a process that may lack the machine, and must leave a pipe to the run. The run reports errors. */
export async function machineIfReadable(word: string): Promise<LoadedMachine | undefined> {
  if (!statIfExists(word)?.isFile() && !word.trimStart().startsWith('[')) return undefined;
  const reading = readMachine(word, new Scope(), undefined, new Problems());
  return reading.then(
    ({ loaded }) => loaded,
    () => undefined,
  );
}

export async function machineBytes(path: string, scope: Scope, stdin: Stdin): Promise<Buffer> {
  const stats = statIfExists(path);
  if (stats?.isFile() && stats.size <= MAX_BYTES) return readFileSync(path);
  const pieces: Buffer[] = [];
  let size = 0;
  await ByteSource.at(path, stdin).use(scope, (stream) =>
    drain(stream, (items) => {
      for (const item of items) {
        pieces.push(item.bytes());
        checkSize(path, (size += item.roughSize));
      }
    }),
  );
  return Buffer.concat(pieces);
}

function checkSize(path: string, size: number): void {
  if (size <= MAX_BYTES) return;
  const message = `${path} is too large for a machine: more than ${MAX_BYTES >> 20} MiB`;
  throw new Failure({ kind: 'LimitExceeded', message, hint: FIRST_WORD });
}

export function decodeMachine(name: string, bytes: Buffer): SourceText {
  try {
    return { name, text: new TextDecoder(utf16Of(bytes), { fatal: true }).decode(bytes) };
  } catch {
    const hint = name.endsWith('.machine') ? 'save it as UTF-8' : FIRST_WORD;
    throw new Failure({ kind: 'InvalidEncoding', message: `${name} is not UTF-8 text`, hint });
  }
}
