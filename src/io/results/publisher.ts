import {
  accessSync,
  chmodSync,
  constants,
  linkSync,
  lstatSync,
  renameSync,
  rmSync,
  type Stats,
  unlinkSync,
} from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';

import { Failure, toFailure } from '../../events/failure.js';
import { Stored } from '../../values/disk.js';
import { onDisk, realPath, statIfExists } from '../paths.js';
import type { InputFiles } from './input-files.js';
import type { Staging } from './staging.js';

const MAX_NAME = 255;
const DIFFERS = 'already exists, with other contents';

/** Under `--resume`: remembers the files that runs have written, by their names and bytes. */
export interface WrittenFiles {
  /** Records that these bytes are about to be published at `path`. */
  add(path: string, pieces: Iterable<Buffer>): void;
  has(path: string): boolean;
}

export interface PublishingRules {
  readonly force: boolean;
  /** A list is still naming inputs, and might name a file after a result has replaced it. */
  readonly isListOpen: boolean;
  /** Given under `--watch`: whether a file at this real path would be taken as an input. */
  readonly isWatched: ((path: string) => boolean) | undefined;
  /** Set under `--resume`, where an identical file is left alone and an unedited one is replaced. */
  readonly written: WrittenFiles | undefined;
  /** Given if templates name results, since data may then give two the same name. */
  readonly clashHint: string | undefined;
}

interface Published {
  /** The backup of the file that it replaced, if any. */
  readonly replaced: string | undefined;
  /** Tells whether it has been edited. Given if its input may come again. */
  version?: string;
  /** Its input has come again, and may replace it. */
  isOutdated?: true;
}

/** Moves complete files to their final names, without overwriting what must be kept. */
export class ResultPublisher {
  /** By the real path of each result. */
  private readonly published = new Map<string, Published>();

  /** For each input file that may come again, the real paths of its results. */
  private readonly results = new Map<string, Set<string>>();

  /** The same paths by their `caseless` form. */
  private readonly spellings = new Map<string, string>();

  constructor(
    private readonly staging: Staging,
    private readonly inputs: InputFiles,
    private readonly rules: PublishingRules,
  ) {}

  /**
   * Throws unless a result may take this name, and returns whether a file exists there. A recording
   * cannot be made again, so only `--force` replaces one.
   */
  check(path: string, isRecording = false): boolean {
    if (Buffer.byteLength(onDisk(basename(path))) > MAX_NAME) {
      const message = `the name of the result ${path} is longer than ${MAX_NAME} bytes`;
      throw new Failure({
        kind: 'IoError',
        message,
        hint: 'shorten the name of its input, or of the output node',
      });
    }
    this.refuseWatched(path);
    const entry = writing(path, () => entryAt(path));
    if (entry === undefined) return false;
    const obstacle = this.obstacle(path, entry);
    if (obstacle) throw obstacle;
    const mayBeEqual = this.rules.written && !isRecording && entry.isFile();
    if (!mayBeEqual && !this.isUnprotected(path)) throw resultExists(`${path} already exists`);
    return true;
  }

  /** Throws unless lines may be added under this name. */
  checkAppended(path: string): void {
    this.refuseWatched(path);
    const target = writing(path, () => statIfExists(path));
    if (target === undefined) return;
    if (!target.isFile()) throw clash(`the result ${path} is not a file that can be appended to`);
    if (this.inputs.includes(target)) throw clash(`the result ${path} would be added to an input`);
    writing(path, () => accessSync(onDisk(path), constants.R_OK | constants.W_OK));
  }

  /** Whether the name is free, or may be taken whatever it holds. */
  mayWrite(path: string): boolean {
    const entry = entryAt(path);
    return entry === undefined || (!this.obstacle(path, entry) && this.isUnprotected(path));
  }

  /** Returns false if the target already had the same bytes. */
  publish(staged: string, path: string, isRecording: boolean): boolean {
    return writing(path, () => {
      if (!isRecording) this.rules.written?.add(path, contentsOf(staged).pieces);
      this.refuseWatched(path);
      const isNew = this.linked(staged, path);
      const exists = !isNew && this.check(path, isRecording);
      const isEqual = exists && this.rules.written !== undefined && haveSameBytes(staged, path);
      if (exists && !isEqual) this.requireReplaceable(path, DIFFERS);
      const copy = exists && !isEqual ? this.backUp(path) : undefined;
      if (isEqual) discardDuplicate(staged, path);
      else if (!isNew) renameSync(onDisk(staged), onDisk(path));
      this.remember(path, copy);
      return !isEqual;
    });
  }

