import { join } from 'node:path';

import { ignore } from '../async/waiting.js';
import { Failure, toFailure, usage } from '../events/failure.js';
import { pathIn } from '../io/path-in.js';
import { below, realPath, statIfExists } from '../io/paths.js';
import { rewrite } from '../io/rewrite.js';
import { writeAtomically } from '../io/write-atomically.js';
import { describeFailure } from '../report/failure-text.js';
import { Child } from './child.js';
import { Consent, type ConsentRequest } from './consent.js';
import { allAsData, asData } from './data-text.js';
import { CONFIG, projectOf } from './project.js';
import { type Sample, SAMPLE_ITEMS, sampleOf } from './sample.js';
import { SavedTest } from './saved-test.js';
import { Trial, type TrialInputs } from './trial.js';

export type { ConsentRequest };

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

/** Whether a test that `save_test` wrote passes for the files as they are now. */
export type Proof =
  | {
      readonly isProven: true;
      readonly test: string;
      readonly machine: string;
      /** The start of what the machine gave. */
      readonly result: string;
    }
  | {
      readonly isProven: false;
      /** A sentence for the model or the user. */ readonly reason: string;
    };

/** A folder in which a model writes and tries machines. */
export class Workspace {
  readonly folder: string;
  readonly samples: readonly string[];
  private readonly consent: Consent;
  private readonly tests = new Map<string, SavedTest>();
  private lastSuccess: Trial | undefined;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(private readonly options: WorkspaceOptions) {
    this.folder = realPath(options.folder);
    this.samples = options.samples ?? [];
    this.consent = new Consent(this.folder, options.consent);
  }

  /** Runs the saved tests again. All that are still in capdag.toml must pass. */
  proof(signal?: AbortSignal): Promise<Proof> {
    return this.inTurn(async (): Promise<Proof> => {
      let last: SavedTest | undefined;
      for (const test of this.tests.values()) {
        const state = await test.state();
        if (state === 'removed') continue;
        const hint = `call try_sample, and then save_test with the name ${test.name}`;
        if (state === 'changed') throw usage(`the test ${test.name} has been edited`, hint);
        await this.requirePass(test, hint, signal);
        last = test;
      }
      if (last === undefined) {
        const reason = `${CONFIG} has no saved test. Call try_sample, and then save_test.`;
        return { isProven: false, reason };
      }
      const result = allAsData(last.results);
      return { isProven: true, test: last.name, machine: last.trial.machine, result };
    }).catch((thrown): Proof => {
      signal?.throwIfAborted();
      return { isProven: false, reason: this.errorText(thrown) };
    });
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
  write(given: string, text: string): string {
    const path = pathIn(this.folder, given);
    const file = join(this.folder, path);
    const stats = statIfExists(file);
    if (this.isSample(path))
      throw usage(`${given} is the user's sample`, 'write a sample of your own to another path');
    if (stats && !stats.isFile()) throw usage(`${given} is not a file`);
    if (stats) rewrite(file, Buffer.from(text));
    else writeAtomically(file, text);
    this.consent.written.add(path);
    return path;
  }

  /** @internal */
  withChild<T>(signal: AbortSignal | undefined, work: (child: Child) => Promise<T>): Promise<T> {
    return Child.use({ folder: this.folder, seconds: this.options.seconds ?? 60, signal }, work);
  }

  /** @internal */
  async try(machine: string, inputs: TrialInputs, signal?: AbortSignal): Promise<Trial> {
    const project = await projectOf(this.folder, machine);
    await this.consent.require(project.effects);
    const trial = await this.withChild(signal, (child) =>
      Trial.run(this.folder, project, inputs, child),
    );
    if (!trial.hasFailed && !trial.isEmpty) this.lastSuccess = trial;
    return trial;
  }

  /** @internal A test that does not pass is not kept. */
  async saveTest(name: string, signal?: AbortSignal): Promise<SavedTest> {
    if (this.lastSuccess === undefined)
      throw usage('no try has succeeded yet', 'call try_sample until it gives the right result');
    const test = new SavedTest(this.folder, name, this.lastSuccess);
    if (this.isSample(`${test.place}/input`) || this.isSample(`${test.place}/expected`))
      throw usage(`${test.place} holds the user's sample`, 'give the test another name');
    const undo = await test.write(this.tests.has(name));
    try {
      const hint =
        'nothing was saved. If you changed a file after the try, call try_sample again. A result must be the same in every run: no times, random values or unsorted rows';
      await this.requirePass(test, hint, signal);
    } catch (thrown) {
      undo();
      throw thrown;
    }
    this.tests.delete(name);
    this.tests.set(name, test);
    return test;
  }

  private async requirePass(test: SavedTest, hint: string, signal?: AbortSignal): Promise<void> {
    const { effects } = await projectOf(this.folder, test.trial.machine);
    await this.consent.require(effects);
    const differences = await this.withChild(signal, (child) =>
      test.differences(child, effects.reasons.length === 0),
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
