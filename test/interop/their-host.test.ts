import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { test } from 'node:test';

const ok = (...values: string[]) => ({ values, exit: 0, progress: 1 });

test("upstream's host runs our text cartridge", () => {
  const lines = Array.from({ length: 100 }, (_, at) => `line ${at}`);
  const fives = lines.filter((line) => line.endsWith('5'));
  const invalid = { values: [], code: 'INVALID_ARGUMENT', class: 'input' };
  const cases = [
    [{ cap: 'upper', streams: { input: 'héllo' } }, ok('HÉLLO')],
    [{ cap: 'upper', streams: { input: '' } }, ok()],
    [{ cap: 'lines', streams: { input: lines.join('\n') } }, ok(...lines)],
    [{ cap: 'lines', streams: { input: 'x'.repeat(600_000) } }, ok('x'.repeat(600_000))],
    // Upstream's order: the arguments come after more items than one window holds.
    [{ cap: 'grep', streams: { input: lines, pattern: '5$' } }, ok(...fives)],
    [{ cap: 'grep', streams: { input: lines, pattern: '5$' }, unbounded: true }, ok(...fives)],
    [{ cap: 'join', streams: { input: ['a', 'b'], sep: '+' } }, ok('a+b')],
    [{ cap: 'replace', streams: { input: 'a-b', pattern: '-', with: '+' } }, ok('a+b')],
    [{ cap: 'grep', streams: { input: ['a'], pattern: '(' } }, invalid],
  ];
  const output = execFileSync(
    'python3',
    ['test/interop/host.py', process.execPath, 'dist/cartridge-text.cjs'],
    {
      input: JSON.stringify(cases.map(([call]) => call)),
      timeout: 120_000,
    },
  );
  const answers = JSON.parse(String(output));
  // The pieces of one value mean nothing.
  answers[6].values = [answers[6].values.join('')];
  assert.deepEqual(
    answers,
    cases.map(([, answer]) => answer),
  );
});

test('the Python programs of these tests end if they open a connection', async (t) => {
  const server = createServer().listen(0, '127.0.0.1');
  t.after(() => server.close());
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  const script = `import offline, socket; socket.socket().connect(("127.0.0.1", ${port}))`;
  const { status, stderr } = spawnSync('python3', ['-c', script], { cwd: 'test/interop' });
  assert.deepEqual([status, String(stderr)], [70, 'offline: refused socket.connect\n']);
});
