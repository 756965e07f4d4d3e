// Makes dist/NAME.cjs, a program that starts quickly: see loader.cjs.
import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';

import { build } from 'esbuild';

const { dependencies, optionalDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

/**
 * The package's `dependencies` are too large to read at every start, and are required when they
 * are needed. What is bundled is in `devDependencies`, so that users need not install it.
 * Valibot is both: it is bundled, and our type declarations refer to its own.
 */
export const LOADED_ON_DEMAND = Object.keys({ ...dependencies, ...optionalDependencies }).filter(
  (name) => name !== 'valibot',
);

/** A cached script cannot import a user's file itself, so the loader lends it a function. */
const usersImports = {
  name: 'users-imports',
  setup({ onLoad }) {
    onLoad({ filter: /\/src\/.*\.ts$/ }, ({ path }) => ({
      contents: readFileSync(path, 'utf8').replace(/\bawait import\((?=\w)/g, 'await importFile('),
      loader: 'ts',
    }));
  },
};

export async function bundleProgram(name, entry, shared, earlyEntry) {
  const built = await build({
    ...shared,
    entryPoints: [entry],
    format: 'cjs',
    write: false,
    // Less to read at each start. Names stay, for stack traces.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 160,
    external: LOADED_ON_DEMAND,
    supported: { 'dynamic-import': false },
    plugins: [usersImports],
    define: { 'import.meta': 'importMeta' },
    banner: { js: "(function (require, importMeta, importFile, early) { 'use strict';" },
    footer: { js: '})' },
  });
  // ASCII is read with no decoding. Only comments and regular expressions have anything else.
  const escape = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const code = built.outputFiles[0].text.replace(/[^\0-\x7f]/g, escape);
  // V8 accepts a cache for any source of the same length, so the name includes a hash.
  const bundle = `${name}-${createHash('sha256').update(code).digest('hex').slice(0, 12)}.js`;
  const loader = readFileSync(new URL('loader.cjs', import.meta.url), 'utf8');
  writeFileSync(`dist/${bundle}`, code);
  const early = earlyEntry ? await earlyPart(earlyEntry, shared) : 'var early;\n';
  writeFileSync(`dist/${name}.cjs`, early + loader.replace('${BUNDLE}', bundle));
  return built;
}

async function earlyPart(entry, shared) {
  const form = { format: 'iife', globalName: 'early', banner: {}, write: false };
  const { outputFiles } = await build({ ...shared, ...form, entryPoints: [entry] });
  return outputFiles[0].text;
}
