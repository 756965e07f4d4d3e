import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';

import { parse } from 'smol-toml';
import * as v from 'valibot';

import { Failure, usage } from '../../events/failure.js';
import { tomlTextOf } from '../../project/toml-file.js';
import { Child } from '../child.js';
import { asData, decodeIfText } from '../data-text.js';
import { CONFIG, type Effects, machineSetupOf } from '../project.js';
import { differencesOf } from '../saved-test.js';
import { holdsSecret } from '../secrets.js';
import { TEST_DATA } from '../sources.js';
import { defineTool, text } from '../tools/define.js';
import type { Tool } from '../tools/tool.js';
import type { Proof, Workspace } from '../workspace.js';
import { testsIn } from '../model-files.js';
import type { Change } from './changes.js';
import type { Scratch } from './scratch.js';

/** A test that runs a machine file, with no flag that could load code. */
const PLAIN_TEST = v.object({
  machine: v.pipe(v.string(), v.endsWith('.machine')),
  args: v.optional(v.array(v.pipe(v.string(), v.regex(/^(?!-)|^(--(input|arg|name|lines)|-o)$/)))),
});

/** Judges a model's work as a whole: its own proof, the project's earlier tests, and secrets. */
export class Review {
  /** The tests that the project had at the start. */
  private readonly tests: Record<string, unknown>;
  private readonly updated = new Set<string>();

  constructor(
    private readonly workspace: Workspace,
    private readonly scratch: Scratch,
  ) {
    this.tests = testsIn(CONFIG, () => tomlTextOf(join(scratch.folder, CONFIG)));
  }

  changes(): Promise<Change[]> {
    const { written, tests } = this.workspace;
    const saved = [...tests.values()].flatMap(({ paths }) => paths);
    return this.scratch.changes([...written.texts.keys(), ...saved]);
  }

  async proof(signal: AbortSignal): Promise<Proof> {
    const proof = await this.workspace.proof(signal);
    if (!proof.isProven) return proof;
    try {
      const changes = await this.changes();
      const leak = changes.find(
        ({ before, after }) => after && holdsSecret(after) && !(before && holdsSecret(before)),
      );
      if (leak) throw usage(`${leak.path} holds a secret`, 'write no secret to any file');
      const notes = changes.every(isHarmless) ? [] : await this.runEarlierTests(changes, signal);
      const updated = [...this.updated].map(
        (name) => `Your test ${name} now expects a new result.`,
      );
      return { ...proof, notes: [...proof.notes, ...updated, ...notes] };
    } catch (thrown) {
      return this.workspace.unproven(thrown, signal);
    }
  }

  /** Only a build has this tool, since there the user sees the diff before anything is replaced. */
  get updateTest(): Tool {
    return defineTool({
      name: 'update_test',
      description:
        "Makes a test that the project already had expect what its machine gives now. Use it only if the user asked for that very change to that machine. The test's inputs stay.",
      isReadOnly: false,
      input: { name: text('The NAME of [tests.NAME].') },
      run: async ({ name }, workspace, signal) => {
        if (!Object.hasOwn(this.tests, name))
          throw usage(`the project had no test ${name}`, 'for a test of your own, use save_test');
        const { machine } = this.tests[name] as { machine?: unknown };
        if (typeof machine !== 'string' || !workspace.written.texts.has(join(machine)))
          throw usage(`you have not changed the machine of ${name}`, 'keep what that machine does');
        await workspace.consent.require(await this.effectsOf(name));
        await this.requirePass(name, signal, ['--update']);
        this.updated.add(name);
        return `The test ${name} now expects what ${machine} gives.`;
      },
    })(this.workspace);
  }

  /** Throws if one passed before the changes, and fails now. Returns notes for the user. */
  private async runEarlierTests(changes: Change[], signal: AbortSignal): Promise<string[]> {
    const notes: string[] = [];
    let before: string | undefined;
    for (const name of Object.keys(this.tests)) {
      try {
        await this.workspace.consent.require(await this.effectsOf(name));
        await this.requirePass(name, signal);
      } catch (thrown) {
        signal.throwIfAborted();
        if (thrown instanceof Failure && thrown.kind === 'NotAllowed') {
          notes.push(`Your test ${name} was not run, since you did not allow it.`);
          continue;
        }
        before ??= await this.scratch.withoutChanges(changes);
        const passed = await Child.use({ folder: before, seconds: 60, signal }, (child) =>
          differencesOf(name, child, []).then(
            (differences) => !differences,
            () => false,
          ),
        );
        if (passed) throw thrown;
        notes.push(`Your test ${name} fails here, with or without these changes.`);
      }
    }
    return notes;
  }

  private async requirePass(
    name: string,
    signal?: AbortSignal,
    flags: string[] = [],
  ): Promise<void> {
    const differences = await this.workspace.withChild(signal, (child) =>
      differencesOf(name, child, flags),
    );
    if (differences === undefined) return;
    throw new Failure({
      kind: 'TestFailed',
      message: `the project's own test ${name} no longer passes`,
      context: [asData('differences', Buffer.from(differences), 3000)],
      hint: 'keep what it tests. Only if the user asked for this very change, call update_test',
    });
  }

  private async effectsOf(name: string): Promise<Effects> {
    const { folder } = this.workspace;
    const test = this.tests[name];
    const now = testsIn(CONFIG, () => tomlTextOf(join(folder, CONFIG)))[name];
    const unknown = { reasons: [`runs your test ${name}`], files: [CONFIG] };
    const isKnown = this.updated.has(name) || isDeepStrictEqual(test, now);
    if (!isKnown || !v.is(PLAIN_TEST, test)) return unknown;
    return machineSetupOf(folder, test.machine).then(
      ({ effects }) => effects,
      () => unknown,
    );
  }
}

/** Whether a change cannot matter to an earlier test: it adds a machine, or a test. */
function isHarmless({ path, before, after }: Change): boolean {
  if (!before) return path.endsWith('.machine') || TEST_DATA.test(path);
  if (path !== CONFIG || !after) return false;
  try {
    const [old, now] = [before, after].map((bytes) => parse(decodeIfText(bytes)!));
    // With its new tests taken as given, the old file must say the same.
    const tests = { ...(now!.tests as object), ...(old!.tests as object) };
    return isDeepStrictEqual({ ...old, tests }, { ...now, tests: { ...(now!.tests as object) } });
  } catch {
    return false;
  }
}
