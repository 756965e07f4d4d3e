import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdirSync, readdirSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { type TestContext, test } from 'node:test';

import { describeEnding, ProcessGroup } from '../../src/process/group.js';
import { PipePool } from '../../src/process/pipes.js';
import { Reaper } from '../../src/process/reaper.js';
import { scratchFolder } from '../relay/rig.js';
import { needs } from '../support/needs.js';

function shell(t: TestContext, script: string, ...args: string[]) {
  const reaper = new Reaper();
  t.after(() => reaper.close());
  return ProcessGroup.start({ program: 'sh', args: ['-c', script, ...args] }, reaper);
}

/** A command that connects and then spins, deaf to all but SIGKILL. Its death closes the socket. */
async function spinner(t: TestContext) {
  const path = join(scratchFolder(t), 'socket');
  const server = createServer().listen(path);
  t.after(() => server.close());
  await once(server, 'listening');
  const code = `process.on('SIGTERM', () => {});
    net.connect(process.argv[1], () => { for (const end = Date.now() + 6e5; Date.now() < end; ); })`;
  const connected = once(server, 'connection').then(([socket]) => (socket as Socket).resume());
  return { command: [process.execPath, '-e', code, path], connected };
}

test('a child tells how it ended, with the last lines of its stderr', async (t) => {
  const failed = await shell(t, 'seq 5000 >&2; exit 3');
  failed.child.stdout.resume();
  assert.equal(describeEnding(await failed.closed), 'exited with status 3');
  assert.deepEqual(
    failed.stderrTail(),
    [...Array(12).keys()].map((at) => `${4989 + at}`),
  );
  const killed = await shell(t, 'kill -s SEGV $$');
  assert.equal(describeEnding(await killed.closed), 'was ended by SIGSEGV');
});

test('a program that does not exist rejects with the error of the system', async (t) => {
  const reaper = new Reaper();
  t.after(() => reaper.close());
  await assert.rejects(ProcessGroup.start({ program: '/no/such', args: [] }, reaper), {
    code: 'ENOENT',
  });
});

test('its own children end when it does', async (t) => {
  const { command, connected } = await spinner(t);
  const group = await shell(t, '"$0" "$@" & read line', ...command);
  const gone = once(await connected, 'close');
  group.child.stdin.end();
  await Promise.all([gone, group.closed]);
});

test('a daemon that left the group and holds the pipes does not hold up the end', async (t) => {
  const code = `const daemon = child_process.spawn('sleep', ['600'], { detached: true, stdio: 'inherit' });
    daemon.unref(); console.log(String(daemon.pid))`;
  const group = await shell(t, 'exec "$0" -e "$1"', process.execPath, code);
  const [pid] = await once(group.child.stdout, 'data');
  t.after(() => process.kill(Number(pid), 'SIGKILL'));
  assert.deepEqual(await group.closed, { how: 'exited', status: 0 });
});

/** Runs a script that starts the command, kills it once that has connected, and waits for the command to end. */
async function killHost(script, command, connected) {
  const flags = ['--import=tsx', '--input-type=module', '-e', script];
  const host = spawn(process.execPath, [...flags, ...command]);
  const gone = once(await connected, 'close');
  host.kill('SIGKILL');
  await gone;
}

test('after a SIGKILL the reaper ends spinning grandchildren', async (t) => {
  const { command, connected } = await spinner(t);
  const script = `
    import { ProcessGroup } from './src/process/group.ts';
    import { Reaper } from './src/process/reaper.ts';
    const args = ['-c', '"$0" "$@" & wait', ...process.argv.slice(1)];
    await ProcessGroup.start({ program: 'sh', args }, new Reaper());`;
  await killHost(script, command, connected);
});

for (const [when, notes] of [
  ['idle', 0],
  ['far behind', 5000],
] as const) {
  test(
    `a reaper that is ${when} ends a child whose id it was never told`,
    needs('/proc'),
    async (t) => {
      const { command, connected } = await spinner(t);
      // The host stops where it would give the id. The group's leader exits and leaves a child.
      const script = `
      import { ProcessGroup } from './src/process/group.ts';
      import { PipePool } from './src/process/pipes.ts';
      import { Reaper } from './src/process/reaper.ts';
      const [reaper, pipes] = [new Reaper(), new PipePool()];
      const lent = await pipes.lend();
      pipes.lend = async () => lent;
      for (let count = 0; count < ${notes}; count++) reaper.removeIfKilled('')();
      reaper.killIfKilled = () => process.kill(process.pid, 'SIGSTOP');
      const args = ['-c', '"$0" "$@" &', ...process.argv.slice(1)];
      await ProcessGroup.start({ program: 'sh', args, pipes }, reaper);`;
      await killHost(script, command, connected);
    },
  );
}

test(
  'the reaper spares a process that holds the pipes in other places',
  needs('/proc'),
  async (t) => {
    const reaper = new Reaper();
    const { childEnds, stdin, stdout, stderr } = (await new PipePool().lend())!;
    t.after(() => {
      for (const stream of [stdin, stdout, stderr]) stream.destroy();
      for (const end of childEnds) closeSync(end);
    });
    await reaper.killHoldersIfKilled(childEnds);
    const child = spawn('sleep', ['600'], { detached: true, stdio: [...childEnds] });
    const other = spawn('sleep', ['600'], {
      detached: true,
      stdio: ['pipe', 'pipe', 'pipe', ...childEnds],
    });
    const endings = [child, other].map(async (each) => (await once(each, 'exit'))[1]);
    reaper.close();
    await reaper.ended();
    for (const each of [child, other]) each.kill('SIGTERM');
    assert.deepEqual(await Promise.all(endings), ['SIGKILL', 'SIGTERM']);
  },
);

test('the reaper removes what is still noted, whatever its name, and nothing else', async (t) => {
  const parent = scratchFolder(t);
  const reaper = new Reaper();
  const noted = ['a b\'c"', '$(echo kept)', '*', 'kept\n', 'back\\c', Buffer.of(0xff, 0x31)];
  const pathOf = (name: string | Buffer) =>
    Buffer.concat([Buffer.from(`${parent}/`), Buffer.from(name)]);
  for (const name of ['kept', ...noted]) mkdirSync(pathOf(name));
  reaper.removeIfKilled(pathOf('kept'))();
  for (const name of noted) reaper.removeIfKilled(pathOf(name));
  const running = reaper.start();
  running.ref();
  reaper.close();
  await once(running, 'exit');
  assert.deepEqual(readdirSync(parent), ['kept']);
});
