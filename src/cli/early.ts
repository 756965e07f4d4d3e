import { existsSync, fstatSync, type Stats, statSync } from 'node:fs';

import { SMALL_INPUT_BYTES } from '../plan/input-sizes.js';
import { PrewarmedProcess } from '../process/prewarmed.js';

/* Runs before the rest of the command loads, and guesses whether the run will need a second Node. */

/** So many files are seldom a small run, and to look at each would take time. */
const MANY_WORDS = 100;

const [command, ...words] = process.argv.slice(2);

export const prewarmed =
  command === 'each' || (command === 'run' && needsNode())
    ? new PrewarmedProcess(`${__dirname}/cartridge.cjs`)
    : undefined;

function needsNode(): boolean {
  const hasProject = words.includes('--config') || existsSync('capdag.toml');
  if (hasProject || words.includes('--module') || words.length > MANY_WORDS) return true;
  return mayBeLarge(fstatSync(0)) || words.some((word) => mayBeLarge(statOf(word)));
}

function mayBeLarge(stats: Stats | undefined): boolean {
  return (
    stats !== undefined && (stats.isFIFO() || stats.isDirectory() || stats.size > SMALL_INPUT_BYTES)
  );
}

/** The status of the file that a word names, perhaps as `NAME=@PATH`. */
function statOf(word: string): Stats | undefined {
  try {
    return statSync(word.replace(/^.*?=@/, ''), { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}
