import { join } from 'node:path';

import { secretsFlag } from '../events/secrets.js';
import type { Command } from '../process/group.js';
import type { PrewarmedProcess } from '../process/prewarmed.js';
import { READS_FILES } from '../wire/file-ranges.js';

/** How a host starts the cartridges that are part of the build. */
export interface OwnPrograms {
  /** Set when no other host will use these cartridges, so they may read input files directly. */
  readonly isPrivate?: boolean;
  /** Used for the first cartridge that is started. */
  readonly prewarmed?: PrewarmedProcess | undefined;
  /** The `secrets` of capdag.toml. */
  readonly secrets?: readonly string[] | undefined;
}

/** A file of the build. All the bundles lie side by side. */
export function builtFile(name: string): string {
  return join(import.meta.dirname, name);
}

export function ownCommand(
  { isPrivate, prewarmed, secrets }: OwnPrograms,
  name: string,
  ...words: string[]
): Command {
  const args = [
    builtFile(name),
    ...words,
    ...secretsFlag(secrets),
    ...(isPrivate ? [READS_FILES] : []),
  ];
  return { program: process.execPath, args, prewarmed };
}
