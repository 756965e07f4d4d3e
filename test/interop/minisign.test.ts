import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { test } from 'node:test';

import { keyInFile, SecretKey } from '../../src/registry/minisign.js';
import { certificate, envelope, keysLine, ROOTS, Shop } from '../registry/shop.js';
import { Stage } from '../support/stage.js';

const minisign = (stage: Stage, ...args: string[]) =>
  execFileSync('minisign', args, { cwd: stage.dir });

test('minisign verifies what we publish, and signs with our keys', async (t) => {
  const stage = new Stage(t);
  await stage.command(['dev', 'new', 'greet']);
  await stage.command(['registry', 'keygen', 'keys']);
  await stage.command(['registry', 'publish', 'site', 'greet', '--keys', 'keys']);
  const binary = 'site/binaries/release/greet/0.1.0/greet-0.1.0-any.tar.gz';
  const verify = (file: string, key: string) =>
    spawnSync('minisign', ['-V', '-H', '-m', file, '-p', `keys/${key}.pub`], { cwd: stage.dir })
      .status;
  assert.deepEqual([verify(binary, 'release'), verify(binary, 'root-1')], [0, 1]);

  minisign(stage, '-S', '-s', 'keys/root-1.key', '-m', 'greet/cartridge.mjs');
  assert.equal(verify('greet/cartridge.mjs', 'root-1'), 0);
});

test('we verify what minisign signs, and read its keys', async (t) => {
  const shop = await Shop.open(t);
  const { stage } = shop;
  minisign(stage, '-G', '-W', '-p', 'their.pub', '-s', 'their.key');
  const key = SecretKey.parse(keyInFile(stage.read('their.key')))!;
  const publicKey = keyInFile(stage.read('their.pub'));
  assert.equal(key.publicKey.toString(), publicKey);

  shop.configure(keysLine(ROOTS));
  const signed = (content: string, ...flags: string[]) => {
    stage.write({ binary: content });
    minisign(stage, '-S', ...flags, '-s', 'their.key', '-m', 'binary', '-t', 'déjà vu');
    shop.publish().signature = stage.read('binary.minisig');
    const certified = certificate({ release_pubkey: publicKey, key_id: key.publicKey.id });
    shop.routes.set('/v2/manifest.sig', envelope(shop.manifest(), [certified], key));
    return shop.shout();
  };
  shop.refused(await signed('something else'), 'its signature does not match');
  shop.refused(await signed(shop.launcher(), '-l'), 'unhashed');
  (await signed(shop.launcher())).gave('HI 1.0.0');
});
