import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Stage } from '../support/stage.js';
import { eachStep, linesOf, recordsOf } from './cases.js';

test('grid', (t) =>
  eachStep(t, { file: '\ufeff{\r\n "b": [1,\r\n 2],\r\n "a": [{"x":\r\n 1}] }' }, '', {
    'the fields keep their order, and the last changes fastest': [
      '(values={"opt": ["a", "b"], "lr": [1, 2]}) -> grid',
      recordsOf(...['a', 'b'].flatMap((opt) => [1, 2].map((lr) => ({ opt, lr })))),
    ],
    'values stay as they are written': [
      '(values={"n": [1e-3, 1.50, # a comment\n 123456789012345678901, "# ]", [1, 2], null]}) -> grid',
      linesOf(
        ...['1e-3', '1.50', '123456789012345678901', '"# ]"', '[1,2]', 'null'].map(
          (value) => `{"n":${value}}`,
        ),
      ),
    ],
    'from a file': ['file -> grid', recordsOf({ b: 1, a: { x: 1 } }, { b: 2, a: { x: 1 } })],
    'an empty list': ['(values={"a": [1], "b": []}) -> grid', ''],
    'a value that is no list': ['(values={"a": [1], "b": 2}) -> grid', /no list for "b"/],
    'no record': ['(values=[1]) -> grid', /must be a record of lists/],
  }));

test('take ends a grid that is too large to finish', async (t) => {
  const digits = [...Array(10).keys()];
  const values = JSON.stringify(Object.fromEntries([...'abcdefghijkl'].map((k) => [k, digits])));
  const machine = `(values=${values}) -> grid -> all  (all, n=2) -> take -> few  (few, fields="l") -> pick -> out`;
  (await new Stage(t).run(machine)).gave(recordsOf({ l: 0 }, { l: 1 }));
});

test('cross gives every pair, and each side keeps its type', async (t) => {
  const stage = new Stage(t);
  stage.write({ 'a.txt': 'x\ny\n', 'b.jsonl': '{"n":1}\n{"n":2}\n{"n":3}\n', 'none.jsonl': '' });
  const machine = `a -> lines -> names  b -> json-rows -> rows
    (names, with=rows) -> cross -> (name, with=row)
    (row, field="name", value=name) -> set -> pair`;
  const run = (b: string, ...flags: string[]) =>
    stage.run(machine, ['--input', 'a=@a.txt', '--input', `b=@${b}`, ...flags]);
  const pairs = recordsOf(...['x', 'y'].flatMap((name) => [1, 2, 3].map((n) => ({ n, name }))));
  (await run('b.jsonl', '--workers', '2', '--resume')).gave(pairs);
  (await run('b.jsonl', '--resume')).gave(pairs);
  (await run('none.jsonl')).gave('');
});

test('cross reads partners that lie on disk again for each item', async (t) => {
  const stage = new Stage(t);
  const partners = Array.from({ length: 3000 }, (_, n) => `${n}`.padEnd(200, '.'));
  stage.write({ 'a.txt': 'x\ny\n', 'b.txt': linesOf(...partners) });
  const machine = 'a -> lines -> l  b -> lines -> r  (l, with=r) -> cross -> (x, with=y)';
  const run = await stage.run(machine, ['--input', 'a=@a.txt', '--input', 'b=@b.txt', '-o', 'out']);
  run.failed(0);
  assert.deepEqual(Object.values(stage.files()), [
    'x\n'.repeat(3000) + 'y\n'.repeat(3000),
    linesOf(...partners, ...partners),
  ]);
});
