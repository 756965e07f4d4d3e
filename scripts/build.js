// Bundles the command, the library and each bundled cartridge: one file loads far faster than many.
import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';

import { build } from 'esbuild';

import { makeCodeCaches } from './code-caches.js';
import { writeNotices } from './notices.js';
import { bundlePage } from './page-bundle.js';
import { bundleProgram, LOADED_ON_DEMAND } from './program-bundle.js';

const shared = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  format: 'esm',
  outdir: 'dist',
  logLevel: 'warning',
  metafile: true,
  // Bundled CommonJS dependencies still need `require` for Node's own modules.
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
};
const cartridges = readdirSync('cartridges').filter((name) => name !== 'common');

rmSync('dist', { recursive: true, force: true });
mkdirSync('dist');
cpSync('python', 'dist/python', {
  recursive: true,
  filter: (path) => !/__pycache__|\.toml$/.test(path),
});
const { examples } = JSON.parse(readFileSync('examples/offered.json', 'utf8'));
for (const path of ['examples/offered.json', ...examples.flatMap(({ files }) => files)])
  cpSync(path, `dist/${path}`);
const builds = await Promise.all([
  bundleProgram('module-host', 'src/module-host/main.ts', shared),
  build({ ...shared, entryPoints: { 'module-hooks': 'src/module-host/hooks.ts' } }),
  build({
    ...shared,
    entryPoints: { index: 'src/index.ts' },
    splitting: true,
    external: LOADED_ON_DEMAND,
  }),
  bundleProgram('cli', 'src/cli/main.ts', shared, 'src/cli/early.ts'),
  build({
    ...shared,
    entryPoints: {
      cartridge: 'src/process/prewarmed-main.ts',
      'strip-types': 'src/module-host/strip-types.ts',
    },
    format: 'cjs',
    outExtension: { '.js': '.cjs' },
    banner: {},
  }),
  // Built separately, so that a flow loads none of the code that runs machines.
  build({
    ...shared,
    entryPoints: {
      flow: 'src/flow/index.ts',
      'flow-worker': 'src/flow/remote/worker-main.ts',
      'flow-vet': 'src/flow/remote/vet-main.ts',
    },
    splitting: true,
    chunkNames: 'flow-[name]-[hash]',
  }),
  // Built separately, so that a run reads neither the models' SDKs nor the web server.
  build({
    ...shared,
    entryPoints: {
      assist: 'src/assist/index.ts',
      'cli-separate': 'src/cli/separate-bundle.ts',
      'ui-try': 'src/ui/try/main.ts',
    },
    splitting: true,
    chunkNames: 'separate-[name]-[hash]',
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 160,
    external: LOADED_ON_DEMAND,
  }),
  bundlePage(),
  // What `dev new` copies, so that a new cartridge needs nothing installed.
  build({ ...shared, entryPoints: { 'sdk-alone': 'src/sdk/index.ts' } }),
  ...cartridges.map((name) =>
    bundleProgram(`cartridge-${name}`, `cartridges/${name}/main.ts`, shared),
  ),
]);
writeNotices(builds, 'dist/sdk-alone.js');

// Items and errors are recognised by their classes, so a module must get its host's copy of the SDK.
const { exports } = builds
  .map(({ metafile }) => metafile.outputs['dist/sdk-alone.js'])
  .find(Boolean);
const hosted = `globalThis[Symbol.for(\`capdag/sdk in \${import.meta.dirname}\`)]`;
const names = `export const { ${exports.join(', ')} }`;
writeFileSync('dist/sdk-hosted.js', `${names} = ${hosted};\n`);
writeFileSync(
  'dist/sdk.js',
  `import * as own from './sdk-alone.js';\n${names} = ${hosted} ?? own;\n`,
);

// With their manifests on file, a run starts only the cartridges that it uses.
// The caps of `commands` are whatever a capdag.toml defines.
const bundled = cartridges
  .filter((name) => name !== 'commands')
  .map((name) => {
    const printed = execFileSync(process.execPath, [`dist/cartridge-${name}.cjs`, 'manifest']);
    const definition = JSON.parse(printed.toString());
    const caps = definition.cap_groups.flatMap((group) => group.caps);
    return { name, aliases: caps.flatMap((cap) => cap.aliases), definition };
  });
writeFileSync('dist/bundled.json', JSON.stringify(bundled));

makeCodeCaches();

for (const [file, name] of Object.entries({ config: 'capdag', deploy: 'deploy' })) {
  writeFileSync(
    `dist/${name}.schema.json`,
    execFileSync(process.execPath, ['bin/capdag.js', 'schema', file]),
  );
}
