import { Readable, Stream, type Writable } from 'node:stream';

import { MediaUrn } from '../caps/media-urn.js';
import { MAX_WORKERS } from '../deploy/limits.js';
import { usage } from '../events/failure.js';
import { didYouMean } from '../events/suggest.js';
import { code } from '../notation/refuse.js';
import { LiveReference } from '../values/live-selector.js';

/** A string is text. A path is a file, a folder, a glob, or `-` for `stdin`. */
export type InputSpec = string | Uint8Array | { readonly path: string } | LiveReference;

export type ArgumentSpec = string | number | boolean | { readonly path: string };

/** An object, a `Map` or a list of pairs. An array of values is a sequence. */
export type ByName<T> =
  | Readonly<Record<string, T | readonly T[]>>
  | ReadonlyMap<string, T | readonly T[]>
  | readonly (readonly [name: string, value: T | readonly T[]])[];

/** What to run, on what, and where its results go. Paths start at the current folder. */
export interface RunSpec {
  /** The path of a machine, notation in brackets, or any notation as `text`. */
  readonly machine: string | { readonly text: string };

  /** Files, folders and globs, for the inputs that are not named. */
  readonly files?: readonly string[];
  readonly inputs?: ByName<InputSpec>;
  /** A file with a list of paths. */
  readonly filesFrom?: string;
  /** What `-` stands for, and what the one input that is left gets. A stream is destroyed at the end. */
  readonly stdin?: Readable | 'inherit';
  /** Gives `stdin` or the files as one sequence of lines. */
  readonly lines?: boolean;
  /** The type of the input, whatever its extension. */
  readonly from?: string | MediaUrn;
  /** NULs separate listed paths, and the items on `stdout`. */
  readonly null?: boolean;
  /** Makes the folders and globs a feed of the files that come or change. */
  readonly watch?: boolean;
  /** The seconds for which a watched file must be unchanged before it is taken. The default is 2. */
  readonly settle?: number;
  /** By `OPTION` or `STEP.OPTION`. */
  readonly args?: ByName<ArgumentSpec>;
  /** A FIFO that takes `STEP.OPTION=VALUE` lines during the run. */
  readonly control?: string;

  /** The folder for result files. With neither this nor `stdout`, results are kept in memory. */
  readonly output?: string;
  /** Gets the only output, or else the paths of the result files. It is not ended. */
  readonly stdout?: Writable;
  /** `[OUTPUT=]TEMPLATE`s that name the result files. */
  readonly names?: readonly string[];
  /** Starts each line on `stdout` with its source and a tab. */
  readonly tag?: boolean;
  /** Leaves out an input file whose results are not older than it, and replaces those of the others. */
  readonly skipExisting?: boolean;
  /** Replaces results that exist. */
  readonly force?: boolean;
  /** Adds lines to the results that exist. */
  readonly append?: boolean;
  /** The folder for the values between chains. */
  readonly keepIntermediates?: string;

  /** How many calls of each mapped step may be under way at once. */
  readonly jobs?: number;
  /** Processes for each mapped step. */
  readonly workers?: number;
  /** Drops an item that fails, and carries on. */
  readonly keepGoing?: boolean;
  /** Ends a run that has dropped or tolerated more failures than this. */
  readonly maxFailures?: number;
  /** Keeps each finished result, and reuses those of earlier runs. */
  readonly resume?: boolean;
  /** With `resume`: the steps that run in spite of their stored results, and replace those. */
  readonly redo?: readonly string[];
  /** False leaves the run out of the history. */
  readonly history?: boolean;
  /** The path of a deploy file. Its groups must be serving. */
  readonly deploy?: string;

  /** Paths of JavaScript, TypeScript or Python modules whose functions are caps. */
  readonly modules?: readonly string[];
  /** Paths of cartridge programs. */
  readonly cartridges?: readonly string[];
  /** The path of a `capdag.toml`, or its `text`. The default is the one beside the machine. */
  readonly config?: string | { readonly text: string };
  /** The URL of a fabric, in place of the one that `[registry]` names. */
  readonly fabric?: string;
  /** Uses just what `capdag.lock` pins. */
  readonly frozen?: boolean;
  readonly offline?: boolean;
}

export function entriesOf<T>(all: ByName<T> = {}): (readonly [string, T | readonly T[]])[] {
  return Symbol.iterator in all ? [...all] : Object.entries(all);
}

export const MAX_SETTLE_SECONDS = 86_400;

type SpecRule = readonly [expected: string, fits: (value: unknown) => boolean];

const isText = (value: unknown): boolean => typeof value === 'string' && value !== '';
const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null;
const hasOnly = (value: unknown, key: string): boolean =>
  isObject(value) && Object.keys(value).join() === key && typeof value[key] === 'string';
