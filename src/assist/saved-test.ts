import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';

import { usage } from '../events/failure.js';
import { pathIn } from '../io/path-in.js';
import { statIfExists } from '../io/paths.js';
import { rewrite } from '../io/rewrite.js';
import { TEST_KEYS } from '../project/config-keys.js';
import { setTable } from '../project/toml-edit.js';
import type { Child } from './child.js';
import { type Files, readFiles, writeFiles } from './folder.js';
import { asWord, CONFIG, configIn } from './project.js';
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

  /** Returns a function that puts back what was there. Only a test of this form is replaced. */
  async write(wasSavedBefore: boolean): Promise<() => void> {
    const [place, config] = [join(this.folder, this.place), join(this.folder, CONFIG)];
    if (pathIn(this.folder, this.place) !== this.place)
      throw usage(`${this.place} lies behind a link, so no test can be saved there`);
    const old = await this.tableInFile();
    const isTaken = old ? old.files !== this.table.files : !wasSavedBefore && statIfExists(place);
    if (isTaken) throw usage(`the name ${this.name} is taken`, 'give the test another name');

    const oldText = statIfExists(config) && readFileSync(config);
    const oldFiles = await readFiles(place);
    const clear = (): void => {
      for (const part of ['input', 'expected'])
        rmSync(join(place, part), { recursive: true, force: true });
    };
    if (!oldText) writeFileSync(config, '', { flag: 'wx' });
    setTable(config, ['tests', this.name], this.table);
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

  /** Runs `capdag test`. Returns what differs, if anything does. */
  async differences(child: Child, isOffline: boolean): Promise<string | undefined> {
    const words = ['test', this.name, '--json', ...(isOffline ? ['--offline'] : [])];
    // The test copies the project, and has a limit of its own on that.
    const { exit, stdout, stderr } = await child.capdag(words, 2 ** 31);
    if (exit === 0) return undefined;
    if (stdout === '') return stderr;
    const { details } = JSON.parse(stdout) as { details: string[] };
    return child.stable(details.join('\n'));
  }

  private async tableInFile(): Promise<Record<string, unknown> | undefined> {
    const tests = (await configIn(this.folder, '.'))?.tests;
    if (!tests?.keys.includes(this.name)) return undefined;
    const entries = Object.entries(tests.table(this.name).read(TEST_KEYS));
    return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  }
}
