import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { installCartridge } from '../../src/project/registry/cartridges.js';
import { Shop, TOY } from './shop.js';

/** Has the command write down the libraries that it has loaded from node_modules. */
function watchingLoads(shop: Shop) {
  const [log, hook] = [join(shop.stage.root, 'loaded'), join(shop.stage.root, 'hook.cjs')];
  const write = `require('fs').writeFileSync(${JSON.stringify(log)}, Object.keys(require.cache).join())`;
  fs.writeFileSync(
    hook,
    `if (process.argv[1].endsWith('capdag.js')) process.on('exit', () => ${write});`,
  );
  const loaded = () =>
    ['undici', 'proper-lockfile', 'tar'].filter((name) =>
      fs.readFileSync(log, 'utf8').includes(`/node_modules/${name}/`),
    );
  return { env: { NODE_OPTIONS: `--require=${hook}` }, loaded };
}

test('a cartridge is fetched once, and then runs with no request, no cache and no undici', async (t) => {
  const shop = await Shop.open(t);
  const first = watchingLoads(shop);
  (await shop.shout([], first)).gave('HI 1.0.0');
  assert.deepEqual(first.loaded(), ['undici', 'proper-lockfile']);
  const record = JSON.parse(
    fs.readFileSync(join(shop.installRoot, 'toy/1.0.0/cartridge.json'), 'utf8'),
  );
  assert.deepEqual([record.channel, record.registry_url], ['release', `${shop.base}/v2/manifest`]);
  assert.equal(record.manifest.pool_declarations.capacities.solo, 1, 'the registry lists no pools');
  assert.deepEqual(
    shop.asked().filter((path) => path.startsWith('/f/caps')),
    [],
  );

  (await shop.stage.command(['cache', 'clear', '--offline'])).gave('');
  const later = watchingLoads(shop);
  (await shop.stage.run('(doc, width=5) -> pad -> p', ['--input', 'doc=hi'], later)).gave('...hi');
  assert.deepEqual(shop.asked(), []);
  assert.deepEqual(later.loaded(), []);
});

test('with local caps, the registry is not asked, and a damaged lock does no harm', async (t) => {
  const shop = await Shop.open(t);
  shop.stage.write({ 'capdag.lock': 'not a lock' });
  (await shop.shout(['--dev-bin', TOY])).gave('HI 1.0.0');
  assert.deepEqual(shop.asked(), []);
});

test("a local cartridge serves the fabric's name for its cap", async (t) => {
  const shop = await Shop.open(t);
  shop.define('aliases', 'yell', { name: 'yell', target: 'cap:shout;in="media:enc=utf8"' });
  const yell = (...args: string[]) =>
    shop.stage.run('doc -> YELL -> u', ['--input', 'doc=hi', ...args]);
  (await yell('--dev-bin', TOY)).gave('HI 1.0.0');
  assert.deepEqual(
    shop.asked().filter((path) => !path.startsWith('/f/')),
    [],
  );

  (await yell()).gave('HI 1.0.0');
  fs.rmSync(join(shop.stage.env.CAPDAG_HOME!, 'cache'), { recursive: true });
  (await yell('--offline', '--frozen')).gave('HI 1.0.0');
});

test('of the cartridges that can serve a URN, the closest is taken', async (t) => {
  const shop = await Shop.open(t);
  const { toy } = shop.cartridges;
  delete shop.cartridges.toy;
  shop.publish({ name: 'other' });
  shop.capsOf('other')[1]!.urn = `${toy.cap_groups[0].caps[1].urn};loud;rude`;
  shop.cartridges.toy = toy;
  const machine = '[x cap:shout;in="media:enc=utf8"][doc -> x -> u]';
  assert.match(
    (await shop.stage.command(['check', machine])).stdout,
    /served by toy \(registry, 1.0.0\)/,
  );
});

test('check downloads no binary and writes no lock, and can be repeated offline', async (t) => {
  const shop = await Shop.open(t);
  for (const flags of [[], ['--offline']]) {
    const check = await shop.stage.command(['check', '[doc -> shout -> u]', ...flags]);
    assert.match(check.stdout, /served by toy/, check.stderr);
  }
  assert.deepEqual(
    shop.asked().filter((path) => path.startsWith('/b/')),
    [],
  );
  shop.refused(await shop.shout(['--offline']), 'offline', '/b/toy-1.0.0');
});

