// Bundles the command, the library and each bundled cartridge: one file loads far faster than many.
import { execFileSync } from 'node:child_process';
import { readdirSync, rmSync, writeFileSync } from 'node:fs';

import { build } from 'esbuild';

const shared = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  format: 'esm',
  outdir: 'dist',
  logLevel: 'warning',
  // Bundled CommonJS dependencies still need `require` for Node's own modules.
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
};
const cartridges = readdirSync('cartridges').filter((name) => name !== 'common');

rmSync('dist', { recursive: true, force: true });
await Promise.all([
  build({
    ...shared,
    entryPoints: { cli: 'src/cli/main.ts', index: 'src/index.ts', sdk: 'src/sdk/index.ts' },
    external: ['pino'],
    splitting: true,
  }),
  ...cartridges.map((name) =>
    build({
      ...shared,
      entryPoints: { [`cartridge-${name}`]: `cartridges/${name}/main.ts` },
      splitting: true,
      chunkNames: `cartridge-${name}-[name]-[hash]`,
    }),
  ),
]);

// With their manifests on file, a run starts only the cartridges that it uses.
const manifests = cartridges.map((name) =>
  JSON.parse(execFileSync(process.execPath, [`dist/cartridge-${name}.js`, 'manifest']).toString()),
);
writeFileSync('dist/bundled.json', JSON.stringify(manifests));
