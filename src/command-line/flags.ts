import { dirname } from 'node:path';

import { type Command, InvalidArgumentError, Option } from 'commander';

import { MAX_WORKERS } from '../deploy/limits.js';
import { type Runtime, RUNTIMES } from '../flow/runtimes.js';
import type { HostOptions } from '../project/host.js';
import { PROGRESS_CHOICES, type ProgressChoice } from '../report/progress/progress.js';
import type { FailedInputs } from '../run/failed-inputs.js';
import { MAX_SETTLE_SECONDS } from '../run/spec.js';
import type { GlobalFlags } from './global-flags.js';

/** Where caps come from. */
export interface CapFlags extends GlobalFlags {
  readonly devBin?: readonly string[];
  readonly module?: readonly string[];
  readonly config?: string;
  readonly frozen?: true;
}

/** What `run` and `check` take. */
export interface RunFlags extends CapFlags {
  readonly input?: readonly string[];
  readonly filesFrom?: string;
  readonly null?: true;
  readonly lines?: true;
  readonly from?: string;
  readonly watch?: true;
  readonly settle?: number;
  readonly live?: readonly string[];
  readonly selector?: string;
  readonly arg?: readonly string[];
  readonly control?: string;
  readonly output?: string;
  readonly name?: readonly string[];
  readonly tag?: true;
  readonly skipExisting?: true;
  readonly force?: true;
  readonly append?: true;
  readonly keepIntermediates?: string;
  readonly events?: string;
  readonly junit?: string;
  readonly history?: boolean;
  /** Set by `rerun --failed`. */
  readonly only?: FailedInputs;
  readonly progress?: ProgressChoice;
  readonly stats?: true;
  readonly trace?: string;
  readonly traceFrames?: string;
  readonly jobs?: number;
  readonly keepGoing?: true;
  readonly maxFailures?: number;
  readonly resume?: true;
  readonly redo?: readonly string[];
  readonly workers?: number;
  readonly deploy?: string;
  readonly group?: string;
  /** This process was started by `launch`, which holds its stdin. */
  readonly attached?: true;
  readonly runtime?: Runtime;
  /** False under `check --no-load`. */
  readonly load?: boolean;
  readonly to?: readonly string[];
  readonly explain?: true;
  readonly dryRun?: true;
}

export interface EachFlags extends RunFlags {
  readonly pipe?: true;
  readonly okExit?: readonly number[];
  readonly depends?: readonly string[];
  readonly retry?: number;
  readonly rate?: number;
  readonly timeout?: number;
}

export const GRAPH_FORMATS = ['text', 'mermaid', 'dot'] as const;

export interface GraphFlags extends RunFlags {
  readonly format: (typeof GRAPH_FORMATS)[number];
}

export interface ServeFlags extends RunFlags {
  readonly deploy: string;
  readonly group: string;
  readonly machine?: string;
}

/** Whether the word in a machine's place names a flow module. */
export function isFlow(word: string): boolean {
  return /\.m?js$/i.test(word) && !word.trimStart().startsWith('[');
}

/** Where a machine's `capdag.toml` is looked for, by a process that does not read the machine. */
export function machineFolderOf(word: string): string {
  return word.trimStart().startsWith('[') ? '.' : dirname(word);
}

