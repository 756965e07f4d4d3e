import { isUtf8 } from 'node:buffer';
import { existsSync, readFileSync } from 'node:fs';

const RAW_WORDS = '/proc/self/cmdline';

/** A word in which Node has replaced bytes that are not UTF-8, if there is one. */
export function garbledAmong(words: readonly string[]): string | undefined {
  const suspect = words.find((word) => word.includes('\ufffd'));
  // The character may also have been typed, which only the raw words can show.
  const isTyped = (): boolean => existsSync(RAW_WORDS) && isUtf8(readFileSync(RAW_WORDS));
  return suspect === undefined || isTyped() ? undefined : suspect;
}
