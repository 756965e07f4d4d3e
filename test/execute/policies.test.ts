import assert from 'node:assert/strict';
import { test } from 'node:test';

import { CapError } from '../../src/sdk/index.js';
import { PLAIN_PROTOCOL } from '../../src/wire/protocol-options.js';
import { cancelled, fail, numbers, requested, STREAM, toyRig } from '../simulation/toys.js';
import { Stage } from '../support/stage.js';

const inputs = { a: 'x' };

/** A rig with `flaky`, which emits and then fails so many times. */
function flakyRig(failures, blame = 'environment', seed = 1) {
  const attempts = [];
  const caps = ({ clock }) => ({
    flaky: {
      out: STREAM,
      *run() {
        yield `attempt ${attempts.push(clock.now())}`;
        if (attempts.length <= failures) fail(blame, `TRY_${attempts.length}`);
      },
    },
  });
  return { rig: toyRig(caps, { seed, network: { delay: 0 } }), attempts };
}

for (const [blame, tries] of Object.entries({
  resource: 3,
  environment: 3,
  internal: 3,
  input: 1,
  user: 1,
})) {
  test(`retry=2 makes ${tries} attempt(s) at a failure of class ${blame}`, async () => {
    const { rig, attempts } = flakyRig(Infinity, blame);
    const { failure } = await rig.run('a -> flaky{retry=2} -> b', { inputs });
    assert.deepEqual(
      [attempts.length, failure.class, failure.code],
      [tries, blame, `TRY_${tries}`],
    );
  });
}

test('what a failed attempt emitted is discarded, and each attempt is recorded', async () => {
  const run = await flakyRig(2).rig.run('a -> flaky{retry=2} -> b  b -> pass -> c', { inputs });
  assert.deepEqual([run.result.verdict, run.outputs], ['completed', { c: ['attempt 3'] }]);
  const [{ step, state, runs, failures }] = run.result.steps;
  assert.deepEqual([step, state, runs.retried], ['b', 'done', 2]);
  assert.deepEqual(
    failures.map(({ code }) => code),
    ['TRY_1', 'TRY_2'],
  );
  assert.deepEqual(
    run.eventsOf('retried').map(({ attempt }) => attempt),
    [1, 2],
  );
});

test('the back-off is jittered below a ceiling that doubles up to ten seconds', async () => {
  const waits = [];
  for (let seed = 0; seed < 20; seed++) {
    const { rig, attempts } = flakyRig(8, 'resource', seed);
    await rig.run('a -> flaky{retry=8} -> b', { inputs });
    waits.push(attempts.slice(1).map((time, at) => time - attempts[at]));
  }
  [250, 500, 1000, 2000, 4000, 8000, 10_000, 10_000].forEach((ceiling, at) => {
    const drawn = waits.map((each) => each[at]);
    assert.ok(Math.max(...drawn) <= ceiling && Math.max(...drawn) > ceiling / 2);
    assert.ok(new Set(drawn).size > 10);
  });
});

test('a step gives up its slot while it backs off', async () => {
  const order = [];
  const run = (text) => (order.push(text) === 1 ? fail('resource') : text);
  const rig = toyRig({ once: { concurrency: 1, run } });
  await rig.run('a -> once{retry=1} -> b', { inputs: { a: ['x', 'y'] } });
  assert.deepEqual(order, ['x', 'y', 'x']);
});

test('an abort during a back-off ends the run at once', async () => {
  const { rig, attempts } = flakyRig(Infinity);
  const run = rig.start('a -> flaky{retry=9} -> b', { inputs });
  await rig.clock.until(() => run.eventsOf('retried').length === 5);
  const now = rig.clock.now();
  run.abort();
  const { failure, endedAt } = await run.end();
  assert.deepEqual(
    [failure.kind, failure.class, endedAt, attempts.length],
    ['Cancelled', 'user', now, 5],
  );
});