export function addRunFlags(command: Command): Command {
  command
    .optionsGroup('Inputs:')
    .option('--input <name=value>', 'bind an input to text, @path or - (stdin)', repeatable)
    .option('--files-from <file>', 'read a list of paths from a file, or - (stdin)', once)
    .option('-0, --null', 'NULs separate listed paths, and items on stdout')
    .option('--lines', 'give stdin or the files as one sequence of lines')
    .option('--from <type>', 'the type of the input, whatever its extension', once)
    .option('--watch', 'take the files of a folder or a glob as they come or change')
    .option('--settle <seconds>', 'how long a watched file must be unchanged (2)', seconds)
    .option('--live <name=urn>', 'bind an input to a live source', repeatable)
    .option('--selector <json>', "a live source's settings and stop conditions", once)
    .option('--arg <[step.]option=value>', 'set an argument; @path reads a file', repeatable)
    .option('--control <fifo>', 'take STEP.OPTION=VALUE lines during the run', once)
    .optionsGroup('Results:')
    .option('-o, --output <dir>', 'write results as files in this folder', outputPath)
    .option('--name <[output=]template>', "name result files, as in '{dir}/{stem}.jpg'", repeatable)
    .option('--tag', 'start each line on stdout with its source and a tab')
    .option('--skip-existing', 'leave out files whose results are up to date')
    .option('--force', 'replace results that exist')
    .option('--append', 'add lines to results that exist')
    .option('--keep-intermediates <dir>', 'capture the values between chains', outputPath)
    .optionsGroup('Reporting:')
    .addOption(new Option('--progress <how>', 'how to show progress').choices(PROGRESS_CHOICES))
    .option('--stats', "end with each step's counts and times, and the bottleneck")
    .option('--trace <file>', 'write a timeline of the run, for Perfetto', outputPath)
    .option('--trace-frames <file>', "write the protocol's frames as JSON Lines", outputPath)
    .option('--events <file>', 'append events to a file as JSON Lines', outputPath)
    .option('--junit <file>', 'write a JUnit report, for a CI server', outputPath)
    .option('--no-history', 'leave this run out of the history')
    .optionsGroup('Running:')
    .addOption(
      new Option('-j, --jobs <n>', 'calls of each mapped step under way at once').argParser(
        positive,
      ),
    )
    .option('--workers <n>', 'processes for each mapped step', workers)
    .option('--deploy <file>', 'where and how wide steps run', once)
    .addOption(new Option('--runtime <name>', 'what a flow runs on').choices(RUNTIMES))
    .option('--keep-going', 'drop an item that fails, and carry on')
    .option('--max-failures <n>', 'end a run that has dropped or tolerated more than this', count)
    .option('--resume', 'store each finished result, and reuse those of earlier runs')
    .option(
      '--redo <step>',
      'with --resume, do this step again and replace what is stored',
      repeatable,
    );
  return addFrozenFlag(addCapFlags(command));
}

export function addGroupFlag(command: Command): Command {
  return command.option('--group <name>', 'the group of the deploy file that this host is', once);
}

/** Those that `run` has beyond `addRunFlags`. */
export function addRunOnlyFlags(command: Command): Command {
  return addGroupFlag(command)
    .addOption(new Option('--attached').hideHelp())
    .option('--to <type>', 'take no machine, and find one that gives this type', repeatable)
    .option('--explain', 'show the plan and run nothing, as `check` does')
    .option('--dry-run', 'the same as --explain; with --to, print the machine');
}

export function addCapFlags(command: Command): Command {
  command
    .optionsGroup('Caps:')
    .option('--dev-bin <path>', 'use the caps of a cartridge program', repeatable)
    .option('--module <file>', 'use the functions of a .js, .ts or .py file as caps', repeatable);
  return addConfigFlag(command);
}

export function addConfigFlag(command: Command): Command {
  return command.option(
    '--config <file>',
    "use this file, and not the project's capdag.toml",
    once,
  );
}

export function addFrozenFlag(command: Command): Command {
  return command.option('--frozen', 'use just what capdag.lock pins, and never change it');
}

export function hostOptionsOf(flags: CapFlags): HostOptions {
  const { devBin: cartridges, module: modules, config, fabric, frozen, offline } = flags;
  return { cartridges, modules, config, fabric, frozen, offline };
}

export function repeatable(value: string, earlier: string[] = []): string[] {
  earlier.push(value);
  return earlier;
}

/** Refuses a repeated flag, which would hide the first, and an empty path, which would mean `.`. */
export function once(value: string, earlier: string | undefined): string {
  if (earlier !== undefined) throw new InvalidArgumentError('It can be given only once.');
  if (value === '') throw new InvalidArgumentError('It cannot be empty.');
  return value;
}

function outputPath(value: string, earlier: string | undefined): string {
  if (value === '-') throw new InvalidArgumentError('It takes a path, and cannot be stdout.');
  return once(value, earlier);
}

export function positive(value: string): number {
  if (/^0*[1-9]\d{0,8}$/.test(value)) return Number(value);
  throw new InvalidArgumentError('It takes a whole number above 0.');
}

function count(value: string): number {
  if (/^\d{1,15}$/.test(value)) return Number(value);
  throw new InvalidArgumentError('It takes a whole number from 0 up.');
}

function seconds(value: string): number {
  if (/^(\d+|\d*\.\d+)$/.test(value) && Number(value) <= MAX_SETTLE_SECONDS) return Number(value);
  throw new InvalidArgumentError(`It takes seconds, from 0 to ${MAX_SETTLE_SECONDS}.`);
}

function workers(value: string): number {
  if (positive(value) <= MAX_WORKERS) return Number(value);
  throw new InvalidArgumentError(`It can be at most ${MAX_WORKERS}.`);
}
