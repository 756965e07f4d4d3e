// Checks that imports point down the layers and never in a circle, and that cartridges use only the public SDK.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import ts from 'typescript';

/** Highest first. */
const LAYERS =
  'cli ui schedule command-line assist run flow report deploy project registry io execute relay module-host sdk process wire values async plan notation events caps'.split(
    ' ',
  );
/** Layers that are lower, but that a layer must still not load. */
const BARRED = { sdk: ['plan', 'notation'] };
const PURE = ['plan', 'notation', 'caps', 'events'];

function problemWith(file, specifier) {
  const [top, layer] = file.split('/');
  const target = specifier.startsWith('.') ? join(dirname(file), specifier).split('/') : undefined;
  if (top === 'cartridges') {
    const leaves = target ? target[0] !== 'cartridges' : specifier === 'capdag';
    return leaves && 'a cartridge may import only capdag/sdk';
  }
  if (layer === 'index.ts') return false;
  if (!LAYERS.includes(layer)) return `${layer} is not a layer`;
  if (target === undefined) {
    if (/^capdag(\/|$)/.test(specifier)) return 'the source imports itself by relative paths';
    return PURE.includes(layer) && specifier.startsWith('node:') && `${layer} must stay pure`;
  }
  // The host declares the commands' caps, and serves small runs, with the cartridges' own code.
  // The page reads tables with it, as a run would.
  if (['project', 'ui'].includes(layer) && target[0] === 'cartridges') return false;
  if (target[0] !== 'src') return target[0] !== 'package.json' && 'it leaves src/';
  const isAbove = LAYERS.indexOf(target[1]) < LAYERS.indexOf(layer);
  return (isAbove || BARRED[layer]?.includes(target[1])) && `${layer} may not use ${target[1]}`;
}

const files = ['src', 'cartridges'].flatMap((top) =>
  readdirSync(top, { recursive: true, encoding: 'utf8' })
    .filter((path) => /\.tsx?$/.test(path))
    .map((path) => `${top}/${path}`),
);
const imports = new Map(
  files.map((file) => [
    file,
    ts.preProcessFile(readFileSync(file, 'utf8')).importedFiles.map(({ fileName }) => fileName),
  ]),
);
const problems = [...imports].flatMap(([file, specifiers]) =>
  specifiers.flatMap((specifier) => {
    const problem = problemWith(file, specifier);
    return problem ? [`${file}: imports ${specifier}, but ${problem}`] : [];
  }),
);

// Imports of types, and dynamic ones, count too: a reader has to follow them all the same.
const visited = new Set();
function findCircles(file, path) {
  if (path.includes(file))
    problems.push(`a circle: ${[...path.slice(path.indexOf(file)), file].join(' -> ')}`);
  if (visited.has(file)) return;
  visited.add(file);
  for (const specifier of imports.get(file)?.filter((each) => each.startsWith('.')) ?? []) {
    const target = join(dirname(file), specifier).replace(/\.js$/, '.ts');
    findCircles(imports.has(target) ? target : `${target}x`, [...path, file]);
  }
}
for (const file of files) findCircles(file, []);

console.log(problems.join('\n') || `The imports of ${files.length} files follow the layers.`);
process.exitCode = problems.length > 0 ? 1 : 0;
