import { lstatSync, renameSync, rmSync, utimesSync } from 'node:fs';

import type { Call, Item } from 'capdag/sdk';

import type { Workspace } from './workspace.js';

const MIN_REUSED_BYTES = 1 << 16;

/**
 * The copies of one file argument that no run is using. A large argument is the same for many runs,
 * so a copy that its program has left as it was goes on to the next, and is not made again.
 */
export class ArgumentCopies {
  private item: Item | undefined;
  private idle: string[] = [];

  /** Puts a copy among a run's inputs. `giveBack` is for when its program has ended. */
  async lend(
    item: Item,
    name: string,
    workspace: Workspace,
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
    // An index must not look older than its data. And the kernel's own clock is coarser than this
    // time, so a write shows even if it comes at once.
    const now = (Date.now() + 0.5) / 1000;
    utimesSync(path, now, now);
    const stamp = stampOf(path);
    const giveBack = (): void => {
      if (item !== this.item || stamp === undefined || stampOf(path) !== stamp) return;
      // Beside the call's scratch files it outlives the call, but not the process.
      const kept = `${call.scratch()}-idle`;
      renameSync(path, kept);
      this.idle.push(kept);
    };
    return { path, giveBack };
  }
}

/** Nothing on a volume that keeps only whole seconds, where a write could go unseen. */
function stampOf(path: string): string | undefined {
  const stats = lstatSync(path, { bigint: true, throwIfNoEntry: false });
  if (!stats || stats.mtimeNs % 1_000_000_000n === 0n) return undefined;
  return [stats.ino, stats.size, stats.mode, stats.nlink, stats.mtimeNs, stats.ctimeNs].join();
}
