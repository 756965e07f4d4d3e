// Runs the test files named, or all that need no download. Node 20's runner has no globs.
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';

const named = process.argv.slice(2);
const all = readdirSync('test', { recursive: true, encoding: 'utf8' })
  .filter((path) => path.endsWith('.test.ts') && !/^(interop|local-model)/.test(path))
  .map((path) => `test/${path}`)
  .sort();
const flags = ['--import=tsx', '--test', '--test-concurrency=3', '--test-timeout=240000'];
const files = named.length > 0 ? named : all;
const runner = spawnSync(process.execPath, [...flags, '--test-reporter=spec', ...files], {
  stdio: 'inherit',
});
process.exitCode = runner.status ?? 1;
