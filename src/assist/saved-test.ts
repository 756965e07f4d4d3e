import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';

import { usage } from '../events/failure.js';
import { pathIn } from '../io/path-in.js';
import { statIfExists } from '../io/paths.js';
import { rewrite } from '../io/rewrite.js';
import { TEST_KEYS } from '../project/config-keys.js';
import { setInToml } from '../project/toml-edit.js';
import type { Child } from './child.js';
import { type Files, readFiles, writeFiles } from './folder.js';
import { asWord, CONFIG, configIn } from './project.js';
import { holdsSecret } from './secrets.js';
import { type Trial, writeSamples } from './trial.js';

/** A `[tests]` case made of a try. Its sample and its expected results are in tests/NAME. */
export class SavedTest {
  readonly place: string;
  readonly results: Files;
  private readonly table: Record<string, string | number | string[]>;
  private files: Files = new Map();

  constructor(
    private readonly folder: string,
    readonly name: string,
    readonly trial: Trial,
  ) {
    this.place = `tests/${name}`;
    const { args, results } = trial.movedTo(`${this.place}/input`);
    this.results = results;
    this.table = {
      machine: asWord(trial.machine),
      ...(args.length > 0 && { args }),
      ...(trial.exit !== 0 && { exit: trial.exit }),
      files: `${this.place}/expected`,
    };
  }

  /** The paths of its files, relative to the folder. */
  get paths(): string[] {
    return [...this.files.keys()].map((name) => join(this.place, name));
  }

  /** Returns a function that puts back what was there. Only `earlier` is ever replaced. */
  async write(earlier: SavedTest | undefined): Promise<() => void> {
    const [place, config] = [join(this.folder, this.place), join(this.folder, CONFIG)];
    if (pathIn(this.folder, this.place) !== this.place)
      throw usage(`${this.place} lies behind a link, so no test can be saved there`);
    const oldFiles = await readFiles(place);
    const isTaken = earlier
      ? oldFiles.size > 0 && !isDeepStrictEqual(oldFiles, earlier.files)
      : (await this.tableInFile()) || statIfExists(place);
    if (isTaken)
      throw usage(`the name ${this.name} is taken by a test of the user's`, 'give another name');
    const [secret] = [...this.results].find(([, bytes]) => holdsSecret(bytes)) ?? [];
    if (secret !== undefined) {
      const hint = 'what shows as *** would be kept in the test: leave it out of the result';
      throw usage(`the result ${secret} holds a secret, so nothing was saved`, hint);
    }

    const oldText = statIfExists(config) && readFileSync(config);
    const clear = (): void => {
      for (const part of ['input', 'expected'])
        rmSync(join(place, part), { recursive: true, force: true });
    };
    if (!oldText) writeFileSync(config, '', { flag: 'wx' });
    setInToml(config, ['tests', this.name], this.table);
    clear();
    writeSamples(this.trial.inputs, join(place, 'input'));
    writeFiles(join(place, 'expected'), this.results);
    this.files = await readFiles(place);
    return () => {
      if (oldText) rewrite(config, oldText);
      else rmSync(config);
      if (oldFiles.size === 0) rmSync(place, { recursive: true, force: true });
      clear();
      writeFiles(place, oldFiles);
    };
  }

  /** Only what was saved here is ever run: other `args` could load code, or read any file. */
  async state(): Promise<'intact' | 'changed' | 'removed'> {
    const table = await this.tableInFile();
    if (table === undefined) return 'removed';
    const files = await readFiles(join(this.folder, this.place));
    return isDeepStrictEqual([table, files], [this.table, this.files]) ? 'intact' : 'changed';
  }

  private async tableInFile(): Promise<Record<string, unknown> | undefined> {
    const tests = (await configIn(this.folder, '.'))?.tests;
    if (!tests?.keys.includes(this.name)) return undefined;
    const entries = Object.entries(tests.table(this.name).read(TEST_KEYS));
    return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  }
}

/** Runs `capdag test` on one test. Returns what differs, if anything does. */
export async function differencesOf(
  name: string,
  child: Child,
  flags: readonly string[],
): Promise<string | undefined> {
  // The test copies the project, and has a limit of its own on that.
  const { exit, stdout, stderr } = await child.capdag(
    ['test', '--json', '--quiet', ...flags, '--', name],
    2 ** 31,
  );
  if (exit === 0) return undefined;
  const { details = [stderr] } = JSON.parse(stdout || '{}') as { details?: string[] };
  return child.stable(details.join('\n'));
}
