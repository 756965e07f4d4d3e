import { join } from 'node:path';

import { ignore } from '../async/waiting.js';
import { Failure, toFailure, usage } from '../events/failure.js';
import { pathIn } from '../io/path-in.js';
import { below, realPath } from '../io/paths.js';
import { describeFailure } from '../report/failure-text.js';
import { Child } from './child.js';
import { Consent, type ConsentRequest } from './consent.js';
import { allAsData, asData } from './data-text.js';
import { machineSetupOf } from './project.js';
import { checkSamples, filesOf, type Proof } from './proof.js';
import { type Sample, SAMPLE_ITEMS, sampleOf } from './sample.js';
import { differencesOf, SavedTest } from './saved-test.js';
import { concealedBytes } from './secrets.js';
import { Trial, type TrialInputs } from './trial.js';
import { ModelFiles } from './model-files.js';

export type { ConsentRequest, Proof };

export interface WorkspaceOptions {
  /** Every path stays inside it. */
  readonly folder: string;
  /** Asked before anything runs but pure bundled caps, and once for the same content. */
  readonly consent: (request: ConsentRequest) => Promise<boolean>;
  /** The user's samples: files or folders inside `folder`, relative to it. They cannot be written. */
  readonly samples?: readonly string[];
  /** How long one run may take. The default is 60. */
  readonly seconds?: number;
}

/** A folder in which a model writes and tries machines. */
export class Workspace {
  readonly folder: string;
  readonly samples: readonly string[];
  /** @internal */
  readonly consent: Consent;
  /** @internal */
  readonly written: ModelFiles;
  /** @internal The last to be saved comes last. */
  readonly tests = new Map<string, SavedTest>();
  /** The last try of each machine on each set of samples, the newest last. */
  private readonly tries = new Map<string, Trial>();
  /** Undefined unless the very last try gave a result. */
  private lastSuccess: Trial | undefined;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(private readonly options: WorkspaceOptions) {
    this.folder = realPath(options.folder);
    this.samples = options.samples ?? [];
    this.written = new ModelFiles(this.folder);
    this.consent = new Consent(this.folder, this.written.texts, options.consent);
  }

  /** Runs the saved tests again, and the tries on the user's samples that no test covers. */
  proof(signal?: AbortSignal): Promise<Proof> {
    return this.inTurn(async (): Promise<Proof> => {
      const passed: SavedTest[] = [];
      for (const test of this.tests.values()) {
        const state = await test.state();
        if (state === 'removed') continue;
        const hint = `call try_sample, and then save_test with the name ${test.name}`;
        if (state === 'changed') throw usage(`the test ${test.name} has been edited`, hint);
        await this.requirePass(test, hint, signal);
        passed.push(test);
      }
      const last = passed.at(-1);
      if (last === undefined) {
        const problem =
          this.tests.size === 0
            ? 'no try has been saved as a test'
            : 'the test that was saved is no longer in capdag.toml';
        throw usage(problem, 'call try_sample, and then save_test');
      }
      const notes = await checkSamples({
        samples: await Promise.all(this.samples.map((path) => this.sampleOf(path))),
        tested: passed.map(({ trial }) => trial),
        tries: [...this.tries.values()],
        runAgain: ({ machine, inputs }) => this.run(machine, inputs, signal),
      });
      const { machine, sampleText: sample } = last.trial;
      const result = allAsData(last.results);
      return { isProven: true, test: last.name, machine, sample, result, notes };
    }).catch((thrown) => this.unproven(thrown, signal));
  }

  /** @internal */
  unproven(thrown: unknown, signal: AbortSignal | undefined): Proof {
    signal?.throwIfAborted();
    const problem = this.withRelativePaths(toFailure(thrown).message).split('\n')[0]!;
    return { isProven: false, problem, reason: this.errorText(thrown) };
  }

  /** @internal Calls take turns, so that no file is written between a yes and the run. */
  inTurn<T>(work: () => T | Promise<T>): Promise<T> {
    const result = this.queue.then(work);
    this.queue = result.catch(ignore);
    return result;
  }

  /** @internal */
  errorText(thrown: unknown): string {
    const failure = toFailure(thrown);
    const lines = [failure, ...failure.others].flatMap((each) => describeFailure(each));
    return this.withRelativePaths(lines.join('\n'));
  }

  /** @internal */
  withRelativePaths(text: string): string {
    return text.replaceAll(`${this.folder}/`, '');
  }

