import { dirname, extname, join } from 'node:path';

import { below } from '../../io/paths.js';
import { javaScriptImports, pythonImports } from './imports.js';
import { type FunctionCall, LiteralScanner } from './literals.js';
import { isVariable, languageOfName, UNKNOWN } from './names.js';
import type { References, Script } from './references.js';

/* Finds what Python, JavaScript and similar code imports, starts, reads and writes. */

const READS = /read|open|load|source|include|require/i;
const LISTS = /^(listdir|scandir|walk|iterdir|(read|open)dir(Sync)?)$/;
const GLOBS = /^[ir]?glob(Sync)?$/;
const STARTS =
  /^(run|call|check_(call|output)|[pP]open|system|getoutput|(exec|spawn)(File|a)?(Sync)?)$/;
/* Functions that write, by which of their arguments names the file. */
const WRITES_FIRST =
  /^((writeFile|appendFile|unlink|rm|mkdir)(Sync)?|createWriteStream|write_(text|bytes|csv|parquet)|touch|remove|rmtree|makedirs|to_(csv|json|excel|parquet|pickle|html)|imwrite|file_put_contents|\w*FileHandler)$/;
const WRITES_SECOND = /^((copyFile|cp|rename)(Sync)?|copy(2|file|tree)?|move|dump)$/;
const WRITES_ANY = /^(save(fig|txt|z|RDS)?|basicConfig)$/;
const LOG_VARIABLE = /log(_?(file|path))?$/i;
const WRITING_MODE = /^([wax][bt+]{0,2}|r[bt]?\+|>>?)$/;
const LOG_FILE = /\.log$|(\b|_)logs?(\b|_).*\.\w+$/i;

