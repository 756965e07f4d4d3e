import { dirname, isAbsolute, resolve } from 'node:path';

import { CommanderError } from 'commander';

import { usage } from '../../events/failure.js';
import { didYouMean } from '../../events/suggest.js';
import { below, realPath, statIfExists } from '../../io/paths.js';
import { TEST_KEYS } from '../../project/config-keys.js';
import { type Config, readConfig, withIncluded } from '../../project/config.js';
import type { TomlTable, ValuesOf } from '../../project/toml-table.js';
import { machineFolderOf, type RunFlags } from '../../command-line/flags.js';
import { namedFilesOf, runParser } from '../../command-line/parse-run.js';
import type { ScratchContents } from './scratch.js';

/** For a test with `files` whose `args` have no `-o`. */
const DEFAULT_RESULTS = 'capdag-results';

/** One `[tests.NAME]` table. */
export interface TestCase extends ValuesOf<typeof TEST_KEYS> {
  readonly name: string;
  /** What its `args` set. */
  readonly flags: RunFlags;
  /** The capdag.toml beside its machine, if that lies in another folder. It runs with that one. */
  readonly configBeside: Config | undefined;
  /** The folder that its results go to, relative to the project. */
  readonly results: string | undefined;
  readonly scratch: ScratchContents;
}

/** The tests that are named, or all. Every one is checked before any is run. */
export async function testsOf(config: Config, names: readonly string[]): Promise<TestCase[]> {
  const { tests, path } = config;
  if (tests.keys.length === 0) {
    throw usage(`${path} has no tests`, 'add [tests.NAME], with machine = "FILE"');
  }
  const stray = names.find((name) => !tests.keys.includes(name));
  if (stray !== undefined) {
    const hint = didYouMean(stray, tests.keys, `it has ${tests.keys.join(', ')}`);
    throw usage(`${path} has no test ${stray}`, hint);
  }
  const chosen = names.length > 0 ? [...new Set(names)] : tests.keys;
  return Promise.all(chosen.map((name) => readTest(name, tests.table(name), config)));
}

async function readTest(name: string, table: TomlTable, config: Config): Promise<TestCase> {
  const { folder } = config;
  const values = table.read(TEST_KEYS);
  const { machine, args = [], files, link = [] } = values;
  const { flags, inputs } = parsed(args, table);
  const results = flags.output ?? (files === undefined ? undefined : DEFAULT_RESULTS);
  if (results !== undefined && (isAbsolute(results) || !below(folder, resolve(folder, results)))) {
    table.refuse('args', 'must give -o a folder below the project', 'write "-o", "out"');
  }
  if (files !== undefined) {
    // `--update` removes from this folder whatever the run does not write.
    const expected = realPath(resolve(folder, files));
    const used = ['.', machine, ...inputs, ...namedFilesOf(flags)].find(
      (each) => below(expected, `${realPath(resolve(folder, each))}/`) !== undefined,
    );
    if (used !== undefined || statIfExists(expected)?.isFile()) {
      const but = used && `, but it holds ${used === '.' ? 'the project' : used}`;
      table.refuse('files', `must be a folder of expected results alone${but ?? ''}`);
    }
  }
  const beside = resolve(folder, machineFolderOf(machine));
  const configBeside = beside === folder ? undefined : await readConfig(undefined, beside);
  const project = realPath(folder);
  const linked = link.map((each) => resolve(project, each));
  const omitted = results && resolve(project, results);
  // Results must never reach the real project by way of a link.
  if (omitted && realPath(dirname(omitted)) !== dirname(omitted))
    table.refuse('args', 'must give -o a folder that lies behind no link', 'write "-o", "out"');
  if (linked.some((each) => below(each, `${omitted ?? project}/`) !== undefined))
    table.refuse('link', 'must not hold the project, or the folder of -o');
  const working = withIncluded(config, ...(configBeside ? [configBeside] : []))
    .flatMap(workingFolders)
    .filter((path) => !linked.some((each) => below(each, `${path}/`) !== undefined));
  const scratch = { project, working, linked, omitted };
  return { ...values, name, flags, configBeside, results, scratch };
}

/** Where a file's commands run. A `cwd` that is absolute would not lead into a copy. */
function workingFolders({ folder, commands }: Config): string[] {
  const stated = commands.keys.map((name) => commands.table(name).value('cwd') ?? '.');
  return stated.flatMap((cwd) =>
    typeof cwd === 'string' && !isAbsolute(cwd) ? realPath(resolve(folder, cwd)) : [],
  );
}

function parsed(args: readonly string[], table: TomlTable): { flags: RunFlags; inputs: string[] } {
  const run = runParser();
  try {
    // A flag that is not known here is for the run itself to take or refuse.
    return { inputs: run.parseOptions([...args]).operands, flags: run.opts() };
  } catch (thrown) {
    if (!(thrown instanceof CommanderError)) throw thrown;
    return table.refuse('args', `is wrong: ${thrown.message.replace(/^error: /, '')}`);
  }
}
