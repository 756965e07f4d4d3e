// Runs the tests against the released Python packages capdag and tolquane.
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { delimiter } from 'node:path';

import { installPythonPeers } from './python.js';

const bin = installPythonPeers();
const files = readdirSync('test/interop')
  .filter((name) => name.endsWith('.test.ts'))
  .map((name) => `test/interop/${name}`);
const tests = spawnSync(process.execPath, ['scripts/test.js', ...files], {
  stdio: 'inherit',
  // A `.py` cartridge runs under the first python3 on the path.
  env: { ...process.env, PATH: bin + delimiter + process.env.PATH },
});
process.exitCode = tests.status ?? 1;
