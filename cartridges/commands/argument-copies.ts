import { lstatSync, renameSync, rmSync, utimesSync } from 'node:fs';

import type { Call, Item } from 'capdag/sdk';

import type { ScratchFiles } from './scratch-files.js';

const MIN_REUSED_BYTES = 1 << 16;

/**
 * The idle copies of one file argument. A large argument is the same for many calls, so a copy that
 * its program has left unchanged is reused by the next call.
 */
export class ArgumentCopies {
  private item: Item | undefined;
  private idle: string[] = [];

  /** Puts a copy among a call's input files. Call `giveBack` once the program has ended. */
  async lend(
    item: Item,
    name: string,
    workspace: ScratchFiles,
    call: Call,
  ): Promise<{ path: string; giveBack?: () => void }> {
    if (item.inMemory && item.roughSize < MIN_REUSED_BYTES)
      return { path: await workspace.copy(item, name) };
    if (item !== this.item) {
      for (const path of this.idle.splice(0)) rmSync(path, { force: true });
      this.item = item;
    }
    const idle = this.idle.pop();
    const path = idle ? workspace.file(name, item.meta) : await workspace.copy(item, name);
    if (idle) renameSync(idle, path);
    // An index file must not look older than its data. This time is also finer than the kernel's
    // clock, so even an immediate write changes the stamp.
    const now = (Date.now() + 0.5) / 1000;
    utimesSync(path, now, now);
    const stamp = stampOf(path);
    const giveBack = (): void => {
      if (item !== this.item || stamp === undefined || stampOf(path) !== stamp) return;
      // The suffix keeps the file from being removed with the call. It goes with the process.
      const kept = `${call.scratch()}-idle`;
      renameSync(path, kept);
      this.idle.push(kept);
    };
    return { path, giveBack };
  }
}

/** Changes if the file does. `undefined` where times are whole seconds, and could miss a write. */
function stampOf(path: string): string | undefined {
  const stats = lstatSync(path, { bigint: true, throwIfNoEntry: false });
  if (!stats || stats.mtimeNs % 1_000_000_000n === 0n) return undefined;
  return [stats.ino, stats.size, stats.mode, stats.nlink, stats.mtimeNs, stats.ctimeNs].join();
}
