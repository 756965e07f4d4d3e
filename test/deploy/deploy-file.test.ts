import assert from 'node:assert/strict';
import { test } from 'node:test';

import { DeployFile } from '../../src/deploy/deploy-file.js';
import { keyFrom } from '../../src/deploy/secret.js';
import { describeFailure } from '../../src/report/failure-text.js';

function refusalOf(text: string) {
  try {
    new DeployFile('d.toml', text).secret.key().catch(assert.ifError);
  } catch (thrown) {
    return describeFailure(thrown).join('\n');
  }
  return assert.fail(`it was accepted:\n${text}`);
}

test('groups keep the order of the file, whatever their names', () => {
  const text =
    '[groups.b]\nendpoint = "[::1]:1"\n[groups.7]\nbroker = "nats://me:word@localhost:2"';
  const groups = new DeployFile('d.toml', text).groups.map(({ name, address }) => [name, address]);
  assert.deepEqual(groups, [
    ['b', '[::1]:1'],
    ['7', 'nats://localhost:2'],
  ]);
});

test('a mistake in a group is named', () => {
  for (const [body, problem] of [
    ['nodes = ["a"]', /does not say where it is/],
    ['endpoint = "localhost"', /must be "HOST:PORT"[^]*d.toml:2:1/],
    ['endpoint = "localhost:70000"', /must be "HOST:PORT"/],
    ['endpoint = "h:1"\nnode = ["a"]', /did you mean `?nodes/],
    ['endpoint = "h:1"\nnodes = "a"', /must be a list/],
    ['endpoint = "h:1"\nbroker = "nats://h:2"', /cannot be set beside/],
    ['broker = "http://h:2"', /must be "nats:/],
    ['endpoint = "h:1"\nssh = "-oProxyCommand=x"', /must be one destination/],
    ['endpoint = "h:1"\n[groups.B]\nendpoint = "h:1"', /that of the group A too/],
  ] as const) {
    assert.match(refusalOf(`[groups.A]\n${body}`), problem);
  }
});

test('no refusal shows the secret', () => {
  for (const text of [
    '[options]\nsecret = "hunter2"',
    '[options]\nsecret = "hunter2',
    '[options]\nsecret = hunter2',
    '[options]\nsecret: "hunter2"',
    '[options]\nsecrte = "hunter2"',
    '[options]\nsecret = ["hunter2"]',
    '[options]\nsecret = """\nhunter2\\q"""',
    '[options]\nsecret = "hunter2"\nsecret = "hunter2"',
    '[options]\nsecret_env = "hunter2 and more"',
    '[options] secret = "hunter2"',
    'secret = "hunter2"',
    'options = { secret = "hunter2", connect_timeout = "x" }',
    '[groups.A]\nsecret = "hunter2"',
    '[groups.A]\nbroker = "nat://me:hunter2@h:1"',
    '[groups.A]\nendpoint = "nats://me:hunter2@h:1"',
    '[groups.A]\nendpoint = "h:1"\nssh = "me:hunter2@h -p 2"',
    '[options]\nkey = "hunter2"',
    '[options]\nconnect_timeout = 5, secret = "hunter2"',
  ]) {
    assert.doesNotMatch(refusalOf(text), /hunter2/);
  }
  assert.match(refusalOf('[options]\nsecret = "hunter2"'), /too short/);
});

test('the secret leaves the environment, under either name', async () => {
  const key = await keyFrom('long enough to be one');
  Object.assign(process.env, { CAPDAG_SECRET: 'not the one', OURS: 'long enough to be one' });
  const { secret } = new DeployFile('d.toml', '[options]\nsecret_env = "OURS"');
  assert.deepEqual(await secret.key(), key);
  assert.deepEqual([process.env.CAPDAG_SECRET, process.env.OURS], [undefined, undefined]);
  const again = new DeployFile('d.toml', '[options]\nsecret_env = "OURS"');
  assert.deepEqual(await again.secret.key(), key);
  assert.match(refusalOf('[options]\nsecret_env = "UNSET"'), /UNSET is not set/);
});
