import { readFileSync, statSync } from 'node:fs';
import { createRequire, type LoadFnOutput } from 'node:module';
import { fileURLToPath, pathToFileURL } from 'node:url';

import type * as StripTypes from './strip-types.js';

/* Newer releases of Node strip types too, but refuse enums, and imports that `tsc` would resolve. */

/** Takes a path or a URL. */
export function isTypeScript(file: string): boolean {
  return /\.m?ts(\?.*)?$/.test(file);
}

/** The TypeScript file that `./a.js` or `./a` stands for in an import of another one. */
export function typeScriptImport(specifier: string, importer: string): string | undefined {
  if (!isTypeScript(importer) || !/^\.\.?(\/|$)/.test(specifier)) return undefined;
  const path = fileURLToPath(new URL(specifier, pathToFileURL(importer)));
  const candidates = [path, path.replace(/\.(m?)js$/, '.$1ts'), `${path}.ts`, `${path}/index.ts`];
  const found = candidates.find((each) => statSync(each, { throwIfNoEntry: false })?.isFile());
  return found !== undefined && isTypeScript(found) ? found : undefined;
}

/** Undefined for any other file. */
export function loadTypeScript(url: string): LoadFnOutput | undefined {
  if (!url.startsWith('file:') || !isTypeScript(url)) return undefined;
  const { stripTypes } = createRequire(import.meta.url)('./strip-types.cjs') as typeof StripTypes;
  const source = stripTypes(new TextDecoder().decode(readFileSync(new URL(url))), url);
  return { format: 'module', source, shortCircuit: true };
}