  /** Under `--resume`, takes a file that already has these bytes as published. Returns whether it has. */
  keepIfEqual(bytes: Buffer, path: string): boolean {
    return writing(path, () => {
      const { written } = this.rules;
      if (!written || !this.check(path)) return false;
      const { size, pieces } = contentsOf(path);
      if (size !== bytes.length || !bytes.equals(Buffer.concat([...pieces]))) return false;
      written.add(path, [bytes]);
      this.remember(path, undefined);
      return true;
    });
  }

  /** Whether an existing file may be overwritten with other bytes. */
  mayReplace(path: string): boolean {
    const isOurs = (): boolean => this.isOutdated(path) || this.rules.written?.has(path) === true;
    return this.rules.force || writing(path, isOurs);
  }

  /** Throws unless publishing would leave the bytes under that name as they are. */
  requireEqual(staged: string, path: string): void {
    if (this.check(path) && !writing(path, () => haveSameBytes(staged, path)))
      this.requireReplaceable(path, DIFFERS);
  }

  /** Removes older results, all or none, under the same rules as for replacing them. */
  remove(paths: readonly string[]): void {
    const existing = paths.filter((path) => this.check(path));
    for (const path of existing) this.requireReplaceable(path, 'is left from an earlier result');
    for (const path of existing) {
      writing(path, () => {
        const copy = this.backUp(path);
        rmSync(onDisk(path), { force: true });
        if (copy !== undefined) this.remember(path, copy);
      });
    }
  }

  /** Notes which input file a result that has just been published belongs to. */
  attribute(path: string, input: string): void {
    if (!this.rules.isListOpen && !this.rules.isWatched) return;
    const [key, owner] = [keyOf(path), resolve(input)];
    this.published.get(key)!.version = versionOf(path);
    this.results.set(owner, (this.results.get(owner) ?? new Set<string>()).add(key));
  }

  /** Lets an input file that comes again replace its earlier results. */
  outdate(input: string): void {
    for (const key of this.results.get(resolve(input)) ?? []) {
      const result = this.published.get(key);
      if (result) result.isOutdated = true;
    }
  }

  hasResultsOf(input: string): boolean {
    return this.results.has(resolve(input));
  }

  /** The results of this input file are like any other files from now on. */
  forget(input: string): void {
    for (const key of this.results.get(resolve(input)) ?? []) {
      this.published.delete(key);
      this.spellings.delete(caseless(key));
    }
    this.results.delete(resolve(input));
  }

  /** Notes an input that a list names during the run. If a result has taken its place, undoes that. */
  admit(path: string): void {
    if (!this.published.has(realPath(path)))
      return this.rules.force ? this.inputs.add(path) : undefined;
    const replaced = this.published.get(realPath(path))!.replaced;
    if (replaced !== undefined) renameSync(onDisk(replaced), onDisk(realPath(path)));
    const context =
      replaced === undefined ? [] : ['that result is undone: the file is as it was before the run'];
    throw clash(`${path} is listed as an input, and is also a result of this run`).with({
      context,
    });
  }

  /** Unlike a rename, a link fails if the name is taken, even by a file made a moment ago. */
  private linked(staged: string, path: string): boolean {
    try {
      linkSync(onDisk(staged), onDisk(path));
    } catch {
      // The name is taken, or this file system has no links.
      return false;
    }
    unlinkSync(onDisk(staged));
    return true;
  }

  private refuseWatched(path: string): void {
    if (this.rules.isWatched?.(keyOf(path)))
      throw clash(`the result ${path} would be taken as an input`);
  }

  private isOutdated(path: string): boolean {
    const result = this.results.size > 0 ? this.published.get(keyOf(path)) : undefined;
    return result?.isOutdated === true && result.version === versionOf(path);
  }

  private requireReplaceable(path: string, problem: string): void {
    if (!this.mayReplace(path)) throw resultExists(`${path} ${problem}`);
  }

