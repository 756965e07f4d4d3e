import { readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';

import { usage } from '../events/failure.js';
import { statIfExists } from '../io/paths.js';
import { rewrite } from '../io/rewrite.js';
import { writeAtomically } from '../io/write-atomically.js';
import { parseToml, tomlTextOf } from '../project/toml-file.js';
import { CONFIG, partsOfConfig } from './project.js';
import { isSourceCode, TEST_DATA } from './sources.js';

/** Writes a model's files. It replaces the user's sources, but never their data or their tests. */
export class ModelFiles {
  /** What the model last wrote, by path. */
  readonly texts = new Map<string, string>();
  /** The files that have been tried as samples. They are data, whatever their names. */
  readonly data = new Set<string>();
  /** The tests that the model has made, each as its capdag.toml and its name. */
  private readonly ownTests = new Set<string>();

  constructor(private readonly folder: string) {}

  async write(path: string, text: string): Promise<void> {
    const file = join(this.folder, path);
    const stats = statIfExists(file);
    if (stats && !stats.isFile()) throw usage(`${path} is not a file`);
    if (text.includes('\0')) throw usage('a text file cannot hold a NUL character');
    if (stats && !(await this.mayReplace(path)))
      throw usage(`${path} holds the user's data, and is not replaced`, 'write to another path');
    if (basename(path) === CONFIG) this.keepTests(path, text);
    if (stats) rewrite(file, Buffer.from(text));
    else writeAtomically(file, text);
    this.texts.set(path, text);
  }

  noteTest(name: string, config = CONFIG): void {
    this.ownTests.add(`${config} ${name}`);
  }

  private async mayReplace(path: string): Promise<boolean> {
    const own = this.texts.get(path);
    if (own !== undefined && readFileSync(join(this.folder, path)).equals(Buffer.from(own)))
      return true;
    if (this.data.has(path) || TEST_DATA.test(path)) return false;
    if (isSourceCode(this.folder, path)) return true;
    const parts = await Promise.all(
      ['.', dirname(path)].map((subfolder) => partsOfConfig(this.folder, subfolder)),
    );
    return parts.flat().includes(path);
  }

  /** Throws if the new text of a capdag.toml would lose or change a test of the user's. */
  private keepTests(path: string, text: string): void {
    const old = testsIn(path, () => tomlTextOf(join(this.folder, path)));
    const theirs = Object.keys(old).filter((name) => !this.ownTests.has(`${path} ${name}`));
    // A mistake in the text is then the cause, and says more.
    if (theirs.length > 0) parseToml(path, text);
    const now = testsIn(path, () => text);
    const lost = theirs.filter((name) => !isDeepStrictEqual(old[name], now[name]));
    if (lost.length > 0) {
      const tables = lost.map((name) => `[tests.${name}]`).join(', ');
      const hint = `read_file ${path}, and keep its tests as they are`;
      throw usage(`this text would lose or change the user's ${tables}`, hint);
    }
    for (const name of Object.keys(now)) if (!(name in old)) this.noteTest(name, path);
  }
}

/** A file that is missing, or is not TOML, has none. */
export function testsIn(path: string, read: () => string): Record<string, unknown> {
  try {
    return { ...(parseToml(path, read()).value('tests') as object) };
  } catch {
    return {};
  }
}
