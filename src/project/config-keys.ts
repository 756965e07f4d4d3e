import { CHANNELS } from '../registry/settings.js';
import { SCHEDULE_KEYS, SCHEDULE_NAME } from './schedule-keys.js';
import {
  atMost,
  choice,
  count,
  exitStatus,
  exitStatuses,
  flag,
  limited,
  named,
  onDemand,
} from './toml-keys.js';
import { required, scalar, schemaOf, seconds, table, text, texts } from './toml-keys.js';

/* The keys of capdag.toml. The file is read with these, and its JSON Schema is made from them. */

const NAME = [
  /^[A-Za-z_][\w-]*$/,
  'is no name that a machine can use',
  'a name has letters, digits, _ and -, and starts with a letter or _',
] as const;
const VARIABLE = /^[A-Za-z_]\w*$/;
const RUN_HINT = 'write it as in run = ["tr", "a-z", "A-Z"]; for a shell, ["sh", "-c", "…"]';
const TYPE = 'text, json, csv, bytes, a file extension or a media URN';

export const ARGUMENT_KEYS = {
  default: scalar('The value if the machine and the run give none.'),
  required: flag('Whether a value must be given. It must, unless there is a default.'),
  type: text(`Passes the value as the path of a file of this type: ${TYPE}.`),
  description: text('One line on what it is for.'),
};

export const VARIABLE_VALUE = scalar(
  'Its value. {env.NAME} stands for a variable of capdag itself.',
);

export const COMMAND_KEYS = {
  run: required(
    limited(
      texts(
        'The program and its arguments, one text each. No shell reads them.',
        'a list of words, each in quotes, as in ["tr", "a-z", "A-Z"] or ["sh", "-c", "…"]',
      ),
      { minItems: 1 },
      ([program]) => !program && ['names no program', RUN_HINT],
    ),
    RUN_HINT,
  ),
  in: text(`The type of the input: ${TYPE}. "void" makes a source.`),
  out: text(`The type of the result: ${TYPE}. "same" is the input's, and "void" makes a sink.`),
  args: named(
    'Its arguments, each a default or a table.',
    { anyOf: [ARGUMENT_KEYS.default.schema, schemaOf(ARGUMENT_KEYS)] },
    NAME,
  ),
  stdin: flag('Whether the input goes to stdin. It does, unless a word stands for it.'),
  cwd: text('The folder that it runs in, relative to this file.'),
  env: named('Variables to add to its environment.', VARIABLE_VALUE.schema, [
    /^[^=\s]+$/,
    'is no name of a variable',
  ]),
  ok_exit: exitStatuses('The exit statuses that count as success. The default is [0].'),
  concurrency: count('Calls at once. The default is the number of cores.'),
  timeout: seconds('Seconds that one call may take.'),
  lines: flag('The result is a sequence of lines.'),
  live: flag('True makes it a feed, and false a job. The default is as `lines`.'),
  resume: flag('Whether --resume may reuse its results.'),
  depends: texts('More files, globs and $VARIABLES for the resume key.'),
  version: text('Stands for its code in the resume key.'),
  description: text('One line on what it does.'),
};

export const TEST_KEYS = {
  machine: required(
    text('A machine file, or notation in brackets.'),
    'add machine = "NAME.machine"',
  ),
  args: texts('The inputs and flags, as they follow the machine in `capdag run`.'),
  stdin: text('Text to pipe in.'),
  timeout: seconds('Seconds that the run may take.'),
  stdout: text('All that the run must print on stdout.'),
  exit: exitStatus('The status that the run must exit with. The default is 0.'),
  files: text('A folder with just the result files that the run must write.'),
  link: texts('Files and folders to use in place, and not in a copy. The run can change them.'),
};

export const REGISTRY_KEYS = {
  url: text("The URL of the registry's manifest."),
  fabric: text('The URL of its definitions of caps and types.'),
  fabric_version: count('Uses this version of the fabric, and not the latest.'),
  channel: choice('The default is "release".', CHANNELS),
  keys: texts('The public root keys that must have signed it.'),
  timeout: atMost(3600, seconds('Seconds that a request may be silent.')),
};

export const CONFIG_KEYS = {
  commands: named('Programs to use as caps, by name.', schemaOf(COMMAND_KEYS), NAME),
  modules: texts('Files whose functions are caps.'),
  python: text(
    'The interpreter of Python modules, or a virtual environment. The default is .venv, else python3.',
  ),
  cartridges: texts('Cartridge programs.'),
  include: texts('Other capdag.toml files, whose caps are added.'),
  secrets: limited(
    texts('Environment variables whose values are masked in all that capdag prints or records.'),
    { items: { type: 'string', pattern: VARIABLE.source } },
    (names) =>
      !names.every((name) => VARIABLE.test(name)) && [
        'must list the names of environment variables',
        'write secrets = ["TOKEN"], with no $ and no value',
      ],
  ),
  registry: table('Where to look for a cap that is not on this host.', REGISTRY_KEYS),
  tests: named('What `capdag test` runs, by name.', schemaOf(TEST_KEYS)),
  schedules: onDemand(
    named('Machines to run at set times, by name.', schemaOf(SCHEDULE_KEYS), SCHEDULE_NAME),
  ),
};
