import { type Dirent, readdirSync } from 'node:fs';
import { basename, delimiter, dirname, extname, join, resolve } from 'node:path';

import { Failure } from '../../events/failure.js';
import { NOT_SOURCE } from '../../execute/resume/stamp.js';
import { below } from '../../io/paths.js';
import { filesFor, javaScriptImports, pythonImports } from './imports.js';

/*
 * Finds what a script refers to by reading its text, so it errs on the side of too much: a file too
 * many only makes `--resume` redo work. Files that the script writes are left out, since with those
 * nothing would ever be reused.
 */

export type Language = 'shell' | 'python' | 'javascript' | 'other';

export interface Script {
  readonly text: string;
  readonly language: Language;
  /** For text that stands in `run`, a path in the project's folder. */
  readonly path: string;
}

const EXTENSIONS: Readonly<Record<Language, RegExp>> = {
  shell: /\.(sh|bash|zsh|ksh|mk)$|(^|\/)(GNUm|M|m)akefile$/,
  python: /\.py$/,
  javascript: /\.[cm]?[jt]sx?$/,
  other: /\.(rb|pl|pm|php|[rR]|lua|jl|awk|sed|jq|tcl|sql|go)$/,
};
const INTERPRETERS: Readonly<Record<Language, RegExp>> = {
  shell: /\b(ba|da|z|k)?sh\b/,
  python: /\b(python|uv run)/,
  javascript: /\b(node|tsx|bun|deno)\b/,
  other: /\b(ruby|perl|php|Rscript|lua|julia)\b/,
};
const LANGUAGES = Object.keys(EXTENSIONS) as Language[];
/** The files that these programs read without being told to. */
const IMPLIED: Readonly<Record<string, readonly string[]>> = {
  make: ['GNUmakefile', 'makefile', 'Makefile'],
  just: ['justfile'],
  ...Object.fromEntries(['npm', 'pnpm', 'yarn'].map((name) => [name, ['package.json']])),
};
const MAX_SOURCE_FILES = 10_000;

export function languageOfName(path: string): Language | undefined {
  return LANGUAGES.find((language) => EXTENSIONS[language].test(path));
}

/** From a program's name, or the first line of a script. */
export function languageOfInterpreter(line: string): Language | undefined {
  return LANGUAGES.find((language) => INTERPRETERS[language].test(line));
}

/** Paths, of which most lead nowhere. */
export function referencesIn(script: Script, project: string): string[] {
  const places = [...new Set([dirname(script.path), project])];
  if (script.language === 'shell') return inShell(script.text, places, project);
  const named = inLiterals(script, places);
  if (script.language === 'python') return [...named, ...inPython(script, places, project)];
  return script.language === 'javascript' ? [...named, ...inJavaScript(script)] : named;
}

