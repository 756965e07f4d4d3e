import { readdirSync } from 'node:fs';
import { delimiter, dirname, join, normalize, resolve } from 'node:path';

import { below } from '../../io/paths.js';
import {
  isSystemPath,
  type Language,
  languageOfName,
  joinAsWritten,
  statsOf,
  UNKNOWN,
} from './names.js';

export interface Script {
  readonly text: string;
  readonly language: Language;
  /** For text written in `run` itself, a made-up path in the project's folder. */
  readonly path: string;
  /** The folder that it runs in. */
  readonly cwd: string;
}

/**
 * - `code`: a program, or a script that is run or loaded.
 * - `scripts`: a folder, of which any script may be loaded.
 * - `data`: a file or a folder that a program is given.
 * - `read`: a file that is opened.
 * - `mention`: a name that counts if a file has it.
 * - `log`: a mention that counts unless the step keeps a log.
 * - `glob`: a pattern.
 */
export type FileUse = 'code' | 'scripts' | 'data' | 'read' | 'mention' | 'log' | 'glob';

export interface FileReference {
  /** A candidate: most of these paths do not exist. */
  readonly path: string;
  readonly use: FileUse;
  /** For code whose file name may not tell the language. */
  readonly language?: Language | undefined;
  readonly cwd?: string;
}

const SYSTEM_FILE = /^\/(usr|s?bin|lib\w*|etc|var|tmp|nix|private)\//;

/** What one script refers to. What it also writes is left out, or nothing would ever be reused. */
export class References {
  /** The variables that the script takes from its environment. */
  readonly variables = new Set<string>();
  readonly written = new Set<string>();
  /** The script writes what may be a log, to a path that it is given. */
  keepsLog = false;
  /** Folders that it adds to `PATH` or `PYTHONPATH`. */
  readonly searched = new Set<string>();
  private readonly found = new Map<string, FileReference & { readonly spelled: string }>();

  /** `isRun` is for a command's `run`, where what lies outside the project counts in full. */
  constructor(
    readonly script: Script,
    readonly project: string,
    private readonly isRun: boolean,
  ) {}

  /** Adds a name relative to `cwd`. In other, guessed folders it counts only as a file. */
  add(name: string, use: FileUse, cwd: string, language?: Language): void {
    const spelled = joinAsWritten(cwd, name);
    if (name === '' || name.endsWith(UNKNOWN)) return;
    const keep = (path: string, use: FileUse): void => {
      const reference = { path, use, language, cwd, spelled: tidy(spelled) };
      this.found.set(`${use} ${language} ${path} ${spelled}`, reference);
    };
    if (!spelled.includes(UNKNOWN)) {
      const isOutside = below(this.project, `${spelled}/`) === undefined && !this.isRun;
      const isSystems = isOutside && SYSTEM_FILE.test(spelled) && !languageOfName(spelled);
      const isPlain = use === 'data' && isOutside;
      if (!isSystemPath(spelled) && !(isSystems && use !== 'read'))
        keep(tidy(spelled), isPlain ? 'mention' : use);
    }
    if (use === 'scripts' || (use === 'glob' && !spelled.includes(UNKNOWN))) return;
    for (const path of this.guesses(name, use === 'glob'))
      keep(path, use === 'data' ? 'mention' : use);
  }

  /** `$HERE/lib.sh` most likely lies beside the script, or in a folder above it. */
  guesses(name: string, needsFolder = false): string[] {
    const cut = name.includes(UNKNOWN) ? name.indexOf('/', name.lastIndexOf(UNKNOWN)) + 1 : 0;
    const rest = name.slice(cut);
    if (/^\/|\0/.test(rest) || (needsFolder && !/^[\w.-]+\//.test(rest))) return [];
    const places = new Set([this.project, dirname(this.script.path)]);
    for (const place of places)
      if (cut > 0 && below(this.project, place)) places.add(dirname(place));
    return [...places].map((place) => resolve(place, rest));
  }

  /** For paths that are worked out in full, as those of imports are. */
  addCode(paths: readonly string[], cwd: string): void {
    for (const path of paths) this.found.set(path, { path, use: 'code', cwd, spelled: path });
  }

  write(name: string, cwd: string): void {
    const path = tidy(joinAsWritten(cwd, name));
    this.written.add(path);
    // For `cache/$key`, only the folder is known.
    if (path.lastIndexOf(UNKNOWN) > path.lastIndexOf('/') && /^[^\0]+\//.test(name))
      this.written.add(dirname(path));
  }

  /** The folders on a search path, with those that the script adds. */
  foldersOn(variable: string): string[] {
    const folders = (process.env[variable] ?? '').split(delimiter).filter(Boolean);
    return [...this.searched, ...folders.map((each) => resolve(this.project, each))];
  }

  list(): FileReference[] {
    const { written } = this;
    return [...this.found.values()]
      .filter(({ path, spelled }) => !written.has(spelled) && !written.has(path))
      .flatMap((each) =>
        each.use === 'data' ? this.unwritten(each.path).map((path) => ({ ...each, path })) : [each],
      );
  }

  /** A folder that the script writes into is replaced by the other things in it. */
  private unwritten(path: string): string[] {
    if (this.written.has(path)) return [];
    const isMixed =
      below(this.project, path) &&
      statsOf(path)?.isDirectory() &&
      [...this.written].some((each) => below(path, each));
    if (!isMixed) return [path];
    return readdirSync(path).flatMap((name) => this.unwritten(join(path, name)));
  }
}

function tidy(path: string): string {
  const normal = path.includes(UNKNOWN) ? path.replaceAll('/./', '/') : normalize(path);
  return normal.replace(/(?<=.)\/$/, '');
}