/** A rig with `limited`, which serves one call at a time, and asks its first to wait. */
function limitedRig(retryAfter) {
  const starts = [];
  const caps = ({ clock }) => ({
    limited: {
      concurrency: 1,
      run(text) {
        if (starts.push(clock.now()) === 1) throw new CapError('busy', { retryAfter });
        return text;
      },
    },
  });
  return { rig: toyRig(caps, { network: { delay: 0 } }), starts };
}

test('retryAfter holds the whole step back, queued items too, and says so', async () => {
  const { rig, starts } = limitedRig(90);
  const run = await rig.run('a -> limited{retry=1} -> b', { inputs: { a: ['x', 'y', 'z'] } });
  assert.deepEqual(run.outputs, { b: ['x', 'y', 'z'] });
  assert.deepEqual(
    starts.map((time) => Math.floor((time - starts[0]) / 1000)),
    [0, 90, 90, 90],
  );
  assert.deepEqual(
    run.eventsOf('note').map(({ message }) => message),
    ['step b was asked to wait 90 s before its next attempt'],
  );
});

test('an abort ends that wait at once', async () => {
  const { rig, starts } = limitedRig(90);
  const run = rig.start('a -> limited{retry=1} -> b', { inputs });
  await rig.clock.advance(30_000);
  const now = rig.clock.now();
  run.abort();
  const { failure, endedAt } = await run.end();
  assert.deepEqual([failure.kind, endedAt, starts.length], ['Cancelled', now, 1]);
});

test('a wait of more than an hour is a failure', async () => {
  const { rig, starts } = limitedRig(3601);
  const { failure } = await rig.run('a -> limited{retry=1} -> b', { inputs });
  assert.deepEqual([failure.retryAfter, starts.length], [3601, 1]);
  assert.match(failure.context[0], /not retried: the wait of 3601 s is over the limit/);
});

test('a retry after the death of its process starts another', async () => {
  const rig = toyRig();
  const run = rig.start('a -> wait{retry=1} -> b', { inputs });
  await rig.clock.advance(500);
  rig.crash('wait');
  assert.deepEqual((await run.end()).outputs, { b: 'x' });
  assert.deepEqual(
    [run.result.steps[0].failures[0].code, rig.processes.length],
    ['CARTRIDGE_DIED', 2],
  );
});

test('timers get their turn while the many rows of a request that died are retried', async () => {
  let calls = 0;
  const rig = toyRig(() => ({
    dies: { run: (text) => (++calls === 3000 && rig.crash('dies'), text) },
  }));
  let [retried, beforeTimer] = [0, 0];
  const onEvent = ({ type }) => {
    if (type === 'retried' && ++retried === 1) rig.clock.after(0, () => (beforeTimer = retried));
  };
  const run = rig.start('a -> dies{retry=1} -> b', { inputs: { a: numbers(6000) }, onEvent });
  assert.deepEqual((await run.end()).outputs, { b: numbers(6000) });
  assert.ok(beforeTimer > 0 && beforeTimer < retried, `${beforeTimer} of ${retried}`);
});

test('on_error=absent makes the outputs absent once the retries are spent', async () => {
  const { rig } = flakyRig(Infinity);
  const machine = 'a -> flaky{retry=1, on_error=absent} -> b  b -> count -> c  a -> upper -> d';
  const run = await rig.run(machine, { inputs });
  assert.deepEqual([run.result.verdict, run.outputs], ['tolerated', { d: 'X' }]);
  assert.deepEqual(run.states, { b: 'failed (tolerated)', c: 'skipped', d: 'done' });
  assert.deepEqual(
    run.eventsOf('tolerated').map(({ failure }) => failure.code),
    ['TRY_2'],
  );
});

test('a cancellation is neither retried nor tolerated', async () => {
  const rig = toyRig();
  const machine = 'a -> hang{retry=3, on_error=absent} -> b';
  const run = rig.start(machine, { inputs: { a: ['x'] }, mapFailure: 'DropItem' });
  await rig.clock.advance(1000);
  run.abort();
  assert.equal((await run.end()).failure.kind, 'Cancelled');
  assert.deepEqual([requested(rig), cancelled(rig)], [['hang'], ['hang CANCELLED user']]);
  assert.deepEqual(new Set(run.events.map(({ type }) => type)), new Set(['step']));
});

