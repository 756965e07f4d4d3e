import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';

import { Scope } from '../../async/scope.js';
import { toFailure, usage } from '../../events/failure.js';
import { ALL_BUT_DOT_FILES, listFolder } from '../../io/inputs/folder.js';
import { below, makeFolder, onDisk, realPath, statIfExists } from '../../io/paths.js';
import { Reaper } from '../../process/reaper.js';
import { SAMPLE_ITEMS } from '../sample.js';
import type { Change } from './changes.js';

const CONFIG = 'capdag.toml';
/** What a project's caps are made of. Its data stays out of the model's reach. */
const SOURCE =
  /\.(machine|[cm]?[jt]s|py|sh|sql|awk|jq)$|(^|\/)(capdag\.(toml|lock)|package\.json)$/;
const SAVED_TEST = /^tests\/[^/]+\/(input|expected)\//;
const UNLISTED = /^(\..*|node_modules|venv|__pycache__)$/;
const PACKAGES = ['node_modules', '.venv'];
const MAX_FILES = 2000;
const MAX_SAMPLE_BYTES = 1 << 30;

export interface Sample {
  /** Where the user has it. */
  readonly path: string;
  /** Where it lies in the scratch folder, which is all that the model is told. */
  readonly name: string;
}

/** A sample within the project keeps its place. Any other gets a free name under `samples/`. */
export function placeSamples(paths: readonly string[], project: string): Sample[] {
  const placed: Sample[] = [];
  for (const path of new Set(paths.map((each) => resolve(each)))) {
    const inside = below(realPath(project), realPath(path));
    // The tools see nothing that is hidden.
    const own = inside?.split('/').some((part) => UNLISTED.test(part)) ? undefined : inside;
    const last = basename(path).replace(/^\.+/, '');
    let name = own ?? `samples/${last}`;
    const isTaken = (): boolean =>
      placed.some((each) => each.name === name) || fs.existsSync(join(project, name));
    for (let n = 2; own === undefined && isTaken(); n++) name = `samples/${n}-${last}`;
    placed.push({ path, name });
  }
  return placed;
}

/** A temporary folder with copies of the samples and of the project's sources. */
export class Scratch {
  private readonly root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'capdag-build-')));
  /** It lies alone in `root`, since a test links to whatever is beside its project. */
  readonly folder = join(this.root, 'project');
  private readonly reaper = new Reaper();
  private readonly sources = new Map<string, Buffer>();
  private readonly samples = new Set<string>();

  constructor(private readonly project: string) {
    this.reaper.removeIfKilled(this.root);
  }

  /** The project's files that the model is given. */
  get files(): string[] {
    return [...this.sources.keys()];
  }

  async fill(samples: readonly Sample[]): Promise<void> {
    const { project, folder } = this;
    makeFolder(folder);
    const found = statIfExists(project);
    if (found && !found.isDirectory()) throw usage(`${project} is not a folder`);
    for (const sample of samples) await this.copySample(sample);
    if (!found) return;
    const isProject = fs.existsSync(join(project, CONFIG));
    for (const name of filesIn(project, isProject)) {
      const kinds = isProject ? [SOURCE, SAVED_TEST] : [/\.machine$/];
      if (this.samples.has(name) || !kinds.some((kind) => kind.test(name))) continue;
      if (this.sources.size === MAX_FILES)
        throw usage(`${project} has more than ${MAX_FILES} source files`, 'give -o a new folder');
      this.sources.set(name, fs.readFileSync(this.copy(join(project, name), name)));
    }
    for (const name of isProject ? PACKAGES : []) {
      const path = resolve(project, name);
      if (fs.existsSync(path)) fs.symlinkSync(path, join(folder, name));
    }
  }

  /** Only `save_test` removes files: those of the test that it replaces. */
  changes(): Change[] {
    const paths = new Set([...filesIn(this.folder, true), ...this.sources.keys()]);
    const isOfTest = (path: string): number => Number(SAVED_TEST.test(path));
    const ordered = [...paths].sort((a, b) => isOfTest(a) - isOfTest(b));
    return ordered.flatMap((path) => {
      if (this.samples.has(path)) return [];
      const [before, file] = [this.sources.get(path), join(this.folder, path)];
      const after = statIfExists(file)?.isFile() ? fs.readFileSync(file) : undefined;
      return after && before?.equals(after) ? [] : { path, before, after };
    });
  }

  async remove(): Promise<void> {
    this.reaper.close();
    await this.reaper.ended();
  }

  private async copySample(sample: Sample): Promise<void> {
    const { path, name } = sample;
    if (!below(this.folder, resolve(this.folder, name)))
      throw usage(`the name ${name} of a sample leads out of the folder`);
    const stats = statIfExists(path);
    if (!stats) throw usage(`the sample ${path} does not exist`);
    if (!stats.isFile() && !stats.isDirectory())
      throw usage(`the sample ${path} is neither a file nor a folder`, 'save it in a file first');
    const rules = { own: new Set<string>(), scope: new Scope() };
    const files: readonly Sample[] = stats.isFile()
      ? [{ path, name: '' }]
      : (await listFolder(join(path, '/'), ALL_BUT_DOT_FILES, rules)).files;
    if (files.length === 0) throw usage(`the sample ${path} has no files`);
    const isSmall = (some: typeof files): boolean =>
      some.length <= MAX_FILES &&
      some.reduce((sum, file) => sum + fs.statSync(onDisk(file.path)).size, 0) <= MAX_SAMPLE_BYTES;
    // One file more than a try takes, so that the tools still say that there are more.
    const copied = [files, files.slice(0, SAMPLE_ITEMS + 1)].find(isSmall);
    if (!copied) {
      const hint = `give a part of it: only its first ${SAMPLE_ITEMS} items are tried`;
      throw usage(`the sample ${path} has more than 1 GiB`, hint);
    }
    for (const file of copied) {
      this.samples.add(join(name, file.name));
      this.copy(file.path, join(name, file.name));
    }
  }

  private copy(source: string, name: string): string {
    const target = join(this.folder, name);
    try {
      makeFolder(dirname(target));
      fs.copyFileSync(onDisk(source), onDisk(target), fs.constants.COPYFILE_FICLONE);
      return target;
    } catch (thrown) {
      throw toFailure(thrown, `cannot copy ${source}`);
    }
  }
}

/** In order, and never through a link. */
function* filesIn(top: string, isDeep: boolean, folder = ''): Generator<string, void, void> {
  const entries = fs.readdirSync(join(top, folder), { withFileTypes: true });
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    if (UNLISTED.test(entry.name)) continue;
    if (entry.isFile()) yield join(folder, entry.name);
    else if (isDeep && entry.isDirectory()) yield* filesIn(top, true, join(folder, entry.name));
  }
}
