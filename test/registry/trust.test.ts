import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { test } from 'node:test';

import { SecretKey } from '../../src/registry/minisign.js';
import { certificate, envelope, keysLine, minisig, RELEASE, ROOTS, Shop } from './shop.js';

const [root, stranger] = [ROOTS[0]!, new SecretKey()];
const SIGNATURE = '/v2/manifest.sig';

function sign(shop: Shop, signature = minisig(shop.launcher()), certificates = [certificate()]) {
  shop.publish().signature = signature;
  shop.routes.set(SIGNATURE, envelope(shop.manifest(), certificates));
}

test('a manifest is refused unless two roots vouch for the key that signed it', async (t) => {
  const shop = await Shop.open(t);
  shop.configure(keysLine([...ROOTS, root]));
  await shop.refuses('not signed', 'is missing');
  const manifest = shop.manifest();
  const under = (...certificates: ReturnType<typeof certificate>[]) =>
    envelope(manifest, certificates);
  for (const [text, words] of [
    [envelope(`${manifest} `), 'signature of its manifest does not match'],
    [envelope(manifest, [certificate()], stranger), 'by a key that is not certified'],
    [under(certificate({}, [root, root, stranger])), 'too few trusted roots: 1'],
    [under(certificate(), certificate({ not_after: 86_400 })), 'expired at 1970-01-02'],
    [under(certificate({ issued_at: 1e11, not_after: 1e12 })), 'not valid yet'],
    [under(certificate({ environment: 'staging' })), 'environment `staging`'],
    [under(certificate({ key_id: stranger.publicKey.id })), '`key_id`'],
    [under(), 'no signed certificate'],
  ] as const) {
    shop.routes.set(SIGNATURE, text);
    await shop.refuses(words);
  }
  assert.deepEqual(
    shop.asked().filter((path) => path.startsWith('/b/')),
    [],
  );
});

test('a binary is refused unless a certified key signed it', async (t) => {
  const shop = await Shop.open(t);
  shop.configure(keysLine(ROOTS));
  const good = minisig(shop.launcher());
  for (const [signature, words] of [
    ['', 'its signature is missing'],
    [minisig('something else'), 'its signature does not match'],
    [good.replace('a cartridge', 'a cartridge!'), 'its signature does not match'],
    [minisig(shop.launcher(), stranger), 'not certified'],
    [good.replace('\nRU', '\nRW'), 'unhashed'],
  ] as const) {
    sign(shop, signature);
    await shop.refuses('cannot trust toy 1.0.0', words);
  }
});

test('one root is enough if only one is set, and an install outlives its certificate', async (t) => {
  const shop = await Shop.open(t);
  shop.configure(keysLine([root]));
  sign(shop, undefined, [certificate({}, [root])]);
  await shop.install();
  const env = { NODE_OPTIONS: '--import=data:text/javascript,Date.now=()=>4e12' };
  (await shop.shout(['--offline'], { env })).gave('HI 1.0.0');
});

test('what was installed without keys, or under others, is not run under these', async (t) => {
  const shop = await Shop.open(t);
  await shop.install();
  fs.rmSync(shop.mark);
  shop.configure(keysLine(ROOTS));
  (await shop.shout()).failed(1, 'is not run', 'not signed');
  assert.ok(!fs.existsSync(shop.mark));
  sign(shop);
  await shop.install();
  shop.configure(keysLine([stranger, RELEASE]));
  await shop.fails({ offline: true }, 'too few trusted roots');
});

test('the fabric, which is not signed, cannot redirect a signed name', async (t) => {
  const shop = await Shop.open(t);
  shop.configure(keysLine(ROOTS));
  sign(shop);
  shop.define('aliases', 'shout', { name: 'shout', target: shop.capsOf()[2]!.urn });
  (await shop.shout()).gave('HI 1.0.0');
});
