import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Hosts } from './hosts.js';

test('--watch --resume takes each file once, with its step in a group', async (t) => {
  const hosts = new Hosts(t);
  hosts.write({
    'capdag.toml': `commands.tag.run = ["sh", "-c", 'echo "$HOST $(cat)"']`,
    'in/a.txt': 'a',
  });
  await hosts.deploy({ A: { nodes: ['tag'] } });
  await hosts.serve('A');
  const args = ['in', '--watch', '--settle', '0.05', '--resume', '--append', '--name', 'all.txt'];
  const start = () => hosts.drive('doc -> tag -> tagged', [...args, '-o', 'out']);

  const first = start();
  await first.line();
  hosts.write({ 'in/b.txt': 'b' });
  await hosts.eventually(() => hosts.read('out/all.txt').includes('b'));
  first.signal('SIGKILL');
  await first.ended();

  hosts.write({ 'in/c.txt': 'c' });
  const second = start();
  await hosts.eventually(() => hosts.read('out/all.txt').includes('c'));
  second.signal('SIGTERM');
  (await second.ended()).failed(143);
  assert.deepEqual(hosts.files(), { 'all.txt': 'A a\nA b\nA c\n' });
});
