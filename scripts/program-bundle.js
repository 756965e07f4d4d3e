// Makes dist/NAME.cjs, a program that starts quickly: see launcher.cjs.
import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { relative } from 'node:path';

import { build } from 'esbuild';

import { scriptOf } from './chunk-script.js';

const { dependencies, optionalDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

/**
 * The package's `dependencies` are too large to read at every start, and are required when they
 * are needed. What is bundled is in `devDependencies`, so that users need not install it.
 * Valibot is both: it is bundled, and our type declarations refer to its own.
 */
export const LOADED_ON_DEMAND = Object.keys({ ...dependencies, ...optionalDependencies }).filter(
  (name) => name !== 'valibot',
);

/** A cached script cannot import a user's file itself, so the launcher lends it a function. */
const usersImports = {
  name: 'users-imports',
  setup({ onLoad }) {
    onLoad({ filter: /\/src\/.*\.ts$/ }, ({ path }) => ({
      contents: readFileSync(path, 'utf8').replace(/\bawait import\((?=\w)/g, 'await importFile('),
      loader: 'ts',
    }));
  },
};

/**
 * `early` is a module that runs before the scripts are read. With `usual`, the modules that most
 * runs import, all other code goes into a second script.
 */
export async function bundleProgram(name, entry, shared, { early, usual } = {}) {
  const built = await build({
    ...shared,
    entryPoints: { main: entry },
    splitting: true,
    write: false,
    external: LOADED_ON_DEMAND,
    plugins: [usersImports],
    define: { 'import.meta': 'importMeta' },
    banner: {},
  });
  const first = usual && chunksFor([entry, ...usual], built.metafile.outputs);
  const isFirst = ({ path }) => first?.has(relative('.', path)) ?? true;
  const parts = [
    built.outputFiles.filter(isFirst),
    built.outputFiles.filter((file) => !isFirst(file)),
  ];
  const scripts = await Promise.all(parts.filter(({ length }) => length > 0).map(scriptOf));
  const names = scripts.map((code) => {
    // V8 accepts a cache for any source of the same length, so the name includes a hash.
    const file = `${name}-${createHash('sha256').update(code).digest('hex').slice(0, 12)}.js`;
    writeFileSync(`dist/${file}`, code);
    return file;
  });
  const launcher = readFileSync(new URL('launcher.cjs', import.meta.url), 'utf8');
  const start = early ? await earlyPart(early, shared) : 'var early;\n';
  writeFileSync(
    `dist/${name}.cjs`,
    start + launcher.replace('= SCRIPTS', `= ${JSON.stringify(names)}`),
  );
  return built;
}

/** The chunks that an import of these modules loads at once. */
function chunksFor(modules, outputs) {
  const chunks = new Set(
    Object.keys(outputs).filter((path) => modules.includes(outputs[path].entryPoint)),
  );
  for (const chunk of chunks) {
    for (const { path, kind, external } of outputs[chunk].imports)
      if (kind === 'import-statement' && !external) chunks.add(path);
  }
  return chunks;
}

async function earlyPart(entry, shared) {
  const form = { format: 'iife', globalName: 'early', banner: {}, write: false };
  const { outputFiles } = await build({ ...shared, ...form, entryPoints: [entry] });
  return outputFiles[0].text;
}
