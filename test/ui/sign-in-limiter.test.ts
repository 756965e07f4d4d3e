import assert from 'node:assert/strict';
import { test } from 'node:test';

import { deferred } from '../../src/async/waiting.js';
import { SignInLimiter } from '../../src/ui/accounts/sign-in-limiter.js';

function throttled() {
  const clock = { ms: 0, now: () => clock.ms };
  const throttle = new SignInLimiter(clock);
  /** Whether the password was looked at. */
  const tries = (name, address, isRight = false, isKnownAddress = false) =>
    throttle
      .attempt({ name, address, isKnownAddress }, async () => isRight)
      .then(
        () => true,
        (failure) => (assert.equal(failure.kind, 'Throttled'), false),
      );
  const count = async (attempt: (n: number) => Promise<boolean>) => {
    let passed = 0;
    for (let n = 0; n < 100; n++) passed += Number(await attempt(n));
    return passed;
  };
  return { clock, throttle, tries, count };
}

test('one address that guesses for an hour locks nobody else out', async () => {
  const { clock, tries, count } = throttled();
  assert.equal(await count(() => tries('ops', '192.0.2.1')), 5);
  for (let turn = 0; turn < 120; turn++) {
    clock.ms += 30_000;
    assert.equal(await count(() => tries('OPS', '192.0.2.1')), 1);
    assert.ok(await tries('ops', '192.0.2.2', true));
  }
});

test('many addresses share the limit of a name, apart from those that it is signed in from', async () => {
  const { clock, tries, count } = throttled();
  assert.equal(await count((n) => tries('ops', `192.0.2.${n}`)), 20);
  assert.ok(await tries('ops', '198.51.100.1', true, true));
  assert.ok(await tries('analyst', '198.51.100.2', true));
  clock.ms += 10_000;
  assert.ok(await tries('ops', '198.51.100.3', true));
});

test('many names share the limit of an address, or of an IPv6 network', async () => {
  const { tries, count } = throttled();
  assert.equal(await count((n) => tries(`user${n}`, '192.0.2.1')), 20);
  assert.equal(await count((n) => tries(`user${n}`, `2001:db8::${n}:0:0:1`)), 20);
  assert.equal(await count(() => tries('ops', '2001:db8:0:1::1', true)), 100);
});

test('checks run one at a time, and only so many wait', async () => {
  const { throttle, tries } = throttled();
  const release = deferred<boolean>();
  let started = 0;
  const check = () => (started++, release.promise);
  const waiting = Array.from({ length: 32 }, (_, n) =>
    throttle.attempt({ name: `user${n}`, address: `192.0.2.${n}`, isKnownAddress: false }, check),
  );
  assert.deepEqual([await tries('ops', '198.51.100.1'), started], [false, 1]);
  release.resolve(false);
  await Promise.all(waiting);
  assert.ok(await tries('ops', '198.51.100.1'));
});
