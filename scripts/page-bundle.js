// Makes dist/page, the files that `capdag ui` gives a browser.
import { readFileSync, writeFileSync } from 'node:fs';
import { basename, extname } from 'node:path';

import { build } from 'esbuild';

export async function bundlePage() {
  const built = await build({
    entryPoints: ['src/ui/page/main.tsx', 'src/ui/page/icon.svg'],
    entryNames: '[name]-[hash]',
    loader: { '.svg': 'copy' },
    outdir: 'dist/page',
    bundle: true,
    splitting: true,
    format: 'esm',
    target: 'es2023',
    minify: true,
    legalComments: 'none',
    logLevel: 'warning',
    metafile: true,
  });
  const names = Object.keys(built.metafile.outputs).map((path) => basename(path));
  const hashed = (name) => names.find((each) => each.replace(/-\w+\.\w+$/, extname(each)) === name);
  const html = readFileSync('src/ui/page/index.html', 'utf8');
  writeFileSync('dist/page/index.html', html.replace(/(?<=\/assets\/)[\w.]+/g, hashed));
  return built;
}
