import assert from 'node:assert/strict';
import { test } from 'node:test';

import { fieldsOf, Template } from '../../src/sdk/index.js';

test('what fills a template is not expanded again, and unknown names can stay text', () => {
  const template = new Template('{a}/{b.c d}{print}{ a }{}', ({ name }) => name !== 'print');
  assert.equal(
    template.fill(({ name, field }) => `{${field ?? name}}`),
    '{a}/{c d}{print}{ a }{}',
  );
  assert.deepEqual(
    template.placeholders.map(({ text }) => text),
    ['a', 'b.c d'],
  );
});

test('a field is found by its name, in any letter case, or by a path, and keeps its digits', () => {
  const field = fieldsOf(
    '\ufeff{"id": 9007199254740993, "lr": 1.0e-5, "Name": "é", "no": null, "a.b": 1, "a": {"b": 2, "c.d": [5, {"e": true}]}}',
  );
  assert.deepEqual(['id', 'lr', 'name', 'no', 'a.b', 'a.c.d.1.e', 'a.c.d'].map(field), [
    '9007199254740993',
    '1.0e-5',
    'é',
    '',
    '1',
    'true',
    '[5,{"e":true}]',
  ]);
  for (const name of ['x', 'id.value', 'a.c.d.length', 'constructor', 'name.0', 'a.', '.a']) {
    assert.throws(() => field(name), { code: 'NO_SUCH_FIELD' }, name);
  }
});