test('a peer call installs and pins the cartridge that it needs', async (t) => {
  const shop = await Shop.open(t);
  shop.publish({ name: 'other' });
  const ask = (...args: string[]) =>
    shop.stage.run('doc -> ask -> u', ['--input', 'doc=hi', ...args]);
  (await ask()).gave('(hi)');
  assert.deepEqual(Object.keys(shop.lock.cartridges), ['other', 'toy']);
  (await ask('--offline', '--frozen')).gave('(hi)');
});

test('an unknown name gets a suggestion, whether or not the registry answers', async (t) => {
  const shop = await Shop.open(t);
  const check = (name: string, ...flags: string[]) =>
    shop.stage.command(['check', `[doc -> ${name} -> u]`, ...flags]);
  (await check('uper', '--offline')).failed(1, 'offline', 'did you mean `upper`');
  (await check('shuot')).failed(1, 'there is no cap `shuot`', 'did you mean `shout`');
});

test('another fabric, registry, registry version, channel or platform is not used', async (t) => {
  const shop = await Shop.open(t);
  for (const [head, words] of [
    [{ fabricRegistryUrl: `${shop.base}/g` }, 'another fabric'],
    [{ registryUrl: `${shop.base}/elsewhere` }, 'another registry'],
    [{ registryVersion: 1 }, '`registryVersion` must be 2'],
    [{ channels: { nightly: { cartridges: shop.cartridges } } }, 'release channel'],
  ] as const) {
    shop.head = head;
    await shop.refuses(words);
  }
  shop.head = {};
  shop.publish({ platform: 'windows-arm64' });
  await shop.refuses('no build for', 'only for windows-arm64');
});

test("the home's registry serves a folder with no capdag.toml, which gets no lock", async (t) => {
  const shop = await Shop.open(t);
  const { stage } = shop;
  fs.rmSync(stage.path('capdag.toml'));
  (await shop.shout()).failed(1, 'there is no cap `shout`');
  assert.deepEqual(shop.asked(), []);

  fs.mkdirSync(stage.env.CAPDAG_HOME!, { recursive: true });
  fs.writeFileSync(join(stage.env.CAPDAG_HOME!, 'config.toml'), shop.table());
  shop.publish({ platform: 'any' });
  (await shop.shout()).gave('HI 1.0.0');
  (await shop.shout(['--offline'])).gave('HI 1.0.0');
  assert.deepEqual(fs.readdirSync(stage.dir), []);
  (await shop.shout(['--frozen'])).failed(1, 'there is no capdag.lock');
});

test('--resume reuses results while the digest is the same', async (t) => {
  const shop = await Shop.open(t);
  await shop.install();
  (await shop.shout(['--resume'])).gave('HI 1.0.0');
  fs.rmSync(shop.mark);
  (await shop.shout(['--resume'])).gave('HI 1.0.0');
  assert.ok(!fs.existsSync(shop.mark));
  shop.publish({ version: '1.1.0' });
  await shop.inProcess((source) => installCartridge(source, 'toy', true));
  (await shop.shout(['--resume'])).gave('HI 1.1.0');
});

test("a newer bundled cap leaves its name to the user's cap, or to a pinned one", async (t) => {
  const shop = await Shop.open(t);
  shop.publish({ name: 'older' });
  const run = (...args: string[]) =>
    shop.stage.run('doc -> grid -> g', ['--input', 'doc={"a":[1]}', ...args]);
  (await run()).gave('{"a":1}\n');
  assert.deepEqual(shop.asked(), []);

  shop.stage.write({ 'mine.mjs': 'export const grid = () => "mine";' });
  (await run('--module', 'mine.mjs')).gave('mine');

  (await shop.stage.command(['cartridge', 'install', 'older'])).failed(0);
  (await run()).gave('#{"a":[1]}#');
  assert.ok(shop.lock.cartridges.older.caps.grid);
  fs.rmSync(shop.installRoot, { recursive: true });
  (await run('--frozen')).gave('#{"a":[1]}#');
  assert.match((await shop.stage.command(['info', 'grid'])).stdout, /older/);
});