test('a stated backoff comes before the first retry, and doubles', async () => {
  const { rig, attempts } = flakyRig(3);
  await rig.run('a -> flaky{retry=3, backoff=2} -> b', { inputs });
  [2000, 4000, 8000].forEach((least, at) => {
    const wait = attempts[at + 1] - attempts[at];
    assert.ok(wait >= least && wait <= least * 1.1 + 1, `${wait}`);
  });
});

/** A rig with `paced`, which notes its starts, takes `ms`, and fails once on each of `failing`. */
function pacedRig({ ms = 0, failing = [], retryAfter = undefined, ...options } = {}) {
  const [starts, left] = [[], new Set(failing)];
  const caps = ({ clock }) => ({
    async paced(text) {
      starts.push(clock.now());
      if (ms > 0) await clock.sleep(ms);
      if (left.delete(text)) throw new CapError('busy', { class: 'environment', retryAfter });
      return text;
    },
  });
  const gaps = () => starts.slice(1).map((time, at) => time - starts[at]);
  return { rig: toyRig(caps, options), starts, gaps };
}

const farm = (workers) => () => ({ workers, emit: 'on_demand', collect: 'ordered' });

for (const [name, rigOptions, runOptions] of [
  ['quick calls'],
  ['slow calls', { ms: 700 }],
  ['retries', { failing: numbers(30) }],
  ['workers', { ms: 50 }, { farmOf: farm(3) }],
  ['plain requests', { protocol: PLAIN_PROTOCOL }],
]) {
  test(`rate= spaces starts evenly, and loses no time: ${name}`, async () => {
    const { rig, starts, gaps } = pacedRig(rigOptions);
    const a = numbers(60);
    const run = await rig.run('a -> paced{rate=10, retry=1} -> b', {
      inputs: { a },
      ...runOptions,
    });
    assert.deepEqual(run.outputs, { b: a });
    assert.ok(Math.min(...gaps()) > 95, `${gaps()}`);
    assert.ok(starts.slice(10).every((time, at) => time - starts[at] >= 1000));
    assert.ok(starts.at(-1) - starts[0] < starts.length * 105);
  });
}

test('the rate is that of the step, over all the maps that it is in', async () => {
  const { rig, gaps } = pacedRig();
  await rig.run('a -> words -> w  w -> paced{rate=0.5} -> b', { inputs: { a: ['p q', 'r s'] } });
  assert.deepEqual(
    gaps().map((ms) => Math.round(ms / 100)),
    [20, 20, 20],
  );
});

test('a step with a rate waits as it is asked to, and then does not catch up', async () => {
  const { rig, gaps } = pacedRig({ failing: ['1'], retryAfter: 5 });
  await rig.run('a -> paced{rate=10, on_error=absent} -> b', { inputs: { a: numbers(5) } });
  assert.deepEqual(
    gaps().map((ms) => Math.round(ms / 100)),
    [1, 50, 1, 1],
  );
});

test('timeout= ends each attempt that is late, and no other', async () => {
  const machine = '(a, ms=a) -> wait{timeout=2, retry=1} -> (b, error=e)  e -> wait -> bad';
  const run = await toyRig().run(machine, { inputs: { a: ['1900', '60000', '5'] } });
  assert.deepEqual(run.outputs.b, ['1900', '5']);
  const [{ input, code }, ...others] = run.outputs.bad.map((text) => JSON.parse(text));
  assert.deepEqual(
    [input, code, others, run.eventsOf('retried').length],
    ['60000', 'TIMEOUT', [], 1],
  );
  assert.ok(run.endedAt < 7000);
});

test('the wait for a slot or a turn is no part of a timeout', async () => {
  const caps = ({ clock }) => ({
    single: { concurrency: 1, run: (text) => clock.sleep(900).then(() => text) },
  });
  const a = numbers(6);
  for (const policy of ['timeout=1', 'timeout=1, rate=0.2']) {
    const run = await toyRig(caps).run(`a -> single{${policy}} -> b`, { inputs: { a } });
    assert.deepEqual(run.outputs, { b: a });
  }
});