const SHELL_TOKEN = /[^\s"'`;|&<>(){}$=:,*?[\]]+/g;
const SHELL_WRITE =
  /(?:>|\b(?:tee|touch|rm|mkdir)(?:\s+-\w+)*\s|\s(?:-o|--output)[\s=])\s*["']?([^\s"';|&<>()]+)/g;

function inShell(whole: string, folders: readonly string[], project: string): string[] {
  const text = expanded(whole.replace(/^\s*#.*/gm, ''));
  const written = new Set(captured(text, SHELL_WRITE).map((name) => basename(name)));
  const entered = captured(text, /\b(?:cd|pushd)\s+["']?([\w./-]+)/g);
  const places = [...folders, ...entered.map((name) => resolve(project, name))];
  const words = [...(text.match(SHELL_TOKEN) ?? []), ...captured(text, /["']([^"'\n]+)["']/g)];
  const names = [...new Set(words)].filter((word) => !written.has(basename(word)));
  const programs = foldersOn('PATH', project).filter((folder) => below(project, folder));
  return [
    // `$HERE/lib.sh` and `$(dirname "$0")/lib.sh` most likely lie beside the script.
    ...within(places, [...names, ...names.map((name) => name.replace(/^[^/]*\//, ''))]).filter(
      (path) => below(project, path) ?? languageOfName(path),
    ),
    ...within(programs, names),
    ...within(
      places,
      names.flatMap((name) => (Object.hasOwn(IMPLIED, name) ? IMPLIED[name]! : [])),
    ),
    ...within(places, captured(text, /([\w./-]+)\/\*\.(?:sh|bash|py)\b/g)).flatMap((folder) =>
      sourcesBelow(folder),
    ),
    ...captured(text, /\s-[A-Za-z]*m\s*([A-Za-z_][\w.]*)/g).flatMap((name) =>
      within(pythonRoots(places, project), filesFor(`${name}.__main__`)),
    ),
  ];
}

export function expanded(text: string): string {
  return text.replace(
    /\$\{?([A-Za-z_]\w*)\}?/g,
    (whole, name: string) => process.env[name] ?? whole,
  );
}

const LITERAL = /["'`]([^"'`\n]{1,200})["'`]/g;
const READS = /read|open|load|source|include|require/i;
const WRITES = /write|append|save|dump|touch|unlink|remove|["'][wax]b?\+?["']|["']>/i;

/** Scripts that it starts or loads, and files that it reads on the line that names them. */
function inLiterals({ text, language, path }: Script, places: readonly string[]): string[] {
  const lines = text.split(/[\n;]/);
  const literalsOf = (some: readonly string[]): string[] => captured(some.join('\n'), LITERAL);
  const written = new Set(literalsOf(lines.filter((line) => WRITES.test(line))));
  const read = literalsOf(lines.filter((line) => READS.test(line))).filter(
    (name) => !written.has(name),
  );
  const started = literalsOf(lines)
    .flatMap((each) => each.split(' '))
    .filter(languageOfName);
  // Ruby and Lua leave the extension out, and Perl the quotes too.
  const loaded =
    language !== 'other'
      ? []
      : [
          ...read.map((name) => name + extname(path)),
          ...captured(text, /^\s*use\s+([\w:]+)/gm).flatMap((name) =>
            ['', 'lib/'].map((lib) => `${lib}${name.replaceAll('::', '/')}.pm`),
          ),
        ];
  return within(places, [...read, ...started, ...loaded]).filter((each) => !isSystemPath(each));
}

function inPython({ text, path }: Script, places: readonly string[], project: string): string[] {
  const added = captured(text, /sys\.path\.(?:insert|append)(.*)/g).flatMap((line) =>
    captured(line, LITERAL),
  );
  const parents = /sys\.path\./.test(text) ? [dirname(dirname(path))] : [];
  const roots = pythonRoots(
    [...places, ...parents, ...within([...places, ...parents], added)],
    project,
  );
  const dynamic = [
    ...text.matchAll(
      /\b(?:import_module|__import__|run_module)\(\s*(?:f?["']([\w.]*)(["']\s*[,)])?)?/g,
    ),
  ];
  return [
    ...pythonImports(text.replaceAll(';', '\n'), path, roots),
    ...dynamic.flatMap(([, name = '', isWhole]) => {
      if (isWhole) return within(roots, filesFor(name));
      const folder = name.split('.').slice(0, -1).join('/');
      return within(folder ? roots : places, [folder]).flatMap((each) =>
        sourcesBelow(each, 'python'),
      );
    }),
  ];
}

/** Of a name that is computed, only the folder that it starts with is known. */
function inJavaScript({ text, path }: Script): string[] {
  const computed =
    /(?<![.\w])(?:import|require)\(\s*(?!\)|["'][^"'\n]*["']\s*[,)]|`[^`$]*`\s*[,)])(?:["'`]([^"'`$]*\/))?/g;
  const folders = [...text.matchAll(computed)].map(([, start = '.']) =>
    resolve(dirname(path), start),
  );
  return [
    ...javaScriptImports(text, path),
    ...folders.flatMap((each) => sourcesBelow(each, 'javascript')),
  ];
}

function pythonRoots(places: readonly string[], project: string): string[] {
  return [...places, join(project, 'src'), ...foldersOn('PYTHONPATH', project)];
}

function foldersOn(variable: string, project: string): string[] {
  return (process.env[variable] ?? '')
    .split(delimiter)
    .filter(Boolean)
    .map((each) => resolve(project, each));
}

/** What these hold changes by itself. */
export function isSystemPath(path: string): boolean {
  return /^\/(dev|proc|sys|run)(\/|$)/.test(path);
}

/** The scripts below a folder, in one language or in any. */
export function sourcesBelow(folder: string, language?: Language, found: string[] = []): string[] {
  let entries: Dirent[] = [];
  try {
    entries = readdirSync(folder, { withFileTypes: true });
  } catch {
    // It is no folder, or none that a script could read either.
  }
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const [path, its] = [join(folder, entry.name), languageOfName(entry.name)];
    if (entry.name.startsWith('.') || NOT_SOURCE.test(entry.name)) continue;
    if (entry.isDirectory()) sourcesBelow(path, language, found);
    else if (its && (language ?? its) === its && found.push(path) > MAX_SOURCE_FILES) {
      const message = `--resume cannot tell which of more than 10,000 scripts below ${folder} a step loads`;
      const hint = 'give the step a `version` to stand for its code, or `resume = false`';
      throw new Failure({ kind: 'LimitExceeded', class: 'user', message, hint });
    }
  }
  return found;
}

function within(folders: readonly string[], names: readonly string[]): string[] {
  return folders.flatMap((folder) => names.map((name) => resolve(folder, name)));
}

function captured(text: string, pattern: RegExp): string[] {
  return Array.from(text.matchAll(pattern), ([, first = '']) => first);
}
