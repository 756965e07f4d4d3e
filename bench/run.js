// npm run bench [-- WORD…]: runs the rows whose names hold one of the words, or all of them.
import { readdirSync } from 'node:fs';
import { cpus } from 'node:os';

import { installPythonPeers } from '../scripts/python.js';
import { Workbench } from './workbench.js';

const words = process.argv.slice(2);
const folder = new URL('rows/', import.meta.url);
const modules = await Promise.all(readdirSync(folder).map((file) => import(new URL(file, folder))));
const rows = modules
  .flatMap((module) => Object.entries(module.default))
  .filter(([name]) => words.length === 0 || words.some((word) => name.includes(word)));

installPythonPeers();
console.log(`${cpus().length} × ${cpus()[0].model}, Node ${process.version}`);
for (const [name, row] of rows) {
  console.log(`\n${name}`);
  const bench = new Workbench();
  try {
    await row(bench);
  } catch (thrown) {
    bench.missed = true;
    console.log(`  could not be measured: ${thrown.message}`);
  } finally {
    bench.close();
  }
  if (bench.missed) process.exitCode = 1;
}
