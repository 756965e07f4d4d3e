import * as v from 'valibot';

import { endpoint } from './endpoint.js';

export const BOOLEAN_FLAGS = ['keep-going', 'resume', 'force', 'append', 'lines', 'watch'] as const;
export const RERUN_SWITCHES = ['keep-going', 'resume', 'force'] as const;
export type BooleanFlag = (typeof BOOLEAN_FLAGS)[number];
export const VARIABLE_NAME = /^[A-Za-z_]\w*$/;

const text = v.pipe(v.string(), v.excludes('\0', 'it cannot hold a NUL'));
const path = v.pipe(text, v.nonEmpty('it cannot be empty'));
const name = v.pipe(text, v.regex(/^[^-=][^=]*$/, 'that is not a name'));

/** `path` is a file, a folder or a glob, and `live` a source's URN. */
const input = v.strictObject({ name, kind: v.picklist(['path', 'text', 'live']), value: text });
const argument = v.strictObject({ name, kind: v.picklist(['path', 'text']), value: text });
const variables = v.record(
  v.pipe(v.string(), v.regex(VARIABLE_NAME, 'a variable is named with letters, digits and _')),
  // Valibot's own message would quote the value.
  v.pipe(v.string('its value must be text'), v.excludes('\0', 'it cannot hold a NUL')),
  'it must give a text for each name',
);

const STARTS = { role: 'member', needsTrust: true } as const;

/** Runs a machine as it is saved. A run that cannot start is recorded too, with the reason. */
export const launchRun = endpoint<{ id: string }>(
  'POST',
  '/api/runs/launch',
  STARTS,
)({
  machine: path,
  /** An input that is named several times gets a sequence. */
  inputs: v.optional(v.array(input)),
  /** The settings of the live sources, as JSON. */
  selector: v.optional(path),
  /** The type of the input, whatever its extension. */
  from: v.optional(path),
  /** Each is named `STEP.OPTION`. */
  args: v.optional(v.array(argument)),
  output: path,
  switches: v.optional(v.array(v.picklist(BOOLEAN_FLAGS))),
  variables: v.optional(variables),
});

export type Launch = v.InferOutput<typeof launchRun.input>;
export type LaunchValue = v.InferOutput<typeof input>;

export const launchFlow = endpoint<{ id: string }>(
  'POST',
  '/api/runs/launch-flow',
  STARTS,
)({
  flow: v.pipe(path, v.regex(/\.m?js$/i, 'a flow is a .mjs or .js file')),
  /** Its `process.argv.slice(2)`. */
  args: v.optional(v.array(text)),
  variables: v.optional(variables),
});

export const rerun = endpoint<{ id: string }>(
  'POST',
  '/api/runs/rerun',
  STARTS,
)({
  id: v.string(),
  isFailedOnly: v.optional(v.boolean()),
  output: v.optional(path),
  switches: v.optional(v.array(v.picklist(RERUN_SWITCHES))),
  variables: v.optional(variables),
});

/** The words after `capdag run`. No value in them can pass for a flag, stdin or notation. */
export function launchWords(launch: Launch): string[] {
  const { machine, inputs = [], selector, from, args = [], output, switches = [] } = launch;
  return [
    pathWord(machine),
    ...inputs.flatMap(({ name, kind, value }) => {
      if (kind === 'live') return ['--live', `${name}=${value}`];
      const isAmbiguous = /^([@=]|-$)/.test(value);
      const word = kind === 'path' ? `@${pathWord(value)}` : isAmbiguous ? `=${value}` : value;
      return ['--input', `${name}=${word}`];
    }),
    ...(selector === undefined ? [] : [`--selector=${selector}`]),
    ...(from === undefined ? [] : [`--from=${from}`]),
    ...args.flatMap(({ name, kind, value }) => [
      '--arg',
      `${name}=${kind === 'path' ? `@${pathWord(value)}` : value.replace(/^=*@/, '=$&')}`,
    ]),
    ...['-o', pathWord(output)],
    ...switches.map((each) => `--${each}`),
  ];
}

/** The same for a flow. */
export function flowWords({ flow, args = [] }: v.InferOutput<typeof launchFlow.input>): string[] {
  return [pathWord(flow), ...(args.length > 0 ? ['--', ...args] : [])];
}

function pathWord(path: string): string {
  return /^(-|\s*\[)/.test(path) ? `./${path}` : path;
}
