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
    entryPoints: {
      cli: 'src/cli/main.ts',
      index: 'src/index.ts',
      sdk: 'src/sdk/index.ts',
      'module-host': 'src/module-host/main.ts',
      'module-hooks': 'src/module-host/hooks.ts',
    },
    external: ['pino'],
    splitting: true,
  }),
  // What `dev new` copies, so that a new cartridge needs nothing installed.
  build({ ...shared, entryPoints: { 'sdk-alone': 'src/sdk/index.ts' } }),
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
// The caps of `commands` are whatever a capdag.toml defines.
const manifests = cartridges
  .filter((name) => name !== 'commands')
  .map((name) =>
    JSON.parse(
      execFileSync(process.execPath, [`dist/cartridge-${name}.js`, 'manifest']).toString(),
    ),
  );
writeFileSync('dist/bundled.json', JSON.stringify(manifests));
