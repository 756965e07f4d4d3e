import assert from 'node:assert/strict';
import { test } from 'node:test';

import fc from 'fast-check';

import { LinkedList } from '../../src/async/linked-list.js';

test('a roster keeps the order of a Set, whoever leaves and however often', () => {
  const move = fc.tuple(fc.constantFrom('add', 'add', 'remove', 'shift'), fc.nat(30));
  const property = fc.property(fc.array(move, { size: 'medium' }), (moves) => {
    const roster = new LinkedList<object>();
    const model = new Set<object>();
    const joined = [];
    for (const [move, which] of moves) {
      if (move === 'add') {
        const member = { number: joined.length };
        joined.push({ member, spot: roster.add(member) });
        model.add(member);
      } else if (move === 'remove') {
        const { member, spot } = joined[which] ?? {};
        assert.equal(roster.remove(spot), model.delete(member));
      } else {
        const [first] = model;
        model.delete(first);
        assert.equal(roster.shift(), first);
      }
      assert.deepEqual([roster.size, roster.members()], [model.size, [...model]]);
    }
  });
  fc.assert(property, { seed: 5, numRuns: 200 });
});
