import assert from 'node:assert/strict';
import { test } from 'node:test';

import fc from 'fast-check';

import { Admission, claimAll, Pool } from '../../src/async/admission.js';
import { cancellation, Scope } from '../../src/async/scope.js';
import { ignore } from '../../src/async/waiting.js';

const KINDS = [[0], [1], [0, 1], [1, 2], [2]];
const step = fc.tuple(fc.constantFrom('enter', 'enter', 'leave', 'cancel', 'resize'), fc.nat(20));

test('whatever happens, the oldest waiter with room in all its pools goes next', async () => {
  const property = fc.asyncProperty(fc.array(step, { size: 'medium' }), async (steps) => {
    const admission = new Admission();
    const pools = [1, 2, 1].map((capacity) => new Pool('', capacity));
    const chains = KINDS.map((kind) => kind.map((at) => pools[at]!));
    type Claimant = { ticket: number; chain: Pool[]; scope: Scope };
    const [waiting, running]: [Claimant[], Claimant[]] = [[], []];
    const [admitted, expected]: [number[], number[]] = [[], []];
    const hasRoom = (pool: Pool) =>
      pool.capacity === 0 ||
      running.filter(({ chain }) => chain.includes(pool)).length < pool.capacity;

    for (const [ticket, [action, n]] of steps.entries()) {
      if (action === 'enter') {
        const [chain, scope] = [chains[n % chains.length]!, new Scope()];
        waiting.push({ ticket, chain, scope });
        admission.enter(chain, claimAll(chain), scope).then(() => admitted.push(ticket), ignore);
      } else if (action === 'leave' && running.length > 0) {
        admission.leave(running.splice(n % running.length, 1)[0]!.chain);
      } else if (action === 'cancel' && waiting.length > 0) {
        waiting
          .splice(n % waiting.length, 1)[0]!
          .scope.cancel(cancellation('CANCELLED', 'user', ''));
      } else if (action === 'resize') {
        pools[n % 3]!.capacity = n % 4;
        admission.review();
      }
      for (let at; (at = waiting.findIndex(({ chain }) => chain.every(hasRoom))) >= 0;) {
        expected.push(waiting[at]!.ticket);
        running.push(...waiting.splice(at, 1));
      }
      await Promise.resolve();
      assert.deepEqual(admitted, expected);
    }
  });
  await fc.assert(property, { seed: 10, numRuns: 200 });
});

test('an urgent claim goes before older ones', async () => {
  const [admission, pools] = [new Admission(), [new Pool('', 1)]];
  const enter = (name: string, urgent = false) =>
    admission.enter(name, claimAll(pools), new Scope(), urgent).then(() => name);
  await enter('holder');
  const next = Promise.race([enter('old'), enter('urgent', true)]);
  admission.leave(pools);
  assert.equal(await next, 'urgent');
});
