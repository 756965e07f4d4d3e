import { Failure, usage } from '../events/failure.js';
import { clipped } from './data-text.js';
import type { Sample } from './sample.js';
import type { Trial } from './trial.js';

/** Whether the saved tests pass, and the machine runs on the user's samples, for the files as they are now. */
export type Proof =
  | {
      readonly isProven: true;
      readonly test: string;
      readonly machine: string;
      /** What the test runs on, as in "the first 20 items of a.csv". */
      readonly sample: string;
      /** The start of what the machine gave. */
      readonly result: string;
      /** Sentences on what the test does not show. */
      readonly notes: readonly string[];
    }
  | {
      readonly isProven: false;
      /** One line, for the user. */
      readonly problem: string;
      /** The same with its details and what to do, for the model. */
      readonly reason: string;
    };

/** The files that a try had as its inputs, or else beside them. */
export function filesOf({ inputs }: Trial, role: 'bound' | 'beside'): string[] {
  const samples = role === 'bound' ? inputs.bound.map(([, sample]) => sample) : inputs.beside;
  return samples.flatMap(({ files }) => [...files.keys()]);
}

interface SampleCheck {
  readonly samples: readonly Sample[];
  /** The tries whose tests have just passed. */
  readonly tested: readonly Trial[];
  readonly tries: readonly Trial[];
  readonly runAgain: (trial: Trial) => Promise<Trial>;
}

/** Throws unless the tested machines run on all of the user's samples. Returns notes for the user. */
export async function checkSamples(check: SampleCheck): Promise<string[]> {
  const { samples, tested, runAgain } = check;
  const last = tested.at(-1)!;
  const { machine } = last;
  const tries = check.tries.filter((each) => tested.some((one) => one.machine === each.machine));
  const lastWith = (path: string, role: 'bound' | 'beside'): Trial | undefined =>
    [...tries, ...tested].findLast((trial) => filesOf(trial, role).includes(path));
  const paths = samples.flatMap(({ files }) => [...files.keys()]);
  const notes = new Set<string>();
  const untested = new Set<Trial>();
  for (const path of paths) {
    const trial = lastWith(path, 'bound') ?? lastWith(path, 'beside');
    if (trial === undefined) {
      const hint = 'call try_sample on it. If it is no input of the machine, name it in `beside`';
      throw usage(`${machine} has not been tried on the sample ${path}`, hint);
    }
    if (!tested.includes(trial)) untested.add(trial);
    const sample = samples.find(({ files }) => files.has(path))!;
    if (![...sample.files.keys()].some((each) => lastWith(each, 'bound')))
      notes.add(`${sample.path} was not an input of any try.`);
  }
  for (const earlier of untested) {
    const trial = await runAgain(earlier);
    if (trial.hasFailed || (trial.isEmpty && trial.exit !== 0)) {
      throw new Failure({
        kind: 'TestFailed',
        message: `${trial.machine} fails on ${trial.sampleText}`,
        context: [clipped(trial.messages, 3000)],
        hint: "it must work on the user's samples: mend it, and try it on them again",
      });
    }
    if (trial.isEmpty) notes.add(`It gives nothing for ${trial.sampleText}.`);
    else if (trial.exit !== 0) notes.add(`Some items fail in ${trial.sampleText}.`);
  }
  if (last.exit !== 0) notes.add('Some items fail in the test, which the machine tolerates.');
  if (paths.length > 0 && !filesOf(last, 'bound').some((path) => paths.includes(path)))
    notes.add("The test's sample is not one that you gave.");
  return [...notes];
}
