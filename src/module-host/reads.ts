import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

type FsFunction = (...args: unknown[]) => unknown;

const READERS = [
  'readFileSync',
  'readFile',
  'openSync',
  'open',
  'createReadStream',
  'readdirSync',
  'readdir',
  'opendirSync',
  'opendir',
];

/**
 * Records the files and folders that are read from now on, for the key of `--resume`. Node has no
 * event for that, so its functions are wrapped. Returns a function that stops and lists them.
 */
export function watchReads(): () => string[] {
  const paths = new Set<string>();
  const note = (target: unknown, flags: unknown): void => {
    const writes = typeof flags === 'string' && /^[aw][xs]?\+?$/.test(flags);
    const isPath = typeof target === 'string' || Buffer.isBuffer(target);
    if (target instanceof URL && target.protocol === 'file:') note(fileURLToPath(target), flags);
    else if (isPath && !writes && typeof flags !== 'number') paths.add(resolve(target.toString()));
  };
  const restores = (
    [fs, fs.promises] as unknown as Record<string, FsFunction | undefined>[]
  ).flatMap((api) =>
    READERS.flatMap((name) => {
      const original = api[name];
      if (original === undefined) return [];
      const wrapper = (api[name] = (...args) => (note(args[0], args[1]), original(...args)));
      return () => {
        if (api[name] === wrapper) api[name] = original;
      };
    }),
  );
  syncBuiltinESMExports();
  return () => {
    for (const restore of restores) restore();
    syncBuiltinESMExports();
    return [...paths]
      .filter((path) => fs.existsSync(path))
      .map((path) => fs.realpathSync(path))
      .sort();
  };
}
