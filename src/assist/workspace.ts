import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { parse } from 'smol-toml';

import { ignore } from '../async/waiting.js';
import { Failure, toFailure, usage } from '../events/failure.js';
import { below, realPath, statIfExists } from '../io/paths.js';
import { rewrite } from '../io/rewrite.js';
import { writeAtomically } from '../io/write-atomically.js';
import { tomlTextOf } from '../project/toml-file.js';
import { describeFailure } from '../report/failure-text.js';
import { Child } from './child.js';
import { allAsData, asData } from './data-text.js';
import { pathIn } from './folder.js';
import { CONFIG, type Effects, projectOf } from './project.js';
import { SavedTest } from './saved-test.js';
import { Trial, type TrialInputs } from './trial.js';

/** What would run, for the user to read before it does. */
export interface ConsentRequest {
  /** Each is a phrase, such as "runs the command `flip`". */
  readonly reasons: readonly string[];
  /** The code and commands. They are a model's text, so escape them for a terminal. */
  readonly files: readonly { readonly path: string; readonly text: string }[];
}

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
  private readonly written = new Set<string>();
  /** The reasons and the contents that have had a yes. */
  private readonly allowed = new Set<string>();
  private readonly tests = new Map<string, SavedTest>();
  private lastSuccess: Trial | undefined;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(private readonly options: WorkspaceOptions) {
    this.folder = realPath(options.folder);
    this.samples = options.samples ?? [];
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
    this.written.add(path);
    return path;
  }

  /** @internal */
  withChild<T>(signal: AbortSignal | undefined, work: (child: Child) => Promise<T>): Promise<T> {
    return Child.use({ folder: this.folder, seconds: this.options.seconds ?? 60, signal }, work);
  }

  /** @internal */
  async try(machine: string, inputs: TrialInputs, signal?: AbortSignal): Promise<Trial> {
    const project = await projectOf(this.folder, machine);
    await this.requireConsent(project.effects);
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
    await this.requireConsent(effects);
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

  private async requireConsent({ reasons, files: named }: Effects): Promise<void> {
    if (reasons.length === 0) return;
    // Code can import or run any file, so all that the model wrote is shown with it.
    const others = [...this.written].filter((path) => !path.endsWith('.machine'));
    const fresh = [...new Set([...named, ...others])]
      .filter((path) => statIfExists(join(this.folder, path))?.isFile())
      .map((path) => ({ path, text: readFileSync(join(this.folder, path), 'utf8') }))
      .map((file) => ({ file, key: this.keyOf(file.path, file.text) }))
      .filter(({ key }) => key !== undefined && !this.allowed.has(key));
    if (fresh.length === 0 && reasons.every((reason) => this.allowed.has(reason))) return;
    if (!(await this.options.consent({ reasons, files: fresh.map(({ file }) => file) }))) {
      throw new Failure({
        kind: 'NotAllowed',
        message: `the user has not allowed this run, which ${reasons.join(', and ')}`,
        hint: 'use only bundled caps other than `fetch` and `open`, with no `modules` in capdag.toml, or tell the user why more is needed',
      });
    }
    for (const key of [...reasons, ...fresh.map(({ key }) => key!)]) this.allowed.add(key);
  }

  /** Saving a test changes capdag.toml, but not what runs. One with only tests has no key. */
  private keyOf(path: string, text: string): string | undefined {
    if (path !== CONFIG) return `${path}\0${text}`;
    try {
      const values = { ...parse(tomlTextOf(join(this.folder, path))), tests: undefined };
      return Object.keys(values).length > 1 ? `${path}\0${JSON.stringify(values)}` : undefined;
    } catch {
      return `${path}\0${text}`;
    }
  }
}
