import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import type { CapUrn } from '../../src/caps/cap-urn.js';
import { Stage, type StartOptions } from '../support/stage.js';
import { Shop } from './shop.js';

async function titleOf({ stage }: Shop, args: string[] = [], options?: StartOptions) {
  const run = await stage.command(['resolve', 'shout', ...args], options);
  assert.equal(run.code, 0, run.stderr);
  return JSON.parse(run.stdout).title;
}

/** The title of the fabric's cap for a name, as a new process would find it. */
function lookUp(shop: Shop, name = 'shout') {
  return shop.inProcess(async ({ registry: { fabric } }) => {
    const cap = await fabric.cap((await fabric.alias(name)) as CapUrn);
    return cap?.title;
  });
}

function retitle(shop: Shop, title: string, version = 1) {
  const cap = shop.capsOf()[1]!;
  return shop.define('caps', cap.urn, { ...cap, title }, version);
}

const media = (urn: string, more: object) => ({
  urn,
  title: urn,
  media_type: 'text/plain',
  ...more,
});

test('resolve prints local and built-in caps with no registry', async (t) => {
  const stage = new Stage(t);
  const { stdout } = await stage.command(['resolve', 'upper', 'collect']);
  assert.deepEqual(
    JSON.parse(stdout).map(({ aliases }: { aliases: string[] }) => aliases),
    [['upper'], ['collect']],
  );
  (await stage.command(['resolve', 'uper'])).failed(1, 'did you mean `upper`');
  (await stage.command(['resolve', 'cap:in="'])).failed(2);
});

test('definitions are fetched as needed, cached, bypassed and renewed', async (t) => {
  const shop = await Shop.open(t);
  assert.equal(await titleOf(shop), 'shout');
  assert.equal(shop.asked().length, 3);
  const path = retitle(shop, 'second');
  assert.equal(await titleOf(shop), 'shout');
  assert.deepEqual(shop.asked(), []);
  assert.equal(await titleOf(shop, ['--no-cache']), 'second');

  (await shop.stage.command(['cache', 'refresh', '--offline'])).failed(1, 'offline');
  assert.equal(await titleOf(shop, ['--offline']), 'shout');
  (await shop.stage.command(['cache', 'refresh'])).gave('');
  assert.equal(await titleOf(shop, ['--offline']), 'second');

  const cache = join(shop.stage.env.CAPDAG_HOME!, 'cache/v1');
  const [copy] = fs
    .readdirSync(cache)
    .map((each) => join(cache, each, path.slice(3)))
    .filter(fs.existsSync);
  fs.writeFileSync(copy!, fs.readFileSync(copy!, 'utf8').replace('second', 'spoilt'));
  assert.equal(await lookUp(shop), 'second');

  (await shop.stage.command(['cache', 'clear'])).gave('');
  (await shop.stage.command(['resolve', 'shout', '--offline'])).failed(1, 'offline');
});

test('a name that the cached manifest lacks is looked for in the latest', async (t) => {
  const shop = await Shop.open(t);
  await lookUp(shop);
  shop.publish({ name: 'other' });
  assert.equal(await lookUp(shop, 'whisper'), 'whisper');
});

test('fabric_version holds, and a body must be the one asked for', async (t) => {
  const shop = await Shop.open(t);
  shop.routes.set('/f/manifest/1.json', JSON.stringify(shop.fabric));
  shop.routes.set('/f/manifest/7.json', JSON.stringify(shop.fabric));
  shop.fabric.version = 2;
  const path = retitle(shop, 'second', 2);
  shop.configure('fabric_version = 1');
  assert.equal(await lookUp(shop), 'shout');
  shop.configure('fabric_version = 7');
  await assert.rejects(lookUp(shop), /its version is 1, and not 7/);
  shop.configure();
  shop.routes.set(path, JSON.stringify({ ...shop.capsOf()[2], version: 2 }));
  await assert.rejects(lookUp(shop), /which was asked for/);
});

test('the flag overrides the variable, which overrides the file', async (t) => {
  const shop = await Shop.open(t);
  const env = { CDG_FABRIC_REGISTRY_URL: `${shop.base}/none` };
  (await shop.stage.command(['resolve', 'shout'], { env })).failed(1, '/none/manifest/latest.json');
  assert.equal(await titleOf(shop, ['--fabric', `${shop.base}/f/`], { env }), 'shout');
});

test('media definitions validate constants and type files, installed or not', async (t) => {
  const shop = await Shop.open(t);
  const { stage } = shop;
  shop.define('media', 'media:arg=width', media('media:arg=width', { validation: { max: 9 } }));
  shop.define(
    'media',
    'media:ext=sketch',
    media('media:ext=sketch', { extensions: ['sketch', 'skt'] }),
  );
  shop.define('media', 'media:ext=plank', media('media:ext=plank', { extensions: ['plank'] }));
  stage.write({ 'a.skt': 'x', 'a.plank': 'x' });
  const pad = () => stage.run('(doc, width=10) -> pad -> p', ['--input', 'doc=hi']);
  shop.refused(await pad(), 'must be at most 9');
  shop.refused(await stage.run('doc -> shout -> u', ['a.skt']), 'a.skt is `media:ext=sketch`');
  (await stage.run('doc -> draw -> u', ['a.skt'])).gave('drawn');

  await stage.command(['cache', 'clear']);
  shop.asked();
  (await pad()).failed(1, 'must be at most 9');
  (await stage.run('doc -> draw -> u', ['a.plank'])).failed(1, 'a.plank is `media:ext=plank`');
  assert.deepEqual(shop.asked(), []);

  shop.define('media', 'media:arg=width', media('media:arg=width', {}), 2);
  await stage.command(['cache', 'refresh']);
  (await pad()).gave('........hi');
});
