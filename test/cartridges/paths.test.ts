import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Stage } from '../support/stage.js';
import { eachStep, linesOf, recordsOf } from './cases.js';

const ROWS = [
  '{"id":1,"http":{"status":500,"size":9007199254740993},"tags":["a","b"]}',
  '{"id":2,"http":{"status":200,"size":1.50},"tags":["c"]}',
  '{"id":3,"http":null}',
];
const rows = (...chosen: number[]) => linesOf(...chosen.map((at) => ROWS[at]!));

test('a name with dots is a path in every table cap', (t) => {
  const inputs = {
    doc: rows(0, 1, 2),
    late: recordsOf({ a: { b: 1 } }, { 'a.b': 1, a: { b: 2 } }),
  };
  return eachStep(t, inputs, 'doc -> json-rows -> r  late -> json-rows -> named', {
    where: ['(r, field="http.status", above=499) -> where', rows(0)],
    'an index, and another letter case': ['(r, field="Tags.0", equals="c") -> where', rows(1)],
    'invert keeps all the others': [
      '(r, field="http.status", above=499, invert=true) -> where',
      rows(1, 2),
    ],
    'invert with a misspelt field': [
      '(r, field="ids", equals=1, invert=true) -> where',
      /no record has the field "ids"/,
    ],
    pick: [
      '(r, fields="http.size") -> pick',
      linesOf('{"http.size":9007199254740993}', '{"http.size":1.50}', '{}'),
    ],
    sort: ['(r, by="http.status") -> sort', rows(1, 0, 2)],
    group: [
      '(r, by="tags.1", sum="id") -> group',
      recordsOf({ 'tags.1': 'b', count: 1, sum: 1 }, { 'tags.1': null, count: 2, sum: 5 }),
    ],
    set: [
      '(r, field="http.status", json=0) -> set',
      rows(0, 1).replace(/[25]00/g, '0') + linesOf('{"id":3,"http":{"status":0}}'),
    ],
    'a path that none has': ['(r, by="http.code") -> sort', /no record has the field "http.code"/],
    'a name that any record has is no path': [
      '(named, field="a.b", equals=1) -> where',
      recordsOf({ 'a.b': 1, a: { b: 2 } }),
    ],
  });
});

test('on a feed a path is read at once, and a name that comes later is refused', async (t) => {
  const machine = 'doc -> json-rows -> r  (r, field="a.b", equals=1) -> where -> out';
  const run = new Stage(t).start(machine, [], { stdin: 'open' });
  run.send('{"a":{"b":1}}\n');
  assert.equal(await run.line(), '{"a":{"b":1}}');
  run.closeStdin('{"a.b":1}\n');
  (await run.ended()).failed(1, 'earlier ones had that as a path');
});
