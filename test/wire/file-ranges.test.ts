import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { statSync, utimesSync } from 'node:fs';
import { test } from 'node:test';

import { EXTENSIONS } from '../../src/caps/extensions.js';
import { Stage } from '../support/stage.js';
import { LIMITS, RawPeer } from './raw-peer.js';

const LARGE = randomBytes(1_500_000);
const DIGEST = createHash('sha256').update(LARGE).digest('hex');
const CAPS = `
import { createHash } from 'node:crypto';
import { existsSync, renameSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
const home = process.cwd();
process.chdir('/');
const bytes = { type: 'bytes', streaming: true };
export const whole = { in: 'bytes', run: (all) => createHash('sha256').update(all).digest('hex') };
export const first = { in: { type: 'bytes', sequence: true, as: 'item' }, run: ([item]) => item.meta.filename === 'large' && whole.run(item.bytes()) };
export const swaps = { in: bytes, start: (_, { emit }) => ({ item: () => existsSync(home + '/other') && renameSync(home + '/other', home + '/large'), end: () => emit('') }) };
const remake = () => (rmSync(home + '/large'), writeFileSync(home + '/large', Buffer.alloc(2e6)));
export const remakes = { in: bytes, start: (_, { emit }) => ({ item: remake, end: () => emit('') }) };
export const cuts = { in: bytes, start: (_, { emit }) => ({ item: () => truncateSync(home + '/large'), end: () => emit('') }) };`;

function stageOf(t) {
  const stage = new Stage(t);
  stage.write({ large: LARGE, 'caps.mjs': CAPS });
  return stage;
}

test('a large input reaches our own cartridges as its place, wherever they stand', async (t) => {
  const stage = stageOf(t);
  for (const cap of ['sha256', 'whole', 'first']) {
    const flags = ['large', '--module', 'caps.mjs', '--trace-frames', 'frames'];
    (await stage.run(`b -> ${cap} -> d`, flags)).gave(DIGEST);
    const frames = String(stage.read('frames'))
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    assert.ok(frames.reduce((sum, { bytes = 0 }) => sum + bytes, 0) < 10_000);
  }
});

test('a file that only the host has open is read all the same', async (t) => {
  const stage = stageOf(t);
  const run = "capdag run '[b -> sha256 -> d]' -q";
  const line = `${run} /dev/stdin < large; { rm large; ${run} /dev/fd/5; } 5< large`;
  (await stage.shell(line).ended()).gave(DIGEST + DIGEST);
});

test('a file that shrinks or is replaced meanwhile fails the run, under its own name', async (t) => {
  for (const [cap, said] of [
    ['cuts', 'became shorter'],
    ['swaps', 'was replaced'],
    ['remakes', 'was replaced'],
  ]) {
    const stage = stageOf(t);
    stage.write({ other: LARGE });
    // A time of birth is trusted only once the file has changed since.
    await stage.eventually(() => {
      utimesSync(stage.path('large'), 1, 1);
      const { ctimeMs, birthtimeMs } = statSync(stage.path('large'));
      return ctimeMs !== birthtimeMs;
    });
    const run = await stage.run(`b -> ${cap} -> d`, ['large', '--module', 'caps.mjs']);
    run.failed(1, `: large ${said}`);
  }
});

test('a cartridge that was not started for it reads no file that its host names', async (t) => {
  const path = stageOf(t).path('large');
  const child = spawn(process.execPath, ['test/sdk/cartridge.mjs'], {
    stdio: ['pipe', 'pipe', 'ignore'],
  });
  t.after(() => child.stdin.end());
  const host = new RawPeer((bytes) => child.stdin.write(bytes));
  child.stdout.on('data', (bytes) => host.receive(bytes));
  const meta = { ...LIMITS, capdag_extensions: EXTENSIONS, capdag_reads_files: true };
  host.send({ type: 'HELLO', id: 0, meta });
  host.send({ type: 'POLICY', id: 0, meta: { network: 'full' } });
  const request = host.request('cap:effect=none').start();
  request.chunk(Buffer.from(path), { packed: 0, meta: { range: [0, 100] } });
  assert.match(await request.ending(), /names a part of a file, which is not agreed/);
});
