import { readFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';

import { below } from '../../io/paths.js';
import { pythonFiles } from './imports.js';
import { findInCode, pythonRoots } from './in-code.js';
import {
  isVariable,
  type Language,
  languageOfInterpreter,
  languageOfName,
  MAX_PATH,
  joinAsWritten,
  statsOf,
  UNKNOWN,
} from './names.js';
import type { References, Script, FileUse } from './references.js';
import { type ShellCommand, ShellScanner, type Word } from './shell.js';

/* Finds what the commands in shell text run, read and write. */

/** `isGuess` is for text in an argument, which may be a command but may also be prose or SQL. */
interface ScanContext {
  readonly depth: number;
  readonly isGuess?: boolean;
  readonly args?: readonly string[];
}

const MAX_DEPTH = 4;
/** The files that these programs read without being told to. */
const IMPLIED = new Map([
  ['make', ['GNUmakefile', 'makefile', 'Makefile']],
  ['just', ['justfile']],
]);
const INLINE = /^-[A-Za-z]*[cep]$|^--(eval|print)$/;
const RUNS_PACKAGE_SCRIPTS = /^(npm|pnpm|yarn|run-[sp]|npm-run-all)$/;
/** These take names, but do not look inside. A word that ends in a colon is a Makefile's target. */
const READS_NOTHING = /^(echo|printf|test|\[\[?|basename|dirname|realpath|readlink)$|:$/;
const WRITES_ALL = /^(tee|touch|rm|rmdir|mkdir)$/;
const WRITES_LAST = /^(cp|mv|ln|rsync|install)$/;
/** To these programs `.` is a pattern. To others it is the project, of which only scripts count. */
const TAKES_PATTERN = /^([jy]q|e?grep|tr|cut|sort|awk)$/;
/** Options and variables that say where to write. */
const OUTPUT =
  /^-*(out|output|dest)$|^-*(out|output|dest|te?mp|(\w+[-_])?cache)[-_]?(dir|file|path|folder|home)$/i;
const LOG = /^-*logs?([-_]?(dir|file|path))?$|^-*cache$/i;

/** Adds what a script in any language refers to. */
export function findInScript(found: References, script: Script, context: ScanContext): void {
  if (script.language === 'shell') return findInShell(found, script, context);
  const nested = { depth: context.depth + 1, isGuess: true };
  findInCode(found, script, (text) => findInShell(found, { ...script, text }, nested));
}

function findInShell(found: References, script: Script, context: ScanContext): void {
  if (context.depth > MAX_DEPTH) return;
  const text = /(\.mk|akefile)$/.test(script.path) ? shellOfMakefile(script.text) : script.text;
  const { commands, variables } = new ShellScanner(text, script.path, script.cwd, context.args);
  for (const name of variables) found.variables.add(name);
  for (const command of commands) {
    for (const { path, writes } of command.redirections) {
      if (writes) write(found, path, command.cwd);
      else addNames(found, path, 'mention', command.cwd);
    }
    // A variable that is merely set counts by the way in which it is used.
    const isPassed = command.words.length > 0 && !context.isGuess;
    for (const word of command.assignments)
      addOperand(found, word, '', isPassed ? 'data' : 'mention', command.cwd);
    if (command.words.length > 0) findInCommand(found, command, context);
  }
}

function shellOfMakefile(text: string): string {
  return text
    .replace(/^(\w+)[ \t]*[:?]?=[ \t]*(.*)/gm, '$1="$2"')
    .replace(/\$\((\w+)\)/g, '${$1}')
    .replaceAll('$$', '$')
    .replace(/^\t[@-]*((?:\\\n|.)*)/gm, '($1\n)');
}

function findInCommand(found: References, command: ShellCommand, context: ScanContext): void {
  const { words, cwd } = command;
  const texts = words.map(({ text }) => text);
  const name = basename(texts[0]!);
  const readsNothing = READS_NOTHING.test(name);
  if (!readsNothing) findPrograms(found, texts, command, context);
  const use = context.isGuess || readsNothing ? 'mention' : 'data';
  words.forEach((word, at) => {
    if (at === 0 || isPythonModule(texts, at)) return;
    const before = texts[at - 1]!;
    if (WRITES_ALL.test(name)) write(found, word.text, cwd);
    else if (WRITES_LAST.test(name) && at === words.length - 1) copy(found, texts, cwd);
    else if (word.text !== '.')
      addOperand(found, word, isOption(before) && name !== 'unzip' ? before : '', use, cwd);
    else if (use === 'data' && !TAKES_PATTERN.test(name))
      found.add('.', below(found.project, cwd) ? 'data' : 'scripts', cwd);
  });
}

/** Any word may be a program, as after `env` or `xargs`, or may be code for the one before it. */
function findPrograms(
  found: References,
  words: readonly string[],
  { input, cwd }: ShellCommand,
  { depth }: ScanContext,
): void {
  const read = (text: string, language: Language | undefined, args: string[] = []): void => {
    const script = { text, language: language ?? 'shell', cwd, path: found.script.path };
    findInScript(found, script, { depth: depth + 1, isGuess: language === undefined, args });
  };
  const onPath = found.foldersOn('PATH').filter((folder) => below(found.project, folder));
  let language: Language | undefined;
  words.forEach((word, at) => {
    const before = words[at - 1] ?? '';
    if (language && INLINE.test(before)) read(word, language, words.slice(at + 1, at + 11));
    else if (/[\s$]/.test(word)) read(word, undefined);
    if (word.length > MAX_PATH) return;
    if (at === 1 && (before === '.' || before === 'source')) found.add(word, 'code', cwd, 'shell');
    else if (at === 0 ? word.includes('/') : languageOfInterpreter(before))
      found.add(word, 'code', cwd, language);
    if (/^[\w.-]+$/.test(word))
      for (const folder of onPath) found.addCode([join(folder, word)], cwd);
    for (const file of IMPLIED.get(word) ?? []) found.add(file, 'code', cwd);
    const module = /^-[A-Za-z]{0,3}m$/.test(before) ? word : /^-m(\w.*)/.exec(word)?.[1];
    if (module) found.addCode(pythonFiles([`${module}.__main__`], pythonRoots(found, cwd)), cwd);
    // What follows a script's name is for that script.
    language =
      languageOfInterpreter(word) ?? (module || languageOfName(word) ? undefined : language);
  });
  if (words.some((word) => RUNS_PACKAGE_SCRIPTS.test(word)))
    for (const text of packageScripts(found, words, cwd)) read(text, 'shell');
  if (input !== undefined && words[0] !== 'cat') read(input, language);
}

/** The word after `python -m` is code, even if a folder has the same name. */
function isPythonModule(words: readonly string[], at: number): boolean {
  const program = words.slice(Math.max(0, at - 5), at).findLast((word) => !isOption(word));
  return words[at - 1] === '-m' && languageOfInterpreter(program ?? '') === 'python';
}

function isOption(word: string): boolean {
  return /^-[^=]*$/.test(word);
}

/** The texts of the scripts in package.json that these words start. */
function packageScripts(found: References, words: readonly string[], cwd: string): string[] {
  found.add('package.json', 'code', cwd);
  try {
    const { scripts } = JSON.parse(readFileSync(join(cwd, 'package.json'), 'utf8').trim()) as {
      scripts: Record<string, unknown>;
    };
    const names = words.flatMap((word) => [`pre${word}`, word, `post${word}`]);
    return names.map((name) => scripts[name]).filter((text) => typeof text === 'string');
  } catch {
    return [];
  }
}

function addOperand(
  found: References,
  word: Word,
  option: string,
  use: FileUse,
  cwd: string,
): void {
  const { text, isGlob } = word;
  const [, label = option, value = text] = /^([\w-]+)=(.*)/s.exec(text) ?? [];
  if (label === 'PATH' || label === 'PYTHONPATH') {
    const folders = value.split(':').map((each) => joinAsWritten(cwd, each));
    for (const each of folders) if (statsOf(each)) found.searched.add(resolve(each));
  } else if (LOG.test(label)) found.add(value, 'log', cwd);
  else if (label !== '-o' && !OUTPUT.test(label)) {
    addNames(found, value.includes(UNKNOWN) ? value : text, use, cwd);
    // A program may expand `ref/*.txt` itself, but a bare `*` in quotes is seldom about files.
    const isPattern =
      (isGlob && use === 'data') || /^[^\s*?[{]+\/[^\s/]*\*/.test(value.slice(0, 200));
    if (isPattern) found.add(value, 'glob', cwd);
  }
}

/** `--file=a`, `-fa`, `@a` and `png:a` may all name the file `a`. */
function addNames(found: References, word: string, use: FileUse, cwd: string): void {
  if (word.length > MAX_PATH) return;
  const parts = [word.replace(/^(-[^=]*=|-\w|@)/, ''), ...word.split(/[=:,]/)];
  for (const name of new Set([word, ...parts.filter((part) => part !== '.')]))
    found.add(name, use, cwd);
}

function write(found: References, name: string, cwd: string): void {
  found.write(name, cwd);
  if (isVariable(name)) found.keepsLog = true;
}

function copy(found: References, words: readonly string[], cwd: string): void {
  const target = words.at(-1)!;
  const sources = words.slice(1, -1).filter((word) => !word.startsWith('-'));
  const isFolder = !target.includes(UNKNOWN) && statsOf(joinAsWritten(cwd, target))?.isDirectory();
  for (const source of sources)
    found.write(isFolder ? `${target}/${basename(source)}` : target, cwd);
}