test('the error output has a record for each failure, which later steps can read', async () => {
  const machine = 'a -> check -> (ok, error=bad)  bad -> identity -> kept  bad -> count -> n';
  const run = await toyRig().run(machine, { inputs: { a: ['x', 'bad "1"', 'y', 'bad 2'] } });
  assert.deepEqual(
    [run.result.verdict, run.outputs.ok, run.outputs.n],
    ['tolerated', ['x', 'y'], '2'],
  );
  assert.deepEqual(JSON.parse(run.outputs.kept[0]), {
    step: 'ok',
    source: 'bad "1"',
    input: 'bad "1"',
    class: 'input',
    code: 'BROKEN',
    message: 'it broke',
  });
});

test('an error output with no failure is empty, and the run is complete', async () => {
  const run = await toyRig().run('a -> check -> (ok, error=bad)', { inputs: { a: ['x'] } });
  assert.deepEqual([run.result.verdict, run.outputs], ['completed', { ok: ['x'], bad: [] }]);
});

test('a CapError with a class and no code is not invalid input', () => {
  const codes = [undefined, 'input', 'environment'].map(
    (blame) => new CapError('x', { class: blame }).code,
  );
  assert.deepEqual(codes, ['INVALID_INPUT', 'INVALID_INPUT', 'HANDLER_ERROR']);
});

for (const [machine, mapFailure] of [
  ['a -> check -> b', 'DropItem'],
  ['a -> check -> (b, error=bad)', 'Fail'],
]) {
  test(`maxFailures allows that many, and no more: ${machine}`, async () => {
    const options = { inputs: { a: ['bad', 'x', 'bad'] }, mapFailure };
    const within = await toyRig().run(machine, { ...options, maxFailures: 2 });
    const beyond = await toyRig().run(machine, { ...options, maxFailures: 1 });
    assert.deepEqual(
      [within.result.verdict, beyond.failure.kind],
      ['tolerated', 'TooManyFailures'],
    );
  });
}

test('a policy that could have no effect is refused', () => {
  for (const [machine, message] of [
    ['a -> identity{rate=1} -> b', /built in/],
    ['a -> print{resume=true} -> ()', /sink/],
    ['a -> check{on_error=fail} -> (b, error=bad)', /goes on after a failure/],
  ]) {
    assert.throws(() => toyRig().plan(machine, { inputs }), { kind: 'InvalidPolicy', message });
  }
});

test('no default stands in for a result that went to `error`, as it does under on_error', async (t) => {
  const stage = new Stage(t);
  stage.write({
    'caps.mjs': `export const rate = (text) => String(JSON.parse(text));
      export const price = { args: { rate: '1' }, run: (text, { rate }) => text + '*' + rate };`,
    rows: '5\nbad\n',
  });
  const rest = 'r -> upper -> u  (l, rate=u) -> price -> p';
  const args = ['rows', '--lines', '--module', 'caps.mjs'];
  (await stage.run(`l -> rate -> (r, error=bad)  ${rest}`, [...args, '-o', 'out'])).failed(3);
  assert.equal(stage.read('out/rows.p.txt'), '5*5\n');
  (await stage.run(`l -> rate{on_error=absent} -> r  ${rest}`, args)).gave('5*5\nbad*1\n', 3);
});

test('only a failure keeps a default out, and not an optional output that is absent', async (t) => {
  const stage = new Stage(t);
  stage.write({ rows: 'xb\nab\n' });
  const reader = '(l, pattern="b", with=u) -> replace -> o';
  const absent = `(l, pattern="(?<a>x)") -> extract -> r  r -> upper -> (u, error=bad)  ${reader}`;
  (await stage.run(absent, ['rows', '--lines', '-o', 'one'])).failed(0);
  assert.equal(stage.read('one/rows.o.txt'), 'x{"A":"X"}\na\n');
  const failing = `(l, pattern="(") -> extract -> (u, error=bad)  ${reader}`;
  (await stage.run(failing, ['rows', '--lines', '-o', 'two'])).failed(3);
  assert.equal(stage.read('two/rows.o.txt'), '');
});
