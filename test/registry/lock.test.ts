import assert from 'node:assert/strict';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';

import { installCartridge } from '../../src/project/registry/cartridges.js';
import { THIS_PLATFORM } from '../../src/registry/builds.js';
import { LockFile } from '../../src/registry/lock.js';
import { freePort } from '../deploy/relay.js';
import { Stage } from '../support/stage.js';
import { archive, sha256, Shop, TOY } from './shop.js';

test('the lock holds a version on every platform, until it is updated', async (t) => {
  const shop = await Shop.open(t);
  const { stage } = shop;
  const foreign = { sha256: sha256('x'), size: 1 };
  const build = { platform: 'windows-arm64', binary: { ...foreign, name: 'x', url: 'x' } };
  shop.cartridges.toy.versions['1.0.0'].builds.push(build);
  await shop.fails({ frozen: true }, '--frozen refuses toy 1.0.0');
  shop.refused(await stage.command(['cartridge', 'install', '--frozen']), 'no capdag.lock');
  await shop.install();
  const own = { sha256: sha256(shop.launcher()), size: shop.launcher().length };
  assert.equal(shop.lock.format, 1);
  assert.deepEqual(shop.lock.cartridges.toy.builds, {
    [THIS_PLATFORM]: own,
    'windows-arm64': foreign,
  });

  // The latest version has lost the cap, and this is a machine with nothing installed.
  shop.publish({ version: '1.1.0' });
  const [shout] = shop.capsOf().splice(1, 1);
  const before = stage.read('capdag.lock');
  fs.rmSync(stage.env.CAPDAG_HOME!, { recursive: true });
  (await shop.shout(['--frozen'])).gave('HI 1.0.0');
  fs.rmSync(stage.env.CAPDAG_HOME!, { recursive: true });
  assert.match(
    (await stage.command(['cartridge', 'install', '--frozen'])).stdout,
    /toy\/1\.0\.0\n$/,
  );
  (await stage.command(['cartridge', 'install', '--update', '--frozen', '--offline'])).failed(
    1,
    'would have to change',
  );
  assert.equal(stage.read('capdag.lock'), before);

  shop.capsOf().push(shout!);
  await stage.command(['cartridge', 'install', '--update']);
  (await shop.shout(['--frozen', '--offline'])).gave('HI 1.1.0');
});

test('--update does not go back to what a stale mirror calls the latest', async (t) => {
  const shop = await Shop.open(t);
  const stale = structuredClone(shop.cartridges.toy);
  shop.publish({ version: '1.10.0' });
  await shop.install();
  shop.cartridges.toy = stale;
  const install = (word, update) =>
    shop.inProcess((source) => installCartridge(source, word, update));
  await assert.rejects(install('toy', true), {
    message: 'toy 1.10.0 is pinned, but the latest in the registry is the older 1.0.0',
    hint: /`capdag cartridge install toy@1.0.0`/,
  });
  assert.equal(shop.lock.cartridges.toy.version, '1.10.0');
  await install('toy@1.0.0', false);
  assert.equal(shop.lock.cartridges.toy.version, '1.0.0');
});

test('a run says when it installs unsigned, and when a dev cartridge stands in', async (t) => {
  const shop = await Shop.open(t);
  assert.match((await shop.shout()).stderr, /note: toy 1.0.0 is installed unsigned/);
  await shop.stage.command(['dev', 'new', 'shout']);
  await shop.stage.command(['dev', 'install', 'shout']);
  const run = await shop.shout();
  run.gave('Hello, hi!');
  assert.deepEqual(run.stderr.match(/note: .*/g), [
    'note: shout (dev 0.1.0) stands in for the pinned cartridge toy 1.0.0',
  ]);
});

test('a digest that differs from the lock is refused, with both named', async (t) => {
  const shop = await Shop.open(t);
  await shop.install();
  const before = shop.stage.read('capdag.lock');
  const other = shop.publish({ body: archive({ path: 'toy', body: shop.launcher('6.6.6') }) });
  for (const path of [shop.installRoot, shop.mark]) fs.rmSync(path, { recursive: true });
  await shop.fails(
    {},
    'differs from the one in capdag.lock',
    sha256(shop.launcher()),
    other.sha256,
  );
  assert.deepEqual([fs.existsSync(shop.installRoot), fs.existsSync(shop.mark)], [false, false]);
  assert.equal(shop.stage.read('capdag.lock'), before);

  await shop.stage.command(['cartridge', 'install', '--update', 'toy']);
  (await shop.shout(['--frozen'])).gave('HI 6.6.6');
});

