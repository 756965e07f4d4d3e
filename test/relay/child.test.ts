import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { isRunning } from '../../src/values/spool-folder.js';
import { Puppet } from './puppet.js';
import { BOTH_WAYS, failureOf, openRig, program, scratchFolder } from './rig.js';

const FIXTURE = 'test/sdk/cartridge.mjs';

for (const [how, protocol] of BOTH_WAYS) {
  test(`values of any size cross real pipes, under small limits too, ${how}`, async (t) => {
    const provider = await program(t, FIXTURE);
    const usual = openRig(t, [provider], { protocol });
    const { b: [large] = [] } = await usual.run('(a, times=3) -> repeat -> b', {
      a: 'é1'.repeat(1_500_000),
    });
    assert.ok(large === 'é1'.repeat(4_500_000));
    const tight = openRig(t, [provider], {
      protocol: { ...protocol, maxFrame: 16_384, maxChunk: 50, initialCredit: 1 },
    });
    for (const { run } of [usual, tight]) {
      const letters = [...'añb€'.repeat(50)];
      assert.deepEqual(await run('a -> split -> b', { a: letters.join('') }), { b: letters });
      assert.deepEqual(await run('a -> sizes -> b', { a: ['', '€'.repeat(500), 'x'] }), {
        b: ['0,500,1'],
      });
      assert.deepEqual(await run('a -> split -> s\ns -> sizes -> b', { a: 'é€' }), { b: ['1,1'] });
      const halved = await failureOf(run('a -> split -> b', { a: '😀' }));
      assert.match(halved.message, /half of a character/);
      assert.deepEqual(await run('a -> repeat -> b', { a: ['', 'x'] }), { b: ['', 'xx'] });
    }
  });
}

test('a death gives the tail of stderr, the next request respawns, and a close leaves nothing', async (t) => {
  const { run, relay, event } = openRig(t, [await program(t, FIXTURE)]);
  const pid = async () => Number((await run('a -> pid -> b', { a: '' })).b);
  const first = await pid();
  const { code, message, context } = await failureOf(run('a -> crash -> b', { a: '' }));
  assert.deepEqual(
    [code, message, context],
    [
      'CARTRIDGE_DIED',
      'the cartridge fixture was ended by SIGKILL',
      [
        'loading',
        'first',
        'last words',
        'if nobody killed it, the system may have run out of memory',
      ],
    ],
  );
  const second = await pid();
  assert.deepEqual(await run('a -> chatty -> b', { a: 'x' }), { b: ['x'] });
  await event((each) => each.type === 'stderr' && each.line === 'on stdout');
  assert.deepEqual([first, second].map(isRunning), [false, true]);
  await relay.close(2000);
  assert.equal(isRunning(second), false);
});

test('a program that gives no sound manifest is refused with the cause', async (t) => {
  const folder = scratchFolder(t);
  let count = 0;
  const script = (body: string, mode = 0o755) => {
    const path = join(folder, `cartridge-${count++}`);
    writeFileSync(path, `#!/bin/sh\n${body}\n`, { mode });
    return path;
  };
  const sound = JSON.stringify(new Puppet({ f: { args: { n: 12_345 } } }).manifest.definition);
  const printing = (text: string) => script(`cat <<'END'\n${text}\nEND`);
  const deep = '['.repeat(100_000) + ']'.repeat(100_000);
  const cases = [
    [join(folder, 'missing'), /is not a file/],
    [script('', 0o644), /EACCES[^]*chmod \+x/],
    [script('echo no module >&2; exit 3'), /exited with status 3\nno module/],
    [script('true'), /not JSON/],
    [script('yes'), /larger than 16 MiB/],
    [printing('null'), /manifest/],
    [printing(sound.replace('cap:effect=none', 'cap:other')), /lacks the identity cap/],
    [printing(sound.replace('12345', deep)), /nested/],
    [printing(sound.replace('{', `{"extra":${deep},`)), /nested/],
  ] as const;
  for (const [path, cause] of cases) {
    const { message, context, hint } = await failureOf(program(t, path));
    assert.match([message, ...context, hint].join('\n'), cause);
    assert.ok(message.includes(path));
  }
  assert.equal((await program(t, printing(`\ufeff${sound}`))).manifest.name, 'puppet');
});