const isByName = (value: unknown): boolean =>
  Array.isArray(value)
    ? value.every((pair) => Array.isArray(pair) && typeof pair[0] === 'string')
    : value instanceof Map ||
      (isObject(value) && !(Symbol.iterator in value) && !('then' in value));
const upTo = (max: number): SpecRule => [
  `a whole number from 1 to ${max}`,
  (value) => Number.isInteger(value) && Number(value) >= 1 && Number(value) <= max,
];

const FLAG: SpecRule = ['true or false', (value) => typeof value === 'boolean'];
const PATH: SpecRule = ['a path', isText];
const PATH_OR_TEXT: SpecRule = [
  'a path or { text }',
  (value) => isText(value) || hasOnly(value, 'text'),
];
const PATHS: SpecRule = [
  'an array of paths',
  (value) => Array.isArray(value) && value.every(isText),
];
const INPUT: SpecRule = [
  'text, bytes, { path } or an array of those (a stream goes in `stdin`)',
  (value) =>
    typeof value === 'string' ||
    value instanceof Uint8Array ||
    value instanceof LiveReference ||
    hasOnly(value, 'path'),
];
const ARGUMENT: SpecRule = [
  'text, a number, true, false, { path } or an array of those (JSON goes as text)',
  (value) =>
    /string|boolean/.test(typeof value) || Number.isFinite(value) || hasOnly(value, 'path'),
];

const RULES: Readonly<Record<keyof RunSpec, SpecRule>> = {
  machine: PATH_OR_TEXT,
  files: PATHS,
  inputs: ['an object with a value for each name (paths alone go in `files`)', isByName],
  filesFrom: PATH,
  stdin: ["a Readable or 'inherit'", (value) => value === 'inherit' || value instanceof Readable],
  lines: FLAG,
  from: ['a type, such as "csv"', (value) => isText(value) || value instanceof MediaUrn],
  null: FLAG,
  watch: FLAG,
  settle: [
    `seconds, from 0 to ${MAX_SETTLE_SECONDS}`,
    (value) => typeof value === 'number' && value >= 0 && value <= MAX_SETTLE_SECONDS,
  ],
  args: ['an object with a value for each argument', isByName],
  control: PATH,
  output: PATH,
  stdout: ['a Writable', (value) => value instanceof Stream && 'write' in value],
  names: ['an array of templates', PATHS[1]],
  tag: FLAG,
  skipExisting: FLAG,
  force: FLAG,
  append: FLAG,
  keepIntermediates: PATH,
  jobs: upTo(999_999_999),
  workers: upTo(MAX_WORKERS),
  keepGoing: FLAG,
  maxFailures: [
    'a whole number from 0 up',
    (value) => Number.isInteger(value) && Number(value) >= 0,
  ],
  resume: FLAG,
  redo: ['an array of step names', PATHS[1]],
  history: FLAG,
  deploy: PATH,
  modules: PATHS,
  cartridges: PATHS,
  config: PATH_OR_TEXT,
  fabric: ['a URL, as text', isText],
  frozen: FLAG,
  offline: FLAG,
};

/** Throws for what the types would refuse, since the library is also called from JavaScript. */
export function checkSpec(spec: RunSpec): void {
  if (!isObject(spec)) throw usage('`startRun` takes an object', "write { machine: 'a.machine' }");
  const keys = Object.keys(RULES);
  for (const [key, value] of Object.entries({ machine: undefined, ...(spec as object) })) {
    if (!keys.includes(key)) {
      const hint = didYouMean(key, keys, `its keys are ${keys.join(', ')}`);
      throw usage(`the spec of a run has no key ${code(key)}`, hint);
    }
    if (value !== undefined || key === 'machine') check(key, value, RULES[key as keyof RunSpec]);
  }
  for (const [key, rule] of [['inputs', INPUT] as const, ['args', ARGUMENT] as const]) {
    for (const [name, values] of entriesOf<unknown>(spec[key])) {
      for (const value of [values].flat()) check(`${key}.${name}`, value, rule);
    }
  }
}

function check(key: string, value: unknown, [expected, fits]: SpecRule): void {
  if (fits(value)) return;
  throw usage(`${code(key)} must be ${expected}, not ${describe(value)}`);
}

/** Text and objects are not quoted: they may be long, or secret. */
function describe(value: unknown): string {
  if (value === undefined || value === null) return String(value);
  if (typeof value === 'number' || typeof value === 'boolean') return String(value);
  if (value === '') return 'empty';
  return `this ${Array.isArray(value) ? 'array' : typeof value}`;
}
