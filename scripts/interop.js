// Runs the tests against the released Python packages capdag and tolquane, which it installs in .venv.
import { execFileSync, spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';

const PINS = ['capdag==1.524.58', 'tolquane==1.3.2'];
const bin = resolve('.venv/bin');
const python = `${bin}/python3`;
const run = (program, ...args) => execFileSync(program, args, { stdio: ['ignore', 2, 2] });

const installed = spawnSync(python, ['-m', 'pip', 'freeze'], { encoding: 'utf8' }).stdout ?? '';
if (!PINS.every((pin) => installed.split('\n').includes(pin))) {
  run('python3', '-m', 'venv', '--clear', '.venv');
  run(python, '-m', 'pip', 'install', '-q', '--disable-pip-version-check', ...PINS);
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
