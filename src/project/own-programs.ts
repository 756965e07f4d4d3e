import { join } from 'node:path';

import type { Command } from '../process/group.js';
import type { PrewarmedProcess } from '../process/prewarmed.js';
import { READS_FILES } from '../wire/file-ranges.js';

/** How a host starts the cartridges that are part of the build. */
export interface OwnPrograms {
  /** No other host will be linked to them, so they may read large inputs by themselves. */
  readonly isPrivate?: boolean;
  /** Becomes the first of them. */
  readonly prewarmed?: PrewarmedProcess | undefined;
}

/** A file of the build. All the bundles lie side by side. */
export function builtFile(name: string): string {
  return join(import.meta.dirname, name);
}

export function ownCommand(
  { isPrivate, prewarmed }: OwnPrograms,
  name: string,
  ...words: string[]
): Command {
  const args = [builtFile(name), ...words, ...(isPrivate ? [READS_FILES] : [])];
  return { program: process.execPath, args, prewarmed };
}
