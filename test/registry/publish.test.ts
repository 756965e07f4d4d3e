import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { type TestContext, test } from 'node:test';
import { fileURLToPath } from 'node:url';

import { Keyring } from '../../src/registry/publish/keyring.js';
import { ManifestWriter } from '../../src/registry/publish/manifest-writer.js';
import { Stage } from '../support/stage.js';
import { Shop } from './shop.js';

const FIXTURES = fileURLToPath(new URL('../../registry-fixtures', import.meta.url));

/** Has keys and the cartridge `greet`, and no node_modules that could lend that the SDK. */
async function publisher(t: TestContext, stage = new Stage(t)) {
  fs.rmSync(join(stage.root, 'node_modules'), { recursive: true });
  await stage.command(['dev', 'new', 'greet']);
  new Keyring(stage.path('keys')).create(1);
  const publish = (...args: string[]) =>
    stage.command(['registry', 'publish', 'site', '--keys', 'keys', ...args]);
  const edit = (from: string | RegExp, to: string, folder = 'greet') =>
    stage.write({
      [`${folder}/cartridge.mjs`]: stage.read(`${folder}/cartridge.mjs`).replace(from, to),
    });
  const greet = (cap = 'greet') => stage.run(`who -> ${cap} -> text`, ['--input', 'who=you']);
  return { stage, publish, edit, greet };
}

