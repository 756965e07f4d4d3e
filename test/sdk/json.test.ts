import assert from 'node:assert/strict';
import { test } from 'node:test';

import { parseJson, toJson } from '../../src/sdk/json.js';

const LONG = '123456789.123456789123';

test('a decimal is a number, and keeps its digits unless it is changed', () => {
  const text = `{"id":12345678901234567890,"a":${LONG},"b":${LONG},"in":[{"c":${LONG}}]}`;
  const row = parseJson(text) as { a: number; b: number };
  assert.equal(row.a, Number(LONG));
  assert.equal(toJson(row), text);
  assert.equal(
    toJson({ ...row, b: Math.floor(row.b), at: new Date(0) }),
    `{"id":12345678901234567890,"a":${LONG},"b":123456789,"in":[{"c":${LONG}}],"at":"1970-01-01T00:00:00.000Z"}`,
  );
  assert.equal(toJson(parseJson(`[${LONG}]`)), `[${LONG}]`);
});

test('a long number changes nothing else about a record', () => {
  assert.equal(toJson(parseJson(`{"k":1,"k":2,"n":${LONG}}`)), `{"k":2,"n":${LONG}}`);
  assert.deepEqual(parseJson('{"n":0.30000000000000004}'), { n: 0.1 + 0.2 });
  const text = `{"__proto__":{"x":1},"n":${LONG}}`;
  assert.equal(toJson(parseJson(text)), text);
});
