import { constants, copyFileSync } from 'node:fs';
import { appendFileSync, chmodSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import type { Call, Item } from 'capdag/sdk';

import { noRoom } from '../common/no-room.js';

const MAX_NAME_BYTES = 255;
/** A smaller file is copied in less time than it takes to find that it cannot be cloned. */
const MIN_CLONED_BYTES = 1 << 16;

/** The scratch files of one call. No folder is made until it is needed. */
export class ScratchFiles {
  /** Where the copies of inputs lie. A further folder is begun only when two names clash. */
  private readonly inputFolders: string[] = [];

  constructor(private readonly call: Call) {}

  /** Always a new one: a process that an earlier call left behind may still write to an old one. */
  folder(): string {
    const path = this.call.scratch();
    writing(() => mkdirSync(path));
    return path;
  }

  /** An empty file, to be filled with `append`. Programs look beside a file for its index. */
  file(name: string, meta: Item['meta']): string {
    const mode = modeFor(meta);
    const { inputFolders: folders } = this;
    for (const folder of [folders[0], folders.at(-1)]) {
      if (folder !== undefined && createIfFree(join(folder, name), mode)) return join(folder, name);
    }
    folders.push(this.folder());
    return this.file(name, meta);
  }

  /** Makes `path`, which `file` gave, share the blocks of a file. False if it is still empty. */
  clone(from: string, path: string, meta: Item['meta']): boolean {
    try {
      if (statSync(from).size < MIN_CLONED_BYTES) return false;
      const { mode } = statSync(path);
      copyFileSync(from, path, constants.COPYFILE_FICLONE_FORCE);
      chmodSync(path, mode);
      return true;
    } catch {
      // A failed clone may remove its target.
      createIfFree(path, modeFor(meta));
      return false;
    }
  }

  async copy(item: Item, name: string): Promise<string> {
    const path = this.file(name, item.meta);
    await this.append(path, item);
    return path;
  }

  async append(path: string, item: Item): Promise<void> {
    for (const piece of item.pieces()) {
      writing(() => appendFileSync(path, piece));
      if (!item.inMemory) await rest(this.call);
    }
  }
}

/** Copying a large value must not hold up the other calls, or a cancel. */
export async function rest(call: Call): Promise<void> {
  await new Promise(setImmediate);
  call.signal.throwIfAborted();
}

function modeFor(meta: Item['meta']): number {
  return meta?.executable === true ? 0o777 : 0o666;
}

/** The volume decides which names clash, since some ignore letter case. */
function createIfFree(path: string, mode: number): boolean {
  try {
    writeFileSync(path, '', { flag: 'wx', mode });
    return true;
  } catch (thrown) {
    if ((thrown as NodeJS.ErrnoException).code === 'EEXIST') return false;
    throw noRoom(thrown);
  }
}

function writing(action: () => void): void {
  try {
    action();
  } catch (thrown) {
    throw noRoom(thrown);
  }
}

/** Whether the extension says no more than "bytes" or "text". */
export function isGenericExtension(extension: string): boolean {
  return extension === 'bin' || extension === 'txt';
}

/** The base name of the file that a value was read from, or else `STEM.EXTENSION`. */
export function nameFor(meta: Item['meta'], stem: string, extension: string): string {
  const given = meta?.filename;
  if (typeof given !== 'string' || /^\.{0,2}$|[/\0]/.test(given)) return `${stem}.${extension}`;
  const lacksExtension = !given.includes('.') && !isGenericExtension(extension);
  const name = lacksExtension ? `${given}.${extension}` : given;
  return Buffer.byteLength(name) <= MAX_NAME_BYTES ? name : `${stem}.${extension}`;
}
