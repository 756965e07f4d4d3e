import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { test } from 'node:test';

import { parseManifest } from '../../src/caps/manifest.js';
import { LIMITS, pack, RawPeer } from '../wire/raw-peer.js';

const ENTRY = 'test/sdk/cartridge.mjs';

function run(args: string[], input: string | Buffer = '') {
  return spawnSync(process.execPath, [ENTRY, ...args], { input, encoding: 'utf8' });
}

test('`manifest` prints the manifest and nothing else', () => {
  const { status, stdout, stderr } = run(['manifest']);
  assert.deepEqual(
    [status, parseManifest(JSON.parse(stdout)).name, stderr],
    [0, 'fixture', 'loading\n'],
  );
});

test('an alias runs one cap from stdin to stdout, a sequence as lines', () => {
  assert.equal(run(['repeat', '--times', '100000'], 'abc').stdout, 'abc'.repeat(100_000));
  assert.equal(run(['split'], 'ab').stdout, 'a\nb\n');
  assert.equal(run(['sizes'], 'a\r\nbcd').stdout, '1,3');
});

test('a wrong alias or flag is a usage error, and a failure is exit 1', () => {
  const cases = [
    [['repaet'], 2, /^fixture has no cap `repaet`\nhint: .*repeat/m],
    [['repeat', '--tiems', '2'], 2, /--tiems/],
    [['repeat', '--times', 'x'], 1, /^the argument `times` must be a number/m],
  ] as const;
  for (const [args, expected, message] of cases) {
    const { status, stderr } = run([...args]);
    assert.match(stderr, message);
    assert.equal(status, expected);
  }
});

test('what is not a frame ends it with one line', () => {
  const { status, stderr } = run([], 'hello there\n');
  assert.deepEqual(
    [status, stderr],
    [1, 'loading\nthe text "hello there" came where a frame was due\n'],
  );
  assert.match(
    run([], pack({ type: 'HELLO', id: 0, meta: { version: 4 } })).stderr,
    /version 4, not 6\n$/,
  );
});

test('it outlives work that a function left behind, and exits when its input closes', async () => {
  const child = spawn(process.execPath, [ENTRY], { stdio: ['pipe', 'pipe', 'ignore'] });
  const exited = once(child, 'exit');
  const host = new RawPeer((bytes) => child.stdin.write(bytes));
  child.stdout.on('data', (bytes) => host.receive(bytes));
  host.send({ type: 'HELLO', id: 0, meta: LIMITS });
  host.send({ type: 'POLICY', id: 0, meta: { network: 'full' } });
  for (const cap of ['cap:hasty', 'cap:chatty', 'cap:repeat']) {
    assert.equal(await Promise.race([host.request(cap).stream('x').end().ending(), exited]), 'END');
  }
  host.request('cap:repeat').start();
  child.stdin.end();
  assert.deepEqual(await exited, [0, null]);
});
