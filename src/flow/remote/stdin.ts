import fs from 'node:fs';

import type { Patches } from './patches.js';

/** Tells when a script that is loading reads stdin. A worker does not get its parent's. */
export function watchStdin(patches: Patches, onRead: () => void): void {
  for (const [owner, name] of [
    [fs, 'readFileSync'],
    [fs, 'readSync'],
    [fs, 'readFile'],
    [fs, 'createReadStream'],
    [fs.promises, 'readFile'],
  ] as const) {
    patches.add(owner, name, (call, args) => {
      if (args[0] === 0 || args[0] === '/dev/stdin') onRead();
      return call(...args);
    });
  }
  const own = Object.getOwnPropertyDescriptor(process, 'stdin');
  const get = (): unknown => (onRead(), own?.get?.call(process));
  Object.defineProperty(process, 'stdin', { ...own, get });
}
