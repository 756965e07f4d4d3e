import * as v from 'valibot';

import { usage } from '../../events/failure.js';
import { allAsData, clipped } from '../data-text.js';
import { SAMPLE_ITEMS, type Sample } from '../sample.js';
import type { Trial, TrialInputs } from '../trial.js';
import { MAX_MESSAGES } from './check.js';
import { defineTool, text } from './define.js';

const MAX_INPUTS = 10;
const NAME = /^[A-Za-z_][\w-]{0,63}$/;
const NAME_RULE = 'A name has letters, digits, _ and -, and starts with a letter.';

export const trySample = defineTool({
  name: 'try_sample',
  description: `Runs a machine on the first ${SAMPLE_ITEMS} items of a sample (lines, CSV rows, JSON values, or files of a folder), and shows its results or errors. Time and output are limited. An empty result is an error. A machine with a command, a module, fetch or open runs only if the user allows it.`,
  isReadOnly: false,
  input: {
    machine: text('The path of a .machine file.'),
    sample: v.optional(
      text('A file or folder, for a machine with one input. Each file of a folder is one item.'),
    ),
    inputs: v.optional(
      v.pipe(
        v.record(v.string(), v.string()),
        v.description(
          'For a machine with several inputs: a file or folder for each input node, as in {"orders": "orders.csv", "people": "people.json"}.',
        ),
      ),
    ),
    lines: v.optional(
      v.pipe(
        v.boolean(),
        v.description('Gives the sample as a sequence of lines. Prefer a `lines` step.'),
      ),
    ),
    beside: v.optional(
      v.pipe(
        v.array(v.string()),
        v.description(
          'Files or folders that are no input, such as those that the sample names for `open`.',
        ),
      ),
    ),
  },
  async run({ machine, sample, inputs = {}, lines = false, beside = [] }, workspace, signal) {
    const read = (path: string): Promise<Sample> => workspace.sampleOf(path);
    const given = [...(sample ? [[undefined, sample] as const] : []), ...Object.entries(inputs)];
    const readInputs = async (): Promise<TrialInputs> => {
      if (given.length + beside.length > MAX_INPUTS)
        throw usage(`a try takes at most ${MAX_INPUTS} files and folders`);
      const stray = Object.keys(inputs).find((name) => !NAME.test(name));
      if (stray !== undefined) throw usage(`${stray} is no name of an input`, 'check lists them');
      const bound = await Promise.all(
        given.map(async ([name, path]) => [name, await read(path)] as const),
      );
      return { bound, beside: await Promise.all(beside.map(read)), lines };
    };
    const trial = await workspace.try(machine, readInputs, signal);
    return {
      text: workspace.withRelativePaths(report(trial).filter(Boolean).join('\n')),
      isError: trial.hasFailed || trial.isEmpty,
    };
  },
});

function report(trial: Trial): string[] {
  const messages = clipped(trial.messages, MAX_MESSAGES);
  const on = trial.sampleText && ` on ${trial.sampleText}`;
  if (trial.hasFailed) {
    const hint = 'hint: in try_sample, `sample` or `inputs` stands for --input';
    return [`The run${on} failed.`, messages, messages.includes('--input') ? hint : ''];
  }
  if (trial.isEmpty) {
    return [
      `error: the run${on} gave an empty result, which is not success`,
      messages,
      'hint: compare the patterns, fields and filters with the sample (read_file). If none of these items should pass, write a small sample of the same form with some that should, and try that',
    ];
  }
  return [
    `Ran ${trial.machine}${on}.`,
    trial.exit === 0 ? '' : 'Some items failed, which the machine tolerates (exit status 3).',
    messages,
    allAsData(trial.movedTo('.').results),
    'If this is what the user asked for, call save_test.',
  ];
}

export const saveTest = defineTool({
  name: 'save_test',
  description:
    'Keeps the last try_sample, which must have succeeded, as a test: adds [tests.NAME] to capdag.toml, saves the sample and the results under tests/NAME/, and runs it as `capdag test` does. The work is done when this passes. After any change, try again and save under the same name. Do not write tests by hand.',
  isReadOnly: false,
  input: {
    name: v.pipe(v.string(), v.regex(NAME, NAME_RULE), v.description('Such as "top-words".')),
  },
  async run({ name }, workspace, signal) {
    const { place, trial } = await workspace.saveTest(name, signal);
    const on = trial.sampleText && ` on ${trial.sampleText}`;
    return `The test ${name} of ${trial.machine}${on} passes. It is in capdag.toml, and its files are in ${place}/.`;
  },
});
