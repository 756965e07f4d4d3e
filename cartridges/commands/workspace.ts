import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import type { Call, Item } from 'capdag/sdk';

import { noRoom } from '../common/no-room.js';

const LONGEST_NAME = 255;

/** The scratch files of one run. Each has a folder to itself, and none is made until asked for. */
export class Workspace {
  constructor(private readonly call: Call) {}

  folder(): string {
    const path = this.call.scratch();
    writing(() => mkdirSync(path));
    return path;
  }

  /** An empty file, to be filled with `append`. */
  file(name: string): string {
    const path = join(this.folder(), name);
    writing(() => writeFileSync(path, ''));
    return path;
  }

  async copy(item: Item, name: string): Promise<string> {
    const path = this.file(name);
    await this.append(path, item);
    return path;
  }

  async append(path: string, item: Item): Promise<void> {
    for (const piece of item.pieces()) {
      writing(() => appendFileSync(path, piece));
      // Copying a large value must not hold up the other runs, or a cancel.
      if (!item.inMemory) await new Promise(setImmediate);
      this.call.signal.throwIfAborted();
    }
  }
}

function writing(action: () => void): void {
  try {
    action();
  } catch (thrown) {
    throw noRoom(thrown);
  }
}

/** It says no more than bytes, or text. */
export function isVague(extension: string): boolean {
  return extension === 'bin' || extension === 'txt';
}

/** The base name of the file that a value was read from, or else `STEM.EXTENSION`. */
export function nameFor(meta: Item['meta'], stem: string, extension: string): string {
  const given = meta?.filename;
  if (typeof given !== 'string' || /^\.{0,2}$|[/\0]/.test(given)) return `${stem}.${extension}`;
  const lacksExtension = !given.includes('.') && !isVague(extension);
  const name = lacksExtension ? `${given}.${extension}` : given;
  return Buffer.byteLength(name) <= LONGEST_NAME ? name : `${stem}.${extension}`;
}
