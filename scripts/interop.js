// Runs the tests against upstream's released Python package, which it installs in .venv.
import { execFileSync, spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';

const VERSION = '1.524.58';
const bin = resolve('.venv/bin');
const python = `${bin}/python3`;
const run = (program, ...args) => execFileSync(program, args, { stdio: ['ignore', 2, 2] });

const query = 'from importlib.metadata import version; print(version("capdag"))';
if (spawnSync(python, ['-c', query], { encoding: 'utf8' }).stdout?.trim() !== VERSION) {
  run('python3', '-m', 'venv', '--clear', '.venv');
  run(python, '-m', 'pip', 'install', '-q', '--disable-pip-version-check', `capdag==${VERSION}`);
}

const files = readdirSync('test/interop')
  .filter((name) => name.endsWith('.test.ts'))
  .map((name) => `test/interop/${name}`);
const tests = spawnSync(process.execPath, ['scripts/test.js', ...files], {
  stdio: 'inherit',
  // A `.py` cartridge runs under the first python3 on the path.
  env: { ...process.env, PATH: bin + delimiter + process.env.PATH },
});
process.exitCode = tests.status ?? 1;