test('--frozen lets no local cartridge stand in for a pinned one', async (t) => {
  const shop = await Shop.open(t);
  shop.stage.write({ 'pad.mjs': 'export const pad = (text) => text;' });
  (await shop.shout(['--module', 'pad.mjs'])).gave('HI 1.0.0');
  (await shop.shout(['--frozen', '--dev-bin', TOY])).failed(
    1,
    'stand in for the pinned cartridge toy',
  );
  // That name was a local one all along.
  const padded = ['--input', 'doc=hi', '--module', 'pad.mjs', '--frozen'];
  (await shop.stage.run('doc -> pad -> p', padded)).gave('hi');
});

test('nor does it in a group', async (t) => {
  const shop = await Shop.open(t);
  (await shop.shout()).gave('HI 1.0.0');
  const group = `[groups.A]\nendpoint = "127.0.0.1:${await freePort()}"\nnodes = ["shout"]`;
  shop.stage.write({ 'd.toml': group });
  const launch = (...more) =>
    shop.stage.command([
      'launch',
      '[doc -> shout -> loud]',
      '--input',
      'doc=hi',
      '--deploy',
      'd.toml',
      '--frozen',
      ...more,
    ]);
  (await launch()).gave('HI 1.0.0');
  (await launch('--dev-bin', TOY)).failed(1, 'stand in for the pinned cartridge toy');
});

const unguarded = { removeIfKilled: () => () => {} };
const pin = { version: '1.0.0', channel: 'release' as const, builds: {}, caps: {} };

test('writers at the same time keep the pins of one another', async (t) => {
  const stage = new Stage(t);
  const names = ['e', 'd', 'c', 'b', 'a'];
  const writers = names.map(() => new LockFile(stage.path('capdag.lock')));
  await Promise.all(
    writers.map((lock, at) => lock.update(unguarded, (pins) => pins.set(names[at]!, pin))),
  );
  assert.deepEqual([...new LockFile(stage.path('capdag.lock')).pins.keys()], names.toSorted());
  assert.deepEqual(fs.readdirSync(stage.dir), ['capdag.lock']);
});

test('a lock is read as editors save it, and a damaged one says what is wrong', (t) => {
  const stage = new Stage(t);
  const read = (content: string | Buffer) => {
    stage.write({ 'capdag.lock': content });
    return new LockFile(stage.path('capdag.lock')).pins;
  };
  const text = JSON.stringify({ format: 1, cartridges: { toy: pin } }, null, 2);
  const windows = `\ufeff${text.replaceAll('\n', '\r\n')}`;
  for (const saved of [windows, Buffer.from(windows, 'utf16le')])
    assert.deepEqual(read(saved).get('toy'), pin);
  assert.throws(() => read(text.replace('"format": 1', '"format": 2')), /its format is 2/);
  assert.throws(() => read(text.replace('release', 'Release')), /`cartridges.toy.channel` must be/);
  assert.throws(() => read(`<<<<<<< ours\n${text}`), /merge conflict/);
  assert.throws(() => read(text.slice(0, 40)), /capdag.lock is not JSON/);
  assert.throws(() => read(text.replace('1.0.0', '../x')), /"..\/x" as its name or version/);
});

test('a serving group offers what its lock pins, and the driver needs no copy', async (t) => {
  const shop = await Shop.open(t);
  const { stage } = shop;
  await shop.install();
  const probe = createServer();
  await once(probe.listen(0, '127.0.0.1'), 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  const group = `[groups.G]\nendpoint = "127.0.0.1:${port}"\nnodes = ["loud"]`;
  stage.write({ 'deploy.toml': `[options]\nsecret = "known to this test alone"\n${group}` });
  await stage.spawn(['serve', '--deploy', 'deploy.toml', '--group', 'G']).stderrShows('Serving');
  shop.asked();
  const env = { CAPDAG_HOME: join(stage.root, 'driver') };
  (await shop.shout(['--deploy', 'deploy.toml'], { env })).gave('HI 1.0.0');
  assert.deepEqual(shop.asked(), []);
});