/** `onCommand` gets each command that the code starts, as shell text. */
export function findInCode(
  found: References,
  script: Script,
  onCommand: (text: string) => void,
): void {
  const { text, language, cwd } = script;
  const { texts, calls } = new LiteralScanner(text, language);
  for (const each of texts) {
    if (each.includes('\n')) continue;
    // A plain word is seldom a file's name, unless it is read.
    if (/[./]/.test(each)) found.add(each, LOG_FILE.test(each) ? 'log' : 'mention', cwd);
    for (const word of each.includes(' ') ? each.split(' ') : [])
      if (languageOfName(word)) found.add(word, 'code', cwd);
    // Ruby and Lua leave the extension out.
    if (language === 'other') found.add(each + extname(script.path), 'mention', cwd);
  }
  const changesDatabase = /\b(insert (or \w+ )?into|commit\()/i.test(text);
  for (const call of calls) {
    if (call.name === 'connect' && changesDatabase) found.write(call.args[0] ?? '', cwd);
    else if (STARTS.test(call.name)) onCommand(call.args.join(' '));
    else findInCall(found, call, cwd);
  }
  if (language === 'python') findInPython(found, script, calls);
  else if (language === 'javascript') findInJavaScript(found, script);
  else findInOthers(found, script);
}

function findInCall(found: References, call: FunctionCall, cwd: string): void {
  const { name, receiver = UNKNOWN, args } = call;
  const targets = writtenBy(call);
  for (const target of targets) found.write(target, cwd);
  const appends = /append|Handler/.test(name) || args.some((each) => /^(a[bt+]?|>>)$/.test(each));
  found.keepsLog ||= targets.some(
    (each) => isVariable(each) && (appends || LOG_VARIABLE.test(each)),
  );
  if (targets.length > 0) return;
  const [path = UNKNOWN] = isVariable(receiver) ? args : [receiver];
  if (GLOBS.test(name)) {
    // In `glob.glob(…)`, what stands before the dot is no folder.
    const isFunction = /^\0(glob|fs\w*|promises)?$/.test(receiver);
    const pattern = `${name === 'rglob' ? '**/' : ''}${args[0] ?? UNKNOWN}`;
    found.add(isFunction ? pattern : `${receiver}/${pattern}`, 'glob', cwd);
  } else if (LISTS.test(name)) found.add(`${path}/*`, 'glob', cwd);
  else if (READS.test(name)) found.add(path, 'read', cwd);
}

function writtenBy({ name, receiver = UNKNOWN, args }: FunctionCall): string[] {
  const values = isVariable(receiver) ? args : [receiver, ...args];
  if (/open|ZipFile/i.test(name)) {
    const mode = args.findIndex((each) => WRITING_MODE.test(each));
    return mode < 0 ? [] : [mode === 0 ? receiver : args[0]!];
  }
  if (WRITES_FIRST.test(name)) return values.slice(0, 1);
  if (WRITES_SECOND.test(name)) return values.slice(1, 2);
  return WRITES_ANY.test(name) ? args : [];
}

function findInPython(found: References, script: Script, calls: readonly FunctionCall[]): void {
  const { text, path, cwd } = script;
  const added = calls
    .filter(({ name, receiver }) => receiver === `${UNKNOWN}path` && /^(insert|append)$/.test(name))
    .flatMap(({ args }) => [
      dirname(dirname(path)),
      ...args.slice(-1).flatMap((each) => (/^\/[^\0]*$/.test(each) ? each : found.guesses(each))),
    ]);
  const roots = [...new Set([...pythonRoots(found, cwd), ...added])];
  const statements = text
    .replace(/\\\r?\n/g, ' ')
    .replace(/[;:](?=[ \t]*(import|from)\b)|;/g, '\n');
  found.addCode(pythonImports(statements, path, roots), cwd);
  // pytest loads these for a test, though nothing imports them.
  if (/\/test_[^/]*$|_test\.py$/.test(path))
    for (let at = dirname(path); below(found.project, `${at}/`) !== undefined; at = dirname(at)) {
      found.addCode([join(at, 'conftest.py')], cwd);
      if (at === found.project) break;
    }
  const dynamic =
    /\b(?:import_module|__import__|run_module)\(\s*(?:f?["']([\w.]*)(["']\s*(?:,\s*(?:package\s*=\s*)?["']([\w.]+)|[,)]))?)?/g;
  for (const [, name = '', isWhole, parent] of text.matchAll(dynamic)) {
    const isBeside = name.startsWith('.') && parent === undefined;
    const whole = name.startsWith('.') ? (parent ?? '') + name : name;
    const folder = whole.split('.').slice(0, -1).filter(Boolean).join('/');
    const places = isBeside ? [dirname(path)] : folder ? roots : [dirname(path), found.project];
    if (isWhole)
      found.addCode(pythonImports(`from ${isBeside ? name : whole} import *`, path, roots), cwd);
    else for (const place of places) found.add(join(place, folder), 'scripts', cwd, 'python');
  }
}

export function pythonRoots(found: References, cwd: string): string[] {
  const { script, project } = found;
  const places = [dirname(script.path), cwd, project, join(project, 'src')];
  return [...new Set([...places, ...found.foldersOn('PYTHONPATH')])];
}

/** For an import of a computed name, only the folder that the name starts with is known. */
function findInJavaScript(found: References, { text, path, cwd }: Script): void {
  const computed =
    /(?<![.\w])(?:import|require)\((?!\s*(?:\)|["'][^"'\n]*["']\s*[,)]|`[^`$]*`\s*[,)]))\s*(?:["'`]([^"'`$]*\/))?/g;
  for (const [, start = '.'] of text.matchAll(computed))
    found.add(start, 'scripts', dirname(path), 'javascript');
  found.addCode(javaScriptImports(text, path), cwd);
}

/** Perl's `use`, and reads and writes that have no brackets around their arguments. */
function findInOthers(found: References, { text, cwd }: Script): void {
  for (const [, name = ''] of text.matchAll(/^[ \t]*use[ \t]+([\w:]+)/gm))
    for (const lib of ['', 'lib/'])
      found.add(`${lib}${name.replaceAll('::', '/')}.pm`, 'code', cwd);
  const writes = /(?:>(?:["'],)?|\bwrite\b[^"'\n]{0,40})[ \t]?["']([^"'\n]+)/g;
  for (const [, name = ''] of text.matchAll(writes)) found.write(name, cwd);
}
