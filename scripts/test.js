// Runs the test files and folders named, or all but those of the page and those that download. Node 20's runner has no globs.
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';

import { build, transform } from 'esbuild';

const testsIn = (folder) =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((path) => path.endsWith('.test.ts'))
    .map((path) => join(folder, path))
    .sort();
const named = process.argv
  .slice(2)
  .flatMap((path) => (path.endsWith('.ts') ? path : testsIn(path)));
const DOWNLOADS = /^test\/(interop|local-model)\//;
const all = testsIn('test').filter((path) => !DOWNLOADS.test(path) && !path.startsWith('test/ui/'));
const files = named.length > 0 ? named : all;

/** A bundled file still finds its neighbours through `import.meta`, and the build stays where it is. */
const keepingPlaces = {
  name: 'places',
  setup({ onLoad, onResolve }) {
    onResolve({ filter: /^\..*\/dist\// }, ({ path, resolveDir }) => ({
      path: pathToFileURL(join(resolveDir, path)).href,
      external: true,
    }));
    onLoad({ filter: /\.ts$/ }, async ({ path }) => {
      const text = readFileSync(path, 'utf8');
      if (!text.includes('import.meta')) return undefined;
      const define = {
        'import.meta.url': JSON.stringify(pathToFileURL(path).href),
        'import.meta.dirname': JSON.stringify(dirname(path)),
      };
      const options = { loader: 'ts', define, sourcemap: 'inline', sourcefile: path };
      return { contents: (await transform(text, options)).code };
    });
  },
};

// Node parses these certificates at every start, and only the tests that download need them.
if (!files.some((path) => DOWNLOADS.test(path))) delete process.env.NODE_EXTRA_CA_CERTS;

// Compiled once for all: a loader in each file's process would add half a second to each.
mkdirSync('.cache', { recursive: true });
const outdir = mkdtempSync('.cache/tests-');
try {
  await build({
    entryPoints: files,
    outdir,
    outbase: '.',
    bundle: true,
    splitting: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
    sourcemap: true,
    sourcesContent: false,
    plugins: [keepingPlaces],
  });
  const flags = ['--enable-source-maps', '--test', '--test-concurrency=4', '--test-timeout=240000'];
  const compiled = files.map((path) => join(outdir, path.replace(/\.ts$/, '.js')));
  const runner = spawnSync(process.execPath, [...flags, '--test-reporter=spec', ...compiled], {
    stdio: 'inherit',
  });
  process.exitCode = runner.status ?? 1;
} finally {
  rmSync(outdir, { recursive: true });
}
