import fs from 'node:fs';

import type { Patches } from './patches.js';

/** Gives a way to ask whether a script has read stdin as it loaded. A worker does not get its parent's. */
export function watchStdin(patches: Patches): () => boolean {
  let isRead = false;
  for (const [owner, name] of [
    [fs, 'readFileSync'],
    [fs, 'readSync'],
    [fs, 'readFile'],
    [fs, 'createReadStream'],
    [fs.promises, 'readFile'],
  ] as const) {
    patches.add(owner, name, (call, args) => {
      isRead ||= args[0] === 0 || args[0] === '/dev/stdin';
      return call(...args);
    });
  }
  return () => isRead || process.stdin.readableEnded;
}
