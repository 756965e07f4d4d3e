import { resolve } from 'node:path';

import { isFile } from '../code/names.js';

const WORD = /(>\s*)?(?:"([^"]*)"|'([^']*)'|([^\s"';|&<>()`]+))/g;

/**
 * The files that release 0.1.0 took a command's words to name, in its order. They are in the keys of
 * the results that it stored, so this is a part of the store's format and must not be improved.
 */
export function filesInEarlierKey(words: readonly string[], folder: string): string[] {
  const inside = (word: string): string[] =>
    [...word.matchAll(WORD)].flatMap(([, written, double, single, bare]) =>
      written ? [] : [double ?? single ?? bare ?? ''],
    );
  const names = words
    .flatMap((word) => [word, ...inside(word)])
    .flatMap((name) => [name, name.replace(/^(-[^=]*=|-\w|@)/, ''), ...name.split(/[=:,]/)]);
  return [...new Set(names)].map((name) => resolve(folder, name)).filter(isFile);
}
