import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';

import { newestFirst } from '../../src/registry/install-paths.js';
import { archive, sha256, Shop } from './shop.js';

test('a name or a version cannot leave its folder', async (t) => {
  const shop = await Shop.open(t);
  const { toy } = shop.cartridges;
  const version = '../../escaped';
  const moved = { ...toy, latestVersion: version, versions: { [version]: toy.versions['1.0.0'] } };
  for (const cartridges of [
    { '../escaped': toy },
    { [join(shop.stage.root, 'escaped')]: toy },
    { toy: moved },
  ]) {
    shop.head = { channels: { release: { cartridges } } };
    await shop.refuses('escaped" as its name or version');
  }
});

test('one bad member refuses a whole archive', async (t) => {
  const shop = await Shop.open(t);
  const entry = { path: 'toy', body: shop.launcher() };
  const outside = join(shop.stage.root, 'escaped');
  const zeros = Buffer.alloc(40 << 20);
  for (const [body, words] of [
    [archive(entry, { path: 'lib/../../escaped' }), 'would leave'],
    [archive(entry, { path: outside }), 'would leave'],
    [
      archive(
        entry,
        { path: 'lib', type: 'SymbolicLink', linkpath: shop.stage.root },
        { path: 'lib/escaped' },
      ),
      '`lib` is a link',
    ],
    [archive(entry, { path: 'lib', type: 'Link', linkpath: '../../escaped' }), '`lib` is a link'],
    [archive(entry, { path: 'c:escaped' }), 'would leave'],
    [archive(entry, { path: './.package.tar.gz' }), 'reserved'],
    [archive(entry, { path: '.package.tar.gz/', type: 'Directory' }), 'reserved'],
    [archive(entry, { path: 'cartridge.json/inside' }), 'reserved'],
    [archive(entry, { path: 'toy/inside' }), '`toy` twice'],
    [archive(entry, { path: 'pipe', type: 'FIFO' }), 'neither a file nor a folder'],
    [archive(entry, { ...entry, path: './toy' }), 'twice'],
    [archive(entry, { path: 'bomb', body: zeros }), 'more than the limit'],
    [Buffer.concat([archive(entry), gzipSync(zeros)]), 'past its end mark'],
    [gzipSync(archive(entry, { path: 'bomb', body: zeros })), 'is refused'],
    [archive(entry).subarray(0, 60), 'damaged'],
    [archive({ ...entry, path: 'main' }), 'no file `toy`'],
  ] as const) {
    shop.publish({ body });
    await shop.refuses('the archive of toy 1.0.0', words);
  }
  const names = fs.readdirSync(shop.stage.env.CAPDAG_HOME!, { recursive: true, encoding: 'utf8' });
  assert.deepEqual(
    [fs.existsSync(outside), names.filter((name) => name.includes('escaped'))],
    [false, []],
  );
});

test('a changed binary is never run: it is replaced, or the run says why not', async (t) => {
  const shop = await Shop.open(t);
  await shop.install();
  const folder = join(shop.installRoot, 'toy/1.0.0');
  const fake = shop.launcher('6.6.6');
  fs.writeFileSync(join(folder, 'toy'), fake);
  // The lock is what counts, and not the record beside the file.
  const record = fs.readFileSync(join(folder, 'cartridge.json'), 'utf8');
  fs.writeFileSync(
    join(folder, 'cartridge.json'),
    record.replaceAll(sha256(shop.launcher()), sha256(fake)),
  );
  fs.rmSync(shop.mark);
  (await shop.shout(['--offline'])).failed(
    1,
    'toy has changed',
    sha256(fake),
    sha256(shop.launcher()),
    'offline',
  );
  assert.ok(!fs.existsSync(shop.mark));
  const run = await shop.shout();
  run.gave('HI 1.0.0');
  assert.match(run.stderr, /note: the installed copy of toy 1.0.0 is replaced/);

  fs.writeFileSync(join(folder, 'cartridge.json'), '{');
  await shop.install();
  assert.equal(JSON.parse(fs.readFileSync(join(folder, 'cartridge.json'), 'utf8')).name, 'toy');
});

test('every file of an archive is checked before each run', async (t) => {
  const shop = await Shop.open(t);
  const data = { path: './lib/data', body: 'x', mode: 0o4777 };
  const body = archive(
    { path: './', type: 'Directory', mode: 0 },
    { path: './toy', body: shop.launcher() },
    data,
  );
  shop.publish({ body });
  await shop.install();
  const [folder, saved] = [join(shop.installRoot, 'toy/1.0.0'), join(shop.stage.root, 'saved')];
  for (const each of ['.', 'lib', '..']) fs.writeFileSync(join(folder, each, '.DS_Store'), '');
  (await shop.shout(['--offline'])).gave('HI 1.0.0');
  const path = join(folder, 'lib/data');
  assert.equal(fs.statSync(path).mode & 0o7022, 0);
  fs.cpSync(folder, saved, { recursive: true });
  fs.rmSync(shop.mark);
  for (const [spoil, words] of [
    [() => fs.writeFileSync(path, 'y'), 'lib/data has changed'],
    [() => fs.rmSync(path), 'lib/data is missing'],
    [() => fs.writeFileSync(`${path}.py`, ''), 'lib/data.py has been added'],
    [() => fs.symlinkSync(saved, `${path}.js`), 'lib/data.js is not a regular file'],
    [() => fs.appendFileSync(join(folder, '.package.tar.gz'), ' '), '.package.tar.gz has changed'],
  ] as const) {
    fs.rmSync(folder, { recursive: true });
    fs.cpSync(saved, folder, { recursive: true });
    spoil();
    await shop.fails({ offline: true }, words);
  }
  assert.ok(!fs.existsSync(shop.mark));
});

test('cartridges are listed, installed by name, version or cap, and removed', async (t) => {
  const shop = await Shop.open(t);
  const cartridge = (...args: string[]) => shop.stage.command(['cartridge', ...args]);
  shop.publish({ version: '1.10.0' });
  shop.publish({ name: 'other' });
  assert.match((await cartridge('list', '--available')).stdout, /^toy +1\.10\.0 .* shout pad/);
  const folders = ['toy', 'other'].map((name) => `${join(shop.installRoot, name, '1.0.0')}\n`);
  (await cartridge('install', 'toy@1.0.0', 'whisper')).gave(folders.join(''));
  const rows = JSON.parse((await cartridge('list', '--json')).stdout);
  assert.deepEqual(rows[0], {
    ...{ name: 'other', version: '1.0.0', channel: 'release', folder: folders[1]!.trim() },
    ...{ from: `${shop.base}/v2/manifest`, caps: ['whisper'], pinned: true },
  });
  (await cartridge('install', 'tyo', '--offline')).failed(1, 'did you mean `toy`');
  (await cartridge('remove', 'toy', 'none')).failed(1, 'none is not installed');
  (await cartridge('remove', 'toy')).gave('');
  (await cartridge('remove', 'other', '--unpin')).gave('');
  assert.deepEqual(
    [fs.readdirSync(shop.installRoot), Object.keys(shop.lock.cartridges)],
    [[], ['toy']],
  );
});

test('a release is newer than its pre-releases, as a version and as a folder', () => {
  const versions = ['1.10.0', '1.9.1-rc1', '1.9.0', '1.9.0-rc10', '1.9.0-rc2', '1.8.0'];
  for (const list of [versions, versions.map((version) => `/my-root/my-toy/${version}`)]) {
    assert.deepEqual(list.toReversed().sort(newestFirst), list);
  }
});
