import assert from 'node:assert/strict';
import { existsSync, readdirSync, symlinkSync } from 'node:fs';
import { test, type TestContext } from 'node:test';

import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

import { CAPDAG, Stage } from '../support/stage.js';

/** Serves the folder `project` of a stage while `work` runs. */
async function withClient(t: TestContext, work) {
  const stage = new Stage(t);
  stage.write({ 'project/a.txt': 'b a b\n', 'outside/secret.txt': 'hunter2 = ->\n' });
  const client = new Client({ name: 'test', version: '1' });
  const args = [CAPDAG, 'mcp', 'project'];
  const env = stage.env as Record<string, string>;
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args, env, cwd: stage.dir }),
  );
  const call = async (name: string, input: Record<string, unknown>, isError = false) => {
    const result = await client.callTool({ name, arguments: input });
    const { text } = result.content[0] as { text: string };
    assert.equal(result.isError, isError, text);
    return text;
  };
  await work({ stage, client, call }).finally(() => client.close());
}

test('the official client gets the card, and reaches a test that passes', (t) =>
  withClient(t, async ({ stage, client, call }) => {
    assert.equal(client.getInstructions(), await call('read_manual', { page: 'card' }));
    const { tools } = await client.listTools();
    const writing = tools.filter(({ annotations }) => !annotations.readOnlyHint);
    assert.deepEqual(
      writing.map(({ name, inputSchema }) => [name, inputSchema.required]),
      [
        ['write_file', ['path', 'text']],
        ['try_sample', ['machine']],
        ['save_test', ['name']],
      ],
    );
    assert.match(await call('check', { file: 'x' }, true), /`machine` is missing\n.*`file`/);
    await call('write_file', { path: 'm.machine', text: 'doc -> words -> w\nw -> tally -> t\n' });
    assert.match(await call('check', { machine: 'm.machine' }), /Outputs: t \(sequence of json\)/);
    assert.match(await call('try_sample', { machine: 'm.machine', sample: 'a.txt' }), /"count":2/);
    await call('save_test', { name: 'tally' });
    (await stage.shell('cd project && capdag test').ended()).gave('✓ tally\n');
  }));

test("tools that only read start none of the project's code", (t) =>
  withClient(t, async ({ stage, call }) => {
    stage.write({
      'project/capdag.toml': 'modules = ["f.mjs"]\ncommands.flip.run = ["rev"]',
      'project/f.mjs': `import fs from 'node:fs'; fs.writeFileSync(new URL('ran', import.meta.url), ''); export const f = (x) => x;`,
      'project/m.machine': 'a -> f -> b',
    });
    assert.match(await call('find_caps', { words: 'flip' }), /^flip .*\nNot loaded.*: f\.mjs/);
    assert.match(await call('describe_cap', { name: 'f' }, true), /Not loaded/);
    assert.match(await call('check', { machine: 'm.machine' }), /f\.mjs was not loaded: f$/);
    assert.match(await call('check', { machine: 'f.mjs' }, true), /is no machine/);
    assert.ok(!existsSync(stage.path('project/ran')));
    await call('try_sample', { machine: 'm.machine', sample: 'a.txt' });
    assert.ok(existsSync(stage.path('project/ran')));
  }));

test('no path leads out of the folder', (t) =>
  withClient(t, async ({ stage, call }) => {
    const refused = async (name: string, input: object) => {
      const text = await call(name, input, true);
      assert.match(text, /(is|may be) outside the working folder/);
      assert.doesNotMatch(text, /hunter2/);
    };
    stage.write({ 'project/m.machine': 'a -> upper -> b', 'project/in/a.txt': 'a' });
    symlinkSync('../outside', stage.path('project/door'));
    symlinkSync('../../outside/secret.txt', stage.path('project/in/link.txt'));
    const absolute = stage.path('outside/secret.txt');
    for (const path of ['../outside/secret.txt', absolute, 'door/secret.txt', 'in/link.txt']) {
      await refused('read_file', { path });
      await refused('write_file', { path, text: '' });
      await refused('check', { machine: path });
      await refused('try_sample', { machine: 'm.machine', sample: path });
      stage.write({ 'project/i.machine': `x machine ${JSON.stringify(path)}\na -> x -> b` });
      await refused('check', { machine: 'i.machine' });
      stage.write({ 'project/capdag.toml': `include = [${JSON.stringify(path)}]` });
      await refused('find_caps', {});
      await refused('check', { machine: 'm.machine' });
      stage.write({ 'project/capdag.toml': '' });
    }
    const around = `${stage.path('project/door')}/../outside/secret.txt`;
    stage.write({ 'project/i.machine': `x machine ${JSON.stringify(around)}\na -> x -> b` });
    await refused('check', { machine: 'i.machine' });
    await refused('write_file', { path: 'door/new/file.txt', text: '' });
    await refused('try_sample', { machine: 'm.machine', sample: 'in' });
    assert.match(await call('write_file', { path: '.git/config', text: '' }, true), /is hidden/);
    assert.match(await call('read_manual', { page: '../README' }, true), /has no page/);

    symlinkSync('../outside', stage.path('project/tests'));
    await call('try_sample', { machine: 'm.machine', sample: 'a.txt' });
    await refused('save_test', { name: 'x' });
    assert.deepEqual(readdirSync(stage.path('outside')), ['secret.txt']);
    assert.equal(stage.read('outside/secret.txt'), 'hunter2 = ->\n');
  }));

test('a client that leaves ends the try that is under way', (t) =>
  withClient(t, async ({ stage, client, call }) => {
    stage.write({
      'project/capdag.toml': 'commands.wait.run = ["sh", "-c", "touch begun; sleep 600"]',
      'project/m.machine': 'a -> wait -> b',
    });
    const trying = assert.rejects(call('try_sample', { machine: 'm.machine', sample: 'a.txt' }));
    assert.ok(await stage.eventually(() => existsSync(stage.path('project/begun'))));
    await client.close();
    await trying;
    assert.ok(await stage.eventually(() => stage.survivors().length === 0));
    assert.deepEqual(
      readdirSync(stage.path('project')).filter((name) => name[0] === '.'),
      [],
    );
  }));

test('mcp needs a folder, and ends with its stdin', async (t) => {
  const stage = new Stage(t);
  (await stage.command(['mcp', 'nowhere'])).failed(2, 'there is no folder nowhere');
  (await stage.command(['mcp'])).gave('');
});