  /** @internal */
  isSample(path: string): boolean {
    const real = (each: string): string => realPath(join(this.folder, each));
    return this.samples.some((sample) => below(real(sample), `${real(path)}/`) !== undefined);
  }

  /** @internal Whatever path leads there, a user's sample gives no more than its first items. */
  async sampleOf(given: string): Promise<Sample> {
    const sample = await sampleOf(this.folder, given);
    const files = new Map(sample.files);
    let { isCut } = sample;
    const theirs = [...files.keys()].filter((path) => this.isSample(path));
    const roots = theirs.length > 0 ? this.samples : [];
    const first = await Promise.all(roots.map((path) => sampleOf(this.folder, path)));
    for (const path of theirs) {
      const bytes = first.find((each) => each.files.has(path))?.files.get(path);
      if (!bytes) throw usage(`${path} is not among the first ${SAMPLE_ITEMS} files of the sample`);
      if (bytes.length >= files.get(path)!.length) continue;
      files.set(path, bytes);
      isCut = true;
    }
    return { ...sample, files, isCut };
  }

  /** @internal Returns the path that it wrote. */
  async write(given: string, text: string): Promise<string> {
    const path = pathIn(this.folder, given);
    if (this.isSample(path))
      throw usage(`${given} is the user's sample`, 'write a sample of your own to another path');
    await this.written.write(path, text);
    return path;
  }

  /** @internal */
  withChild<T>(signal: AbortSignal | undefined, work: (child: Child) => Promise<T>): Promise<T> {
    return Child.use({ folder: this.folder, seconds: this.options.seconds ?? 60, signal }, work);
  }

  /** @internal Whatever goes wrong in it, no earlier try can be saved afterwards. */
  async try(
    machine: string,
    readInputs: () => Promise<TrialInputs>,
    signal?: AbortSignal,
  ): Promise<Trial> {
    this.lastSuccess = undefined;
    const trial = await this.run(machine, await readInputs(), signal);
    const [bound, beside] = [filesOf(trial, 'bound'), filesOf(trial, 'beside')];
    for (const path of bound) this.written.data.add(path);
    const key = JSON.stringify([trial.machine, bound, beside]);
    this.tries.delete(key);
    this.tries.set(key, trial);
    if (!trial.hasFailed && !trial.isEmpty) this.lastSuccess = trial;
    return trial;
  }

  /** @internal A test that does not pass is not kept. */
  async saveTest(name: string, signal?: AbortSignal): Promise<SavedTest> {
    if (this.lastSuccess === undefined) {
      const hint = 'call try_sample until it gives the right result';
      throw usage('no try has succeeded, or the last one failed', hint);
    }
    const test = new SavedTest(this.folder, name, this.lastSuccess);
    if (this.isSample(`${test.place}/input`) || this.isSample(`${test.place}/expected`))
      throw usage(`${test.place} holds the user's sample`, 'give the test another name');
    const undo = await test.write(this.tests.get(name));
    try {
      const hint =
        'nothing was saved. If you changed a file after the try, call try_sample again. A result must be the same in every run: no times, random values or unsorted rows';
      await this.requirePass(test, hint, signal);
    } catch (thrown) {
      undo();
      throw thrown;
    }
    this.written.noteTest(name);
    this.tests.delete(name);
    this.tests.set(name, test);
    return test;
  }

  private async run(machine: string, inputs: TrialInputs, signal?: AbortSignal): Promise<Trial> {
    const project = await machineSetupOf(this.folder, machine);
    await this.consent.require(project.effects);
    // A test keeps a copy of its sample, which must hold no secret. They are all known only now.
    const safe = (sample: Sample): Sample => ({
      ...sample,
      files: new Map([...sample.files].map(([path, bytes]) => [path, concealedBytes(bytes)])),
    });
    const bound = inputs.bound.map(([name, sample]) => [name, safe(sample)] as const);
    const used = { ...inputs, bound, beside: inputs.beside.map(safe) };
    return this.withChild(signal, (child) => Trial.run(this.folder, project, used, child));
  }

  private async requirePass(test: SavedTest, hint: string, signal?: AbortSignal): Promise<void> {
    const { effects } = await machineSetupOf(this.folder, test.trial.machine);
    await this.consent.require(effects);
    const differences = await this.withChild(signal, (child) =>
      differencesOf(test.name, child, effects.reasons.length === 0 ? ['--offline'] : []),
    );
    if (differences === undefined) return;
    const context = [asData('differences', Buffer.from(differences), 3000)];
    throw new Failure({
      kind: 'TestFailed',
      message: `the test ${test.name} fails`,
      context,
      hint,
    });
  }
}
