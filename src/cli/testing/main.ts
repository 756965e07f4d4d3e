import { isUtf8 } from 'node:buffer';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, isAbsolute, join } from 'node:path';

import { escapeControls, escapeJson } from '../../events/escape.js';
import { Failure, toFailure, usage } from '../../events/failure.js';
import { declareSecrets, masked, maskStrings } from '../../events/secrets.js';
import { EXIT } from '../../events/verdict.js';
import { realPath } from '../../io/paths.js';
import { Reaper } from '../../process/reaper.js';
import { type Config, readConfig, secretsOf, withIncluded } from '../../project/config.js';
import { setInToml } from '../../project/toml-edit.js';
import { highlighted, painter } from '../../report/colors.js';
import { diffLines, paintedDiff } from '../../report/diff.js';
import { symbols } from '../../report/symbols.js';
import { removeTree } from '../../values/remove-tree.js';
import type { CommandContext } from '../commands/actions.js';
import type { CapFlags } from '../../command-line/flags.js';
import { type TestCase, testsOf } from './cases.js';
import { applyChange, changedFiles, describeChange } from './expected-files.js';
import { runTest, type TestRun } from './run-test.js';
import { copyProject } from './scratch.js';

/** A capdag.toml may have 1 MiB in all. */
const SCRATCH_PREFIX = 'capdag-test-';
const MAX_STDOUT_BYTES = 1 << 16;

type TestFlags = CapFlags & { readonly update?: true };

interface TestResult {
  readonly outcome: 'passed' | 'failed' | 'updated';
  /** What differs, or what was updated. */
  readonly details: readonly string[];
}

/** `capdag test`. Tests run one at a time, since each may use every core. */
export async function test(context: CommandContext<TestFlags>): Promise<number> {
  const { words, flags, stdout, printer } = context;
  const config = await readConfig(flags.config, '.');
  if (!config) throw usage('there is no capdag.toml here', 'name one with --config FILE');
  const tests = await testsOf(config, words);
  const others = tests.flatMap(({ configBeside }) => configBeside ?? []);
  declareSecrets(secretsOf(withIncluded(config, ...others)));
  const paint = painter(flags.color ?? 'auto', stdout.isTerminal);
  const counts = { passed: 0, updated: 0, failed: 0 };
  const reaper = new Reaper();
  try {
    for (const each of tests) {
      const { outcome, details } = await inScratch(each, config, flags, reaper);
      counts[outcome]++;
      if (flags.json) {
        stdout.write(
          `${escapeJson(JSON.stringify({ name: each.name, outcome, details }, maskStrings))}\n`,
        );
      } else if (outcome === 'failed' || !flags.quiet) {
        const mark = outcome === 'failed' ? symbols().failed : symbols().done;
        stdout.write(
          `${highlighted(`${mark} ${escapeControls(each.name)}`, paint)}\n${paintedDiff(details, paint)}`,
        );
      }
    }
  } finally {
    reaper.close();
  }
  const summary = Object.entries(counts).flatMap(([word, count]) =>
    count ? `${count} ${word}` : [],
  );
  printer.print(summary.join(', '));
  return counts.failed > 0 ? EXIT.failed : EXIT.completed;
}

async function inScratch(
  test: TestCase,
  config: Config,
  flags: TestFlags,
  reaper: Reaper,
): Promise<TestResult> {
  const scratch = realPath(mkdtempSync(join(tmpdir(), SCRATCH_PREFIX)));
  const unguard = reaper.removeIfKilled(scratch);
  try {
    const folder = copyProject(test.scratch, join(scratch, 'root'));
    const run = await runTest(test, flagsFor(test, config, flags), folder, reaper);
    return await judge(test, run, folder, config, flags.update === true);
  } catch (thrown) {
    throw toFailure(thrown, `cannot run the test ${test.name}`);
  } finally {
    removeTree(scratch);
    unguard();
  }
}

function flagsFor(test: TestCase, { path }: Config, flags: TestFlags): string[] {
  const hasConfig = test.flags.config ?? test.configBeside;
  return [
    '--no-history',
    ...(hasConfig ? [] : ['--config', `./${basename(path)}`]),
    ...(flags.fabric === undefined ? [] : ['--fabric', flags.fabric]),
    ...(flags.quiet && !test.flags.verbose ? ['--quiet'] : []),
    ...(flags.offline ? ['--offline'] : []),
    ...(flags.frozen ? ['--frozen'] : []),
  ];
}

async function judge(
  test: TestCase,
  run: TestRun,
  folder: string,
  config: Config,
  update: boolean,
): Promise<TestResult> {
  const { name, exit = 0, stdout, files, results = '' } = test;
  // What a run leaves when it goes wrong must not become what is expected.
  if (run.exit !== exit) {
    const what =
      run.exit === undefined
        ? `timed out after ${test.timeout} s`
        : `exited with ${run.exit}, and not ${exit}`;
    return {
      outcome: 'failed',
      details: [`the run ${what}`, ...run.stderr.map((line) => `  ${line}`)],
    };
  }
  const details: string[] = [];
  const isNew = update && stdout === undefined && files === undefined && run.stdout.length > 0;
  if (isNew || (stdout !== undefined && !run.stdout.equals(Buffer.from(stdout)))) {
    const expected = { name: 'expected stdout', bytes: Buffer.from(stdout ?? '') };
    if (update) details.push(updateStdout(config.path, name, run.stdout));
    else details.push(...diffLines(expected, { name: 'stdout', bytes: run.stdout }));
  }
  if (files !== undefined) {
    const expected = isAbsolute(files) ? files : join(dirname(config.path), files);
    for await (const change of changedFiles(expected, join(folder, results))) {
      details.push(...(update ? [applyChange(change)] : describeChange(change)));
    }
  }
  return { outcome: details.length === 0 ? 'passed' : update ? 'updated' : 'failed', details };
}

function updateStdout(path: string, name: string, bytes: Buffer): string {
  const text = bytes.toString();
  const flaws = [
    [!isUtf8(bytes), 'it is not text'],
    [bytes.length > MAX_STDOUT_BYTES, `it has more than ${MAX_STDOUT_BYTES >> 10} KiB`],
    [
      text.includes(`/${SCRATCH_PREFIX}`),
      'it has paths in the scratch folder, which differ each time',
    ],
    [masked(text) !== text, 'it holds a secret'],
  ] as const;
  const [, flaw] = flaws.find(([holds]) => holds) ?? [];
  if (flaw !== undefined) {
    const message = `the stdout of the test ${name} cannot be kept in ${path}: ${flaw}`;
    throw new Failure({
      kind: 'InvalidConfig',
      message,
      hint: 'a folder of `files` can hold any result',
    });
  }
  setInToml(path, ['tests', name, 'stdout'], text);
  return `set its stdout in ${path}`;
}
