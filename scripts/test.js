// Runs the test files and folders named, or all that need no download or browser. Node 20's runner has no globs.
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';

const testsIn = (folder) =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((path) => path.endsWith('.test.ts'))
    .map((path) => join(folder, path))
    .sort();
const named = process.argv
  .slice(2)
  .flatMap((path) => (path.endsWith('.ts') ? path : testsIn(path)));
const all = testsIn('test').filter(
  (path) => !/^test\/(interop|local-model|ui\/browser)/.test(path),
);
const flags = ['--import=tsx', '--test', '--test-concurrency=3', '--test-timeout=240000'];
const files = named.length > 0 ? named : all;
const runner = spawnSync(process.execPath, [...flags, '--test-reporter=spec', ...files], {
  stdio: 'inherit',
});
process.exitCode = runner.status ?? 1;
