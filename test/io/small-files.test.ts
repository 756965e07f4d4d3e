import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { chmodSync } from 'node:fs';
import { test } from 'node:test';

import { Stage } from '../support/stage.js';

const COUNT = 2000;
const CAPS = `
import { execFileSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
export const about = {
  in: { type: 'bytes', as: 'item' },
  run: (item) => JSON.stringify([item.meta, item.bytes().toString('hex')]),
};
export const pair = { args: { other: { type: 'text' } }, run: (text, { other }) => text + other };
export function meddles(text) {
  if (text !== '0') return text.length > 9 ? 'long ' + text.length : text;
  rmSync('in/1900');
  rmSync('in/1902');
  execFileSync('mkfifo', ['in/1902']);
  writeFileSync('in/1904', 'x'.repeat(3e6));
  writeFileSync('in/1905', '1');
  writeFileSync('in/1906', 'longer');
  return text;
}`;

const nameOf = (at: number): string => String(at).padStart(4, '0');
const all = <T>(make: (at: number) => T): T[] => Array.from({ length: COUNT }, (_, at) => make(at));
const linesOf = (lines: string[]): string => `${lines.join('\n')}\n`;

function stageOf(t, contentOf: (at: number) => string | Buffer = String): Stage {
  const stage = new Stage(t);
  stage.write(Object.fromEntries(all((at) => [`in/${nameOf(at)}`, contentOf(at)])));
  stage.write({ 'caps.mjs': CAPS });
  return stage;
}

test('small files share requests and frames, and keep their order among large ones', async (t) => {
  const contentOf = (at: number): Buffer => Buffer.alloc(at % 500 === 499 ? 300_000 : at % 70, at);
  const stage = stageOf(t, contentOf);
  stage.write({ list: linesOf(all((at) => `in/${nameOf(at)}`)) });
  const digests = all((at) => createHash('sha256').update(contentOf(at)).digest('hex'));
  for (const words of [['in'], ['in/*'], ['--files-from', 'list']]) {
    const run = await stage.run('f -> sha256 -> d', [...words, '--trace-frames', 'frames']);
    run.gave(linesOf(digests));
    // A request for each file would take several frames.
    assert.ok(stage.read('frames').split('\n').length < 3 * COUNT);
  }
});

test('each small file keeps its own name, mode and bytes', async (t) => {
  const contentOf = (at: number): Buffer => Buffer.from([at, 10, at >> 8].slice(at % 4));
  const stage = stageOf(t, contentOf);
  chmodSync(stage.path('in/1500'), 0o755);
  stage.write({ 'in/z/é\n x': 'a' });
  const expected = all((at) => [
    { filename: nameOf(at), ...(at === 1500 && { executable: true }) },
    contentOf(at).toString('hex'),
  ]);
  const { stdout } = await stage.run('f -> about -> a', ['in', '--module', 'caps.mjs']);
  const given = stdout.trim().split('\n');
  assert.deepEqual(
    given.map((line) => JSON.parse(line)),
    [...expected, [{ filename: 'é\n x' }, '61']],
  );
});

test('small files may be the argument of each call', async (t) => {
  const flags = ['--input', 'a=@in', '--input', 'b=@in', '--module', 'caps.mjs'];
  const run = await stageOf(t).run('(a, other=b) -> pair -> p', flags);
  run.gave(linesOf(all((at) => `${at}${at}`)));
});

test('a small file is read as it stands at its turn, and fails alone if it cannot be', async (t) => {
  const flags = ['in', '--module', 'caps.mjs', '--keep-going'];
  const { stdout, stderr } = await stageOf(t).run('f -> meddles -> m', flags);
  const changed = { 1904: 'long 3000000', 1905: '1', 1906: 'longer' };
  const left = all((at) => changed[at] ?? String(at)).filter((_, at) => at !== 1900 && at !== 1902);
  assert.equal(stdout, linesOf(left));
  assert.match(stderr, /cannot read in\/1900/);
  assert.match(stderr, /in\/1902 is not a regular file/);
});