  private backUp(path: string): string | undefined {
    if (!this.rules.isListOpen) return undefined;
    const earlier = this.published.get(keyOf(path));
    if (earlier) return earlier.replaced;
    const copy = this.staging.pathFor(path);
    try {
      linkSync(onDisk(path), onDisk(copy));
    } catch {
      renameSync(onDisk(path), onDisk(copy));
    }
    return copy;
  }

  private remember(path: string, replaced: string | undefined): void {
    const { force, isListOpen, isWatched, written, clashHint } = this.rules;
    if (!(force || isListOpen || isWatched || written || clashHint)) return;
    const key = keyOf(path);
    this.published.set(key, { replaced });
    this.spellings.set(caseless(key), key);
  }

  /** Why not even `--force` could replace it. */
  private obstacle(path: string, entry: Stats): Failure | undefined {
    if (entry.isDirectory()) return clash(`the result ${path} would replace a folder`);
    const key = keyOf(path);
    if (this.published.has(key) && !this.published.get(key)!.isOutdated) {
      const failure = clash(`two results are both named ${path}`);
      return this.rules.clashHint ? failure.with({ hint: this.rules.clashHint }) : failure;
    }
    const twin = this.spellings.get(caseless(key));
    if (twin !== undefined && twin !== key && entryAt(twin)?.ino === entry.ino)
      return caseClash(twin, path);
    if (this.inputs.includes(entry)) return clash(`the result ${path} would replace an input`);
  }

  private isUnprotected(path: string): boolean {
    return this.rules.force || this.isOutdated(path);
  }
}

/** Some volumes ignore letter case, and how an accent is encoded. */
export function caseless(path: string): string {
  return path.normalize().toLowerCase();
}

export function caseClash(one: string, other: string): Failure {
  const message = `the results ${one} and ${other} would be one file, since that volume ignores letter case`;
  return clash(message).with({
    hint: 'rename one of their inputs, or choose another volume with -o',
  });
}

function resultExists(message: string): Failure {
  const hint = 'pass --force to replace it, or choose another folder with -o';
  return new Failure({ kind: 'ResultExists', message, hint });
}

function contentsOf(path: string): ReturnType<Stored['open']> {
  return Stored.at(onDisk(path)).open();
}

function haveSameBytes(a: string, b: string): boolean {
  const [left, right] = [contentsOf(a), contentsOf(b)];
  if (left.size !== right.size) return false;
  const others = right.pieces[Symbol.iterator]() as Iterator<Buffer, Buffer>;
  for (const piece of left.pieces) if (!piece.equals(others.next().value)) return false;
  return true;
}

/** Keeps the existing file, and makes it executable if the staged one is. No mode bit is removed. */
function discardDuplicate(staged: string, path: string): void {
  const [wanted, { mode }] = [entryAt(staged)!.mode & 0o111, entryAt(path)!];
  // Execute permission goes only to those who may read the file.
  if (wanted && !(mode & 0o100)) chmodSync(onDisk(path), mode | (wanted & (mode >> 2)));
  unlinkSync(onDisk(staged));
}

function entryAt(path: string): Stats | undefined {
  return lstatSync(onDisk(path), { throwIfNoEntry: false });
}

function versionOf(path: string): string {
  const entry = entryAt(path);
  return `${entry?.ino} ${entry?.size} ${entry?.mtimeMs}`;
}

function keyOf(path: string): string {
  return join(realPath(dirname(path)), basename(path));
}

function clash(message: string): Failure {
  return new Failure({ kind: 'ResultNameClash', message, hint: 'choose another folder with -o' });
}

const NO_ROOM = ['ENOSPC', 'EDQUOT', 'EFBIG'];

/** Reports an error in `action` as a failure to write `path`. */
export function writing<T>(path: string, action: () => T): T {
  try {
    return action();
  } catch (thrown) {
    if (thrown instanceof Failure) throw thrown;
    const failure = toFailure(thrown, `cannot write ${path}`);
    const remedy = NO_ROOM.includes(failure.code ?? '') ? 'make room there, or choose' : 'choose';
    // The system's message names the staged file, which means nothing to the user.
    const message = failure.message.replace(
      /, (open|write|mkdir|mkdtemp|lstat|rename)( '.*)?$/s,
      '',
    );
    throw failure.with({ message, hint: `${remedy} another folder with -o` });
  }
}
