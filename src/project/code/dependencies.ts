import { type Dirent, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { basename, extname, join } from 'node:path';

import { Scope } from '../../async/scope.js';
import { Failure } from '../../events/failure.js';
import { NOT_SOURCE } from '../../execute/resume/stamp.js';
import { below } from '../../io/paths.js';
import { findInScript } from './in-shell.js';
import {
  isSharedFolder,
  type Language,
  languageOfInterpreter,
  languageOfName,
  statsOf,
} from './names.js';
import { type FileReference, References, type Script } from './references.js';
import { shellTextOf } from './shell.js';

const MAX_SCRIPT_BYTES = 1 << 20;
const MAX_SOURCE_FILES = 10_000;
const IN_PACKAGE = /(?<=\/node_modules\/(@[^/]+\/)?[^/@.][^/]*\/)(?!.*\/node_modules\/).*/;
/** The shell's own, and those that tell where the project is checked out. */
const INCIDENTAL_VARIABLE = /^(_|PWD|OLDPWD|TMPDIR|RANDOM|SECONDS|LINENO|PPID|IFS|NF|NR|BASH\w*)$/;
/** These differ between terminals, logins and hosts. They count only where `run` names them. */
const LOGIN_VARIABLE =
  /^(HOME|PATH|USER|LOGNAME|E?UID|HOSTNAME|SHELL|SHLVL|PS\d|TE?MP|\w*TERM\w{0,8}|LINES|COLUMNS|NO_COLOR|DISPLAY|EDITOR|PAGER|CI|VIRTUAL_ENV\w*|(SSH|XDG|TMUX|DBUS|CAPDAG)\w*)$/;

interface ScanOptions {
  /** For a step with a `version`: only the data that `run` itself names counts, and no code. */
  readonly isDataOnly?: boolean;
  readonly takes?: (file: string) => boolean;
  /** An earlier scan, whose scripts need not be read again. */
  readonly known?: Dependencies;
}

/** The files, folders and variables that a step depends on, found by reading its code. */
export class Dependencies {
  readonly files = new Set<string>();
  readonly folders = new Set<string>();
  readonly variables = new Set<string>();
  readonly written = new Set<string>();
  hasGlobs = false;
  private keepsLog: boolean;
  private readonly logs: string[] = [];
  private readonly scripts = new Map<string, Script>();

  constructor(
    private readonly project: string,
    private readonly options: ScanOptions = {},
  ) {
    this.keepsLog = options.known?.keepsLog ?? false;
  }

  /** These files keep their order, and come before those that they refer to. */
  async addFiles(files: readonly string[], cwd: string): Promise<void> {
    for (const path of files) this.files.add(path);
    for (const path of files) this.follow({ path, use: 'mention', cwd });
    await this.readScripts();
  }

  /** The values of `env` may name files too. */
  async addCommand(
    words: readonly string[],
    cwd = this.project,
    env: Readonly<Record<string, string>> = {},
  ): Promise<void> {
    const path = join(this.project, 'run');
    const assignments = Object.entries(env).flatMap(([name, value]) =>
      /^[A-Za-z_]\w*$/.test(name) ? `${name}=${shellTextOf([value])} ` : [],
    );
    const text = assignments.join('') + shellTextOf(words);
    await this.read({ text, language: 'shell', path, cwd }, true);
    await this.readScripts();
  }

  /** Reads one file, if it is a script. Returns the scripts that it refers to, which are not read. */
  async addOneScript(reference: FileReference): Promise<FileReference[]> {
    const script = scriptAt(reference, this.project);
    if (script === undefined) return [];
    await this.read(script, false);
    this.addLogs();
    return Array.from(this.scripts.values(), ({ path, language, cwd }) => {
      return { path, use: 'code', language, cwd };
    });
  }

  private async readScripts(): Promise<void> {
    for (const script of this.scripts.values()) await this.read(script, false);
    this.addLogs();
  }

  private addLogs(): void {
    if (!this.keepsLog) for (const path of this.logs) this.add({ path, use: 'data' }, true);
  }

  private async read(script: Script, isRun: boolean): Promise<void> {
    const found = new References(script, this.project, isRun);
    findInScript(found, script, { depth: 0 });
    const counts = isRun || !this.options.isDataOnly;
    this.keepsLog ||= found.keepsLog;
    for (const path of found.written) this.written.add(path);
    for (const name of counts ? found.variables : []) {
      const isSet = Object.hasOwn(process.env, name);
      const isUsed = isRun ? isSet || !/[a-z]/.test(name) : isSet && !LOGIN_VARIABLE.test(name);
      if (isUsed && !INCIDENTAL_VARIABLE.test(name)) this.variables.add(name);
    }
    const references = found.list();
    const code = new Set(references.flatMap(({ path, use }) => (use === 'code' ? path : [])));
    for (const reference of references) {
      const { path, use, language } = reference;
      if (use === 'log') {
        if (counts) this.logs.push(path);
      } else if (use === 'glob' || use === 'scripts') {
        if (!counts || (use === 'scripts' && this.options.isDataOnly)) continue;
        const files = use === 'glob' ? await this.matches(path) : sourcesBelow(path, language);
        for (const file of files)
          if (!found.written.has(file)) this.add({ ...reference, path: file }, true);
      } else this.add(reference, counts && !(this.options.isDataOnly && code.has(path)));
    }
  }

  private add(reference: FileReference, counts: boolean): void {
    const { path, use } = reference;
    const stats = statsOf(path);
    if (stats?.isDirectory() && use === 'data' && counts && this.isData(path))
      this.folders.add(realpathSync(path));
    if (!stats?.isFile() || /^capdag\.(toml|lock)$/.test(basename(path))) return;
    const real = realpathSync(path).replace(IN_PACKAGE, 'package.json');
    if (this.options.takes?.(real) === false || !statsOf(real)) return;
    const isScript = this.follow({ ...reference, path: real });
    if (counts && !(isScript && this.options.isDataOnly)) this.files.add(real);
  }

  /** Queues the file to be read if it is a script, and returns whether it is. */
  private follow(reference: FileReference): boolean {
    const { path } = reference;
    if (this.scripts.has(path) || this.options.known?.scripts.has(path)) return true;
    const script = scriptAt(reference, this.project);
    if (script) this.scripts.set(path, script);
    return script !== undefined;
  }

  /** Whether a folder can be a step's data. One that holds the project, as `..` does, cannot. */
  private isData(folder: string): boolean {
    const holdsProject = below(realpathSync(folder), `${this.project}/`) !== undefined;
    return !holdsProject && !NOT_SOURCE.test(basename(folder)) && !isSharedFolder(folder);
  }

  /** Folders that it matches count with all that they hold, unless the project may be among them. */
  private async matches(glob: string): Promise<string[]> {
    const start = below(this.project, glob) === undefined ? 0 : this.project.length;
    const wildcard = start + glob.slice(start).search(/[*?[{]|$/);
    const folder = glob.slice(0, glob.lastIndexOf('/', wildcard));
    if (!statsOf(folder)?.isDirectory()) return [];
    if (folder !== this.project && isSharedFolder(folder)) return [];
    try {
      const files = await matching(this.isData(folder) ? `${glob}{,/**}` : glob, this.project);
      this.hasGlobs ||= files.length > 0;
      return files;
    } catch {
      // A shell passes over what it may not list, and so does the digest of a folder.
      this.add({ path: folder, use: 'data' }, true);
      return [];
    }
  }
}

/** The files that an absolute glob matches. In `folder`'s own name, nothing is a wildcard. */
export async function matching(glob: string, folder: string): Promise<string[]> {
  const rest = below(folder, glob);
  const whole = rest === undefined ? glob : `${folder.replace(/[*?[\]{}\\]/g, '\\$&')}/${rest}`;
  const { matchGlob } = await import('../../io/inputs/glob.js');
  const { files } = await matchGlob(whole, { own: new Set(), scope: new Scope() });
  return files.map(({ path }) => path).filter((path) => !path.includes('/__pycache__/'));
}

function scriptAt(
  { path, use, language: given, cwd }: FileReference,
  project: string,
): Script | undefined {
  const named = languageOfName(path) ?? (use === 'code' ? given : undefined);
  const mayBeScript = named !== undefined || use === 'code' || extname(path) === '';
  if (!mayBeScript || path.includes('/node_modules/')) return undefined;
  if ((statsOf(path)?.size ?? Infinity) > MAX_SCRIPT_BYTES) return undefined;
  const text = readFileSync(path, 'utf8');
  const shebang = /^#!.*/.exec(text)?.[0].split(/\s/);
  const language =
    named ?? (shebang && (shebang.map(languageOfInterpreter).find(Boolean) ?? 'other'));
  return language && { text, language, path, cwd: cwd ?? project };
}

/** The scripts below a folder, in one language or in any. */
function sourcesBelow(folder: string, language?: Language, found: string[] = []): string[] {
  let entries: Dirent[] = [];
  try {
    entries = readdirSync(folder, { withFileTypes: true });
  } catch {
    // It is no folder, or none that a script could read either.
  }
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const [path, own] = [join(folder, entry.name), languageOfName(entry.name)];
    if (entry.name.startsWith('.') || NOT_SOURCE.test(entry.name)) continue;
    if (entry.isDirectory()) sourcesBelow(path, language, found);
    else if (own && (language ?? own) === own && found.push(path) > MAX_SOURCE_FILES) {
      const message = `--resume cannot tell which of more than 10,000 scripts below ${folder} a step loads`;
      const hint = 'give the step a `version` to stand for its code, or `resume = false`';
      throw new Failure({ kind: 'LimitExceeded', class: 'user', message, hint });
    }
  }
  return found;
}
