import { readFileSync, realpathSync } from 'node:fs';
import { createRequire, isBuiltin } from 'node:module';
import { dirname, join } from 'node:path';

import { isScript } from '../../execute/resume/code.js';
import { typeScriptImport } from '../../module-host/typescript.js';
import { isFile } from './names.js';

/* These match in comments and strings too. A file too many only makes `--resume` redo work. */
const JS_IMPORT =
  /\b(?:from|import|require)\s*(?:\(\s*)?(?:\/\*.{0,500}?\*\/\s*)?(['"`])([^'"`\n]+)\1/g;
const PYTHON_IMPORT =
  /^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^)]{0,10000}\)|[^#\n]+)/gm;
const MAX_NAME_PARTS = 30;
const PACKAGE = /^.*\/node_modules\/(?:@[^/]+\/)?[^/]+\//;

/**
 * These files and the local JavaScript and Python files that they import, in a stable order. An
 * installed npm package is represented by its package.json.
 */
export function withImports(entries: readonly string[], loaded: readonly string[] = []): string[] {
  const real = entries.filter(isFile).map((entry) => realpathSync(entry));
  const ownPackages = real.map((entry) => PACKAGE.exec(entry)?.[0]);
  const found = new Set(real);
  const add = (path: string): void => {
    const root = PACKAGE.exec(path)?.[0];
    const file = root === undefined || ownPackages.includes(root) ? path : `${root}package.json`;
    if (isFile(file)) found.add(file);
  };
  loaded.toSorted().forEach(add);
  for (const file of found) importsOf(file, real.map(dirname)).forEach(add);
  return [...found];
}

function importsOf(file: string, roots: readonly string[]): string[] {
  if (!isScript(file)) return [];
  const text = readFileSync(file, 'utf8');
  return file.endsWith('.py') ? pythonImports(text, file, roots) : javaScriptImports(text, file);
}

export function javaScriptImports(text: string, file: string): string[] {
  const require = createRequire(file);
  return [...text.matchAll(JS_IMPORT)].flatMap(([, , specifier = '']) => {
    try {
      return isBuiltin(specifier)
        ? []
        : [typeScriptImport(specifier, file) ?? require.resolve(specifier)];
    } catch {
      return [];
    }
  });
}

export function pythonImports(text: string, file: string, roots: readonly string[]): string[] {
  const statements = [...text.matchAll(PYTHON_IMPORT)];
  return statements.flatMap(([, from = '', list = '']) => {
    const dots = /^\.*/.exec(from)?.[0].length ?? 0;
    const places = dots > 0 ? [join(file, '../'.repeat(dots))] : roots;
    const modules = (list.match(/[\w.*]+/g) ?? []).map((name) => `${from}.${name}`);
    return pythonFiles(modules, places);
  });
}

/** The files that Python may load for these modules, under each of `roots`. */
export function pythonFiles(modules: readonly string[], roots: readonly string[]): string[] {
  const files = modules.flatMap(filesFor);
  return roots.flatMap((root) => files.map((file) => join(root, file)));
}

/** What Python may load for `a.b`: a module or a package for `a`, and one for `a/b`. */
function filesFor(dotted: string): string[] {
  const parts = dotted.split('.', MAX_NAME_PARTS).filter(Boolean);
  const paths = parts.map((_, at) => join(...parts.slice(0, at + 1)));
  return paths.flatMap((path) => [`${path}.py`, `${path}/__init__.py`]);
}
