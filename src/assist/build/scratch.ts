import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';

import { Scope } from '../../async/scope.js';
import { toFailure, usage } from '../../events/failure.js';
import { ALL_BUT_DOT_FILES, listFolder } from '../../io/inputs/folder.js';
import { below, makeFolder, onDisk, realPath, statIfExists } from '../../io/paths.js';
import { Reaper } from '../../process/reaper.js';
import { CONFIG } from '../project.js';
import { SAMPLE_ITEMS } from '../sample.js';
import { isSourceCode, TEST_DATA } from '../sources.js';
import { type Change, writeChanges } from './changes.js';
import { filesIn, MAX_FILES, projectFilesOf, UNLISTED } from './project-files.js';

const PACKAGES = ['node_modules', '.venv', 'venv'];
const MAX_SAMPLE_BYTES = 1 << 30;

export interface SampleFile {
  /** Where the user has it. */
  readonly path: string;
  /** Where it lies in the scratch folder, which is all that the model is told. */
  readonly name: string;
}

/** A sample within the project keeps its place. Any other gets a free name under `samples/`. */
export function placeSamples(paths: readonly string[], project: string): SampleFile[] {
  const placed: SampleFile[] = [];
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
  /** It lies below `root`, since a test links to whatever is beside its project. */
  readonly folder = join(this.root, 'project');
  /** The project's other files that a run can read, and those that could not be copied. */
  readonly data: string[] = [];
  omitted: string[] = [];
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

  async fill(samples: readonly SampleFile[], signal: AbortSignal | undefined): Promise<void> {
    const { project, folder } = this;
    makeFolder(folder);
    const found = statIfExists(project);
    if (found && !found.isDirectory()) throw usage(`${project} is not a folder`);
    for (const sample of samples) await this.copySample(sample);
    if (!found) return;
    const isSample = (path: string): boolean =>
      samples.some(({ name }) => below(name, `${path}/`) !== undefined);
    const { sources, data, omitted } = await projectFilesOf(project, isSample, signal);
    for (const name of sources)
      this.sources.set(
        name,
        fs.readFileSync(await this.copy(join(project, name), join(folder, name))),
      );
    this.omitted = [...omitted];
    // A link that leads out of the folder is open to a run, and closed to every tool.
    for (const name of data) {
      try {
        const copy = await this.copy(join(project, name), join(this.root, 'data', name));
        makeFolder(dirname(join(folder, name)));
        fs.symlinkSync(copy, join(folder, name));
        this.data.push(name);
      } catch {
        this.omitted.push(name);
      }
    }
    for (const name of this.sources.has(CONFIG) ? PACKAGES : []) {
      const path = resolve(project, name);
      if (fs.existsSync(path) && !fs.existsSync(join(folder, name)))
        fs.symlinkSync(path, join(folder, name));
    }
  }

  /** `written` are the files that the tools have made. They count wherever they lie. */
  async changes(written: Iterable<string>): Promise<Change[]> {
    const isCopy = (path: string): boolean =>
      !below(this.folder, realPath(join(this.folder, path)));
    const paths = new Set([...(await filesIn(this.folder)), ...this.sources.keys(), ...written]);
    const changes = [...paths].flatMap((path) => {
      if (this.samples.has(path) || isCopy(path)) return [];
      const [before, file] = [this.sources.get(path), join(this.folder, path)];
      const after = statIfExists(file)?.isFile() ? fs.readFileSync(file) : undefined;
      if (before === after || (after && before?.equals(after))) return [];
      const isTestData = TEST_DATA.test(path) && !isSourceCode(this.folder, path);
      return { path, before, after, isTestData };
    });
    return changes.sort((a, b) => Number(a.isTestData) - Number(b.isTestData));
  }

  /** Makes a second folder, with the project as it was before `changes`. */
  async withoutChanges(changes: readonly Change[]): Promise<string> {
    const folder = join(fs.mkdtempSync(join(this.root, 'before-')), 'project');
    await fs.promises.cp(this.folder, folder, { recursive: true, verbatimSymlinks: true });
    const undone = changes.map((each) => ({ ...each, before: each.after, after: each.before }));
    writeChanges(undone, folder);
    return folder;
  }

  async remove(): Promise<void> {
    this.reaper.close();
    await this.reaper.ended();
  }

  private async copySample(sample: SampleFile): Promise<void> {
    const { path, name } = sample;
    if (!below(this.folder, resolve(this.folder, name)))
      throw usage(`the name ${name} of a sample leads out of the folder`);
    const stats = statIfExists(path);
    if (!stats) throw usage(`the sample ${path} does not exist`);
    if (!stats.isFile() && !stats.isDirectory())
      throw usage(`the sample ${path} is neither a file nor a folder`, 'save it in a file first');
    const rules = { own: new Set<string>(), scope: new Scope() };
    const files: readonly SampleFile[] = stats.isFile()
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
      await this.copy(file.path, join(this.folder, name, file.name));
    }
  }

  private async copy(source: string, target: string): Promise<string> {
    try {
      makeFolder(dirname(target));
      await fs.promises.copyFile(onDisk(source), onDisk(target), fs.constants.COPYFILE_FICLONE);
      return target;
    } catch (thrown) {
      throw toFailure(thrown, `cannot copy ${source}`);
    }
  }
}