test('a published folder serves its cartridge as files, or from a web server', async (t) => {
  const shop = await Shop.open(t);
  const { stage, publish, greet } = await publisher(t, shop.stage);
  fs.rmSync(stage.path('keys'), { recursive: true });
  await stage.command(['registry', 'keygen', 'keys']);
  stage.write({ 'greet/.env': 'private' });
  const { stdout: table } = await publish('greet');
  stage.write({ 'capdag.toml': table });
  (await greet()).gave('Hello, you!');
  assert.ok(!Object.values(stage.files('../home')).includes('private'));
  for (const name of ['root-1', 'release'])
    assert.equal(fs.statSync(stage.path(`keys/${name}.key`)).mode & 0o777, 0o600);

  for (const name of Object.keys(stage.files('site'))) {
    shop.routes.set(`/my/site/${name}`, fs.readFileSync(stage.path(`site/${name}`)));
  }
  stage.write({ 'capdag.toml': table.replace(/file:.*\/site\//g, `${shop.base}/my/site/`) });
  (await greet()).gave('Hello, you!');
  assert.ok(shop.asked().includes('/my/site/binaries/release/greet/0.1.0/greet-0.1.0-any.tar.gz'));
  assert.equal(JSON.parse((await stage.command(['resolve', 'greet'])).stdout).version, 1);
});

test('a version is never replaced, and a refusal changes nothing', async (t) => {
  const { stage, publish, edit, greet } = await publisher(t);
  stage.write({ 'capdag.toml': (await publish('greet')).stdout });
  assert.match((await publish('greet')).stderr, /published already/);
  const before = stage.files('site');
  edit('Hello', 'Hi');
  (await publish('greet')).failed(1, 'greet 0.1.0 is published already, with other bytes');
  edit("name: 'greet'", "name: 'rival'");
  edit("in: 'text'", "in: 'json'");
  (await publish('greet')).failed(1, 'the name of another in greet');
  assert.deepEqual(stage.files('site'), before);

  edit("name: 'rival'", "name: 'greet'");
  edit("in: 'json'", "in: 'text'");
  for (const version of ['0.10.0', '0.9.0']) {
    edit(/version: '.*'/, `version: '${version}'`);
    await publish('greet');
  }
  (await greet()).gave('Hi, you!');
  assert.equal(JSON.parse(stage.read('capdag.lock')).cartridges.greet.version, '0.10.0');
});

test('two publishers at once both land, and one cut off before its last step harms nobody', async (t) => {
  const { stage, publish, edit, greet } = await publisher(t);
  await stage.command(['dev', 'new', 'wave']);
  const both = await Promise.all([publish('greet'), publish('wave')]);
  stage.write({ 'capdag.toml': both[0].stdout });
  const before = stage.read('site/v2/manifest');
  edit('0.1.0', '0.2.0');
  await publish('greet');
  stage.write({ 'site/v2/manifest': before });
  for (const cap of ['greet', 'wave']) (await greet(cap)).gave('Hello, you!');
  assert.match((await publish('greet')).stderr, /Published greet 0.2.0/);

  stage.write({ 'site/v2/manifest': before.replaceAll('wave', 'evil') });
  (await publish()).failed(1, 'signature of its manifest does not match');
});

test('a publisher that has lost its turn does not undo the work of the next', (t) => {
  const site = new Stage(t).path('site');
  const signer = new Keyring(join(FIXTURES, 'test-only-keys')).signer();
  const slow = new ManifestWriter(site, signer, undefined);
  const next = new ManifestWriter(site, signer, undefined);
  next.commit(next.render());
  assert.throws(() => slow.commit(slow.render()), /another publisher has changed/);
});

test('keys are never replaced or published, and the release key can be changed', async (t) => {
  const { stage, publish, greet } = await publisher(t);
  const keygen = (...args: string[]) => stage.command(['registry', 'keygen', ...args]);
  stage.write({ 'capdag.toml': (await publish('greet')).stdout });
  (await keygen('keys')).failed(1, 'has keys already');
  (await keygen('site/deep/keys')).failed(2, 'would be published');
  (await stage.command(['registry', 'publish', '.', '--keys', 'keys'])).failed(
    2,
    'would be published',
  );
  fs.copyFileSync(stage.path('keys/root-1.key'), stage.path('greet/notes'));
  (await publish('greet')).failed(1, 'notes: it holds a private key');

  for (const name of ['release.key', 'root-1.key']) fs.rmSync(stage.path(`keys/${name}`));
  assert.equal((await keygen('keys', '--renew')).code, 0);
  fs.rmSync(stage.path('keys/root-2.key'));
  (await keygen('keys', '--renew')).failed(2, 'too few');
  assert.equal((await publish()).code, 0);
  (await greet()).gave('Hello, you!');
});

test('a cartridge that needs what lies outside its folder is not published', async (t) => {
  const { stage, publish, edit } = await publisher(t);
  fs.renameSync(stage.path('greet/sdk'), stage.path('sdk'));
  edit('./sdk', '../sdk');
  (await publish('greet')).failed(1, 'the packed copy of greet', 'must be in its folder');
  assert.ok(!fs.existsSync(stage.path('site')));
});

test('the fixtures run as the README says, and their fabric checks constants', async (t) => {
  const stage = new Stage(t);
  fs.cpSync(FIXTURES, stage.path('registry-fixtures'), { recursive: true });
  const readme = fs.readFileSync(join(FIXTURES, '../README.md'), 'utf8');
  const lines = readme.match(/^.*capdag .* registry-fixtures.*$/gm)!;
  assert.equal(lines.length, 3);
  const run = await stage.shell(`set -e\n${lines.join('\n')}`).ended();
  assert.match(
    run.stdout,
    /^slugs +1\.0\.0 \(pinned\).* slug\ncafe-au-lait\nsame-bytes\n$/,
    run.stderr,
  );
  const machine = '[(title, separator="+") -> slug -> name]';
  const config = ['--config', 'registry-fixtures/capdag.toml'];
  (await stage.command(['check', machine, ...config])).failed(1, 'must be one of');
});

test('a yanked version is kept from new installs, and a lock that pins it is warned', async (t) => {
  const shop = await Shop.open(t);
  const { stage, publish, edit, greet } = await publisher(t, shop.stage);
  const serve = () => {
    for (const name of Object.keys(stage.files('site')))
      shop.routes.set(`/s/${name}`, fs.readFileSync(stage.path(`site/${name}`)));
  };
  const yank = (...args: string[]) =>
    stage.command(['registry', 'yank', 'site', '--keys', 'keys', ...args]).finally(serve);
  const { stdout: table } = await publish('greet');
  const first = /version: '(.*?)'/.exec(stage.read('greet/cartridge.mjs'))![1];
  edit(first, '2.0.0');
  edit('Hello', 'Oops');
  await publish('greet');
  stage.write({ 'capdag.toml': table });
  (await greet()).gave('Oops, you!');
  const pinned = stage.read('capdag.lock');

  (await yank('greet@3')).failed(1, 'has no version 3', '2.0.0');
  (await yank('greet@2.0.0', '--reason', 'it is rude')).failed(0, `New installs get ${first}`);
  const listed = JSON.parse(stage.read('site/v2/manifest')).channels.release.cartridges.greet;
  assert.equal(listed.latestVersion, first, 'for readers that know nothing of yanking');
  (await greet()).failed(0, 'greet 2.0.0 was yanked', 'it is rude');
  // The copy that is installed is not pinned anew.
  fs.rmSync(stage.path('capdag.lock'));
  (await stage.command(['cartridge', 'install', 'greet@2.0.0'])).failed(1, 'was yanked');
  (await greet()).gave('Hello, you!');

  // From a web server, the pinned version is downloaded, and later runs warn with no request.
  stage.write({
    'capdag.toml': table.replace(/file:.*\/site\//g, `${shop.base}/s/`),
    'capdag.lock': pinned,
  });
  (await greet()).failed(0, 'was yanked');
  shop.asked();
  const again = await greet();
  again.gave('Oops, you!');
  assert.deepEqual([again.stderr.includes('was yanked'), shop.asked()], [true, []]);
  (await stage.command(['cartridge', 'install', '--update', 'greet'])).failed(
    0,
    `${first} is installed`,
  );

  (await yank(`greet@${first}`)).failed(0, 'No version of it is left');
  (await stage.command(['cartridge', 'install', '--update', 'greet'])).failed(
    1,
    'no other version',
  );
  fs.rmSync(stage.path('capdag.lock'));
  (await greet()).failed(1, 'was yanked', 'no other version');
  (await yank('greet@2.0.0', '--undo')).failed(0, 'New installs get 2.0.0');
});
