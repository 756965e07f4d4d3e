import { linkSync, lstatSync, renameSync, type Stats, unlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

import { Failure, toFailure } from '../../events/failure.js';
import { Stored } from '../../stream/disk.js';
import { onDisk, realPath } from '../paths.js';
import type { InputFiles } from './input-files.js';
import type { Staging } from './staging.js';

const LONGEST_NAME = 255;

/** Puts whole files under their names, and sees to it that nothing is lost by that. */
export class Publisher {
  /** The real path of each result, with that of a copy of what it replaced, if one is kept. */
  private readonly published = new Map<string, string | undefined>();

  constructor(
    private readonly staging: Staging,
    private readonly inputs: InputFiles,
    private readonly force: boolean,
    /** A list is still naming inputs, and might name a file after a result has replaced it. */
    private readonly inputsArrive: boolean,
    private readonly keepsEqual: boolean,
  ) {}

  /** Throws unless a result may take this name. Says whether it would replace something. */
  check(path: string): boolean {
    if (Buffer.byteLength(onDisk(basename(path))) > LONGEST_NAME) {
      const message = `the name of the result ${path} is longer than ${LONGEST_NAME} bytes`;
      throw new Failure({
        kind: 'IoError',
        message,
        hint: 'shorten the name of its input, or of the output node',
      });
    }
    const entry = writing(path, () => entryAt(path));
    if (entry === undefined) return false;
    const obstacle = this.obstacle(path, entry);
    const mayBeEqual = this.keepsEqual && obstacle?.kind === 'ResultExists' && entry.isFile();
    if (obstacle && !mayBeEqual) throw obstacle;
    return true;
  }

  /** Whether the name is free, or may be taken whatever it holds. */
  mayWrite(path: string): boolean {
    const entry = entryAt(path);
    return entry === undefined || this.obstacle(path, entry) === undefined;
  }

  publish(draft: string, path: string): void {
    writing(path, () => {
      const replaced = this.linked(draft, path) ? undefined : this.moveOver(draft, path);
      if (this.force || this.inputsArrive || this.keepsEqual)
        this.published.set(keyOf(path), replaced);
    });
  }

  /** Notes an input that a list names during the run. If a result has taken its place, undoes that. */
  admit(path: string): void {
    if (!this.published.has(realPath(path))) return this.force ? this.inputs.add(path) : undefined;
    const replaced = this.published.get(realPath(path));
    if (replaced !== undefined) renameSync(onDisk(replaced), onDisk(realPath(path)));
    const context =
      replaced === undefined ? [] : ['that result is undone: the file is as it was before the run'];
    throw clash(`${path} is listed as an input, and is also a result of this run`).with({
      context,
    });
  }

  /** Unlike a rename, a link fails if the name is taken, even by a file made a moment ago. */
  private linked(draft: string, path: string): boolean {
    try {
      linkSync(onDisk(draft), onDisk(path));
    } catch {
      // The name is taken, or this file system has no links.
      return false;
    }
    unlinkSync(onDisk(draft));
    return true;
  }

  private moveOver(draft: string, path: string): string | undefined {
    const exists = this.check(path);
    if (exists && this.keepsEqual && haveSameBytes(draft, path))
      return void unlinkSync(onDisk(draft));
    if (exists && !this.force) throw resultExists(`${path} already exists, with other contents`);
    const copy = exists && this.inputsArrive ? this.staging.pathFor(path) : undefined;
    if (copy !== undefined) keepAside(path, copy);
    renameSync(onDisk(draft), onDisk(path));
    return copy;
  }

  private obstacle(path: string, entry: Stats): Failure | undefined {
    if (entry.isDirectory()) return clash(`the result ${path} would replace a folder`);
    if (this.published.has(keyOf(path))) return clash(`two results are both named ${path}`);
    if (this.inputs.includes(entry)) return clash(`the result ${path} would replace an input`);
    return this.force ? undefined : resultExists(`${path} already exists`);
  }
}

function resultExists(message: string): Failure {
  const hint = 'pass --force to replace it, or choose another folder with -o';
  return new Failure({ kind: 'ResultExists', message, hint });
}

function haveSameBytes(a: string, b: string): boolean {
  const [left, right] = [Stored.at(onDisk(a)).open(), Stored.at(onDisk(b)).open()];
  if (left.size !== right.size) return false;
  const others = right.pieces[Symbol.iterator]() as Iterator<Buffer, Buffer>;
  for (const piece of left.pieces) if (!piece.equals(others.next().value)) return false;
  return true;
}

function keepAside(path: string, copy: string): void {
  try {
    linkSync(onDisk(path), onDisk(copy));
  } catch {
    renameSync(onDisk(path), onDisk(copy));
  }
}

function entryAt(path: string): Stats | undefined {
  return lstatSync(onDisk(path), { throwIfNoEntry: false });
}

function keyOf(path: string): string {
  return join(realPath(dirname(path)), basename(path));
}

function clash(message: string): Failure {
  return new Failure({ kind: 'ResultNameClash', message, hint: 'choose another folder with -o' });
}

const NO_ROOM = ['ENOSPC', 'EDQUOT', 'EFBIG'];

/** Words what goes wrong in `action` as a failure to write `path`. */
export function writing<T>(path: string, action: () => T): T {
  try {
    return action();
  } catch (thrown) {
    if (thrown instanceof Failure) throw thrown;
    const failure = toFailure(thrown, `cannot write ${path}`);
    const remedy = NO_ROOM.includes(failure.code ?? '') ? 'make room there, or choose' : 'choose';
    // The system's message goes on to name the draft, which the user never sees.
    const message = failure.message.replace(
      /, (open|write|mkdir|mkdtemp|lstat|rename)( '.*)?$/s,
      '',
    );
    throw failure.with({ message, hint: `${remedy} another folder with -o` });
  }
}
