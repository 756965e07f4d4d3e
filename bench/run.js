// npm run bench [-- WORD…]: runs the rows whose names hold one of the words, or all of them.
import { readdirSync } from 'node:fs';
import { cpus } from 'node:os';

import { installPythonPeers } from '../scripts/python.js';
import { SEED } from './data.js';
import { Workbench } from './workbench.js';

const words = process.argv.slice(2);
const folder = new URL('rows/', import.meta.url);
const modules = await Promise.all(readdirSync(folder).map((file) => import(new URL(file, folder))));
const rows = modules
  .flatMap((module) => Object.entries(module.default))
  .filter(([name]) => words.length === 0 || words.some((word) => name.includes(word)));

installPythonPeers(['duckdb==2.0.1', 'snakemake==9.27.2']);
const ratios = [];
console.log(`${cpus().length} × ${cpus()[0].model}, Node ${process.version}, BENCH_SEED=${SEED}`);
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
  if (bench.ratio) ratios.push(bench.ratio);
}
if (ratios.length > 1) {
  const mean = Math.exp(ratios.reduce((sum, ratio) => sum + Math.log(ratio), 0) / ratios.length);
  console.log(`\nthe geometric mean of ${ratios.length} jobs is ${mean.toFixed(2)}`);
}
