import { type Command, Option } from 'commander';

import type { OutputStream } from '../io/output-stream.js';
import type { PrewarmedProcess } from '../process/prewarmed.js';
import { COLOR_CHOICES, type ColorChoice } from '../report/colors.js';
import type { Verbosity } from '../report/stderr-printer.js';

/** What the process gives a command. */
export interface Stdio {
  readonly stdout: OutputStream;
  readonly stderr: OutputStream;
  /** The words after `capdag`. */
  argv: readonly string[];
  /** The words of `capdag rerun`, once `argv` has those of the recorded command. */
  rerun?: readonly string[] | undefined;
  /** Under `rerun`, the names of the variables that were set for the recorded run alone. */
  variables?: readonly string[] | undefined;
  /** The id of the run, if `startDetached` has started this process. */
  readonly detachedId?: string;
  readonly prewarmed?: PrewarmedProcess | undefined;
}

/** The flags that every command takes, before or after its name. */
export interface GlobalFlags {
  readonly color?: ColorChoice;
  readonly json?: true;
  readonly offline?: true;
  readonly fabric?: string;
  readonly quiet?: true;
  readonly verbose?: number;
}

export function addGlobalFlags(program: Command): void {
  program
    .option('--json', 'send events to stdout as JSON Lines, and results to files')
    .option('--offline', 'use no network')
    .option('--fabric <url>', 'use this fabric, and not the one in [registry]')
    .addOption(new Option('--color <when>', 'colour on stderr').choices(COLOR_CHOICES))
    .addOption(
      new Option('-q, --quiet', 'print only errors and tolerated failures').conflicts('verbose'),
    )
    .option('-v, --verbose', 'print what steps log; twice, debug logs and stack traces too', more);
}

const more = (_: string, count: number | undefined): number => (count ?? 0) + 1;

export function verbosityOf({ quiet, verbose = 0 }: GlobalFlags): Verbosity {
  return quiet ? -1 : (Math.min(verbose, 2) as Verbosity);
}
