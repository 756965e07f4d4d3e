// Runs the tests against the released Python packages capdag and tolquane.
import { readdirSync } from 'node:fs';
import { delimiter } from 'node:path';

import { execaNode } from 'execa';

import { installPythonPeers } from './python.js';

const bin = installPythonPeers();
const files = readdirSync('test/interop')
  .filter((name) => name.endsWith('.test.ts'))
  .map((name) => `test/interop/${name}`);
// A `.py` cartridge runs under the first python3 on the path.
const env = { PATH: bin + delimiter + process.env.PATH };
const tests = await execaNode('scripts/test.js', files, { env, stdio: 'inherit', reject: false });
process.exitCode = tests.exitCode ?? 1;
