// A program's code cache holds the functions that have been used when it is written: see
// loader.cjs. So the build makes it with real runs, which do what most jobs do.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

const ROWS = Array.from({ length: 500 }, (_, at) => `${at},é ${at % 7}\n`).join('');
const FILES = {
  'files/a.txt': 'a b',
  'files/b.txt': 'c',
  'rows.csv': `id,name\n${ROWS}`,
  'caps.mjs': 'export const same = (text) => text;',
};
const RECORDS = '[a -> csv-rows -> b] [(b, field="id", above=1) -> where -> c] [c -> to-csv -> d]';
const LINES =
  '[a -> lines -> b] [(b, pattern="é") -> grep -> c] [c -> upper -> d] [d -> sort -> e]';
/** The words of each run, and its stdin. A pipe is served by processes, and a small file in the host. */
const RUNS = [
  [['run', '[a -> upper -> b] [b -> words -> c] [c -> count -> d]', 'files/a.txt']],
  [['run', '[a -> sha256 -> b]', 'files', '--workers', '1']],
  [['run', '[a -> same -> b]', 'files/a.txt', '--module', 'caps.mjs']],
  [['run', '[a -> same -> b]', 'rows.csv', '--lines', '--module', 'caps.mjs']],
  [['run', RECORDS], FILES['rows.csv']],
  [['run', LINES], ROWS],
  [['each', 'files', '--', 'echo']],
];

export function makeCodeCaches() {
  const cwd = mkdtempSync(join(tmpdir(), 'capdag-build-'));
  const env = { ...process.env, CAPDAG_HOME: join(cwd, 'home'), CAPDAG_BUILDING: '1' };
  try {
    mkdirSync(join(cwd, 'files'));
    for (const [name, text] of Object.entries(FILES)) writeFileSync(join(cwd, name), text);
    for (const [words, input] of RUNS)
      execFileSync(process.execPath, [resolve('bin/capdag.js'), ...words], {
        cwd,
        env,
        input,
        stdio: 'pipe',
      });
  } finally {
    rmSync(cwd, { recursive: true });
  }
}
