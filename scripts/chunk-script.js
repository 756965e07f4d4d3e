// Joins chunks of a split build into one script, with a function for each chunk. V8 compiles
// such a function only when it is called, so code that a run does not import costs it next to
// nothing, and stays out of the code cache.
import { basename } from 'node:path';

import { transform } from 'esbuild';

const IMPORT = /^import (?:\{([^}]*)\} from )?("\.\/[^"]+");$/gm;
const EXPORT = /^export (?:\{([^}]*)\}|default (.*));$/m;
const RENAMED = /(\S+) as ([^\s,]+)/g;

/** The script's value is a function, which launcher.cjs calls to get the chunks by their names. */
export async function scriptOf(files) {
  const chunks = await Promise.all(
    files.map(async ({ path, text }) => `"./${basename(path)}"(require) {\n${await bodyOf(text)}}`),
  );
  const script = `(function (importMeta, importFile, early) { 'use strict'; return {\n${chunks.join(',\n')}}; })`;
  // ASCII is read with no decoding. Only comments and regular expressions have anything else.
  const escape = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return script.replace(/[^\0-\x7f]/g, escape);
}

/**
 * Names pass between chunks as values, since getters would slow every call. That is exact as long
 * as no module assigns to a variable that it has exported.
 */
async function bodyOf(chunk) {
  const plain = chunk
    .replace(
      IMPORT,
      (_, names = '', from) => `const {${names.replace(RENAMED, '$1: $2')}} = require(${from});`,
    )
    .replace(EXPORT, (_, names, value) => {
      const fields = names?.replace(RENAMED, '$2: $1') ?? `default: ${value}`;
      return `chunkExports = { __esModule: true, ${fields} };`;
    });
  const { code } = await transform(plain, {
    format: 'cjs',
    platform: 'node',
    target: 'node20',
    supported: { 'dynamic-import': false },
    // Less to read at each start. Names stay, for stack traces.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 160,
  });
  return `let chunkExports;${code}return chunkExports;`;
}
