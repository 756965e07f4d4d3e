import assert from 'node:assert/strict';
import { readdirSync, statSync } from 'node:fs';
import { test } from 'node:test';

import fc from 'fast-check';

import {
  beginEntry,
  Bytes,
  endEntry,
  entryLength,
  HEAD,
} from '../../cartridges/sequence/entries.js';
import { ExternalSort } from '../../cartridges/sequence/external-sort.js';
import { Stage } from '../support/stage.js';
import { eachStep, latin1, linesOf } from './cases.js';

test('the sequence caps', async (t) => {
  const rows = [
    '{"id":1,"n":"10"}',
    '{"id":2}',
    '{"id":3,"n":9007199254740993}',
    '{"id":4,"n":9}',
    '{"id":5,"n":9007199254740992}',
    '{"id":6,"n":1e1}',
  ];
  const byId = (...ids: number[]) => linesOf(...ids.map((id) => rows[id - 1]!));
  const spaced = ['a ', 'a', ' b', ' 10', '9 '].map((k) => JSON.stringify({ k }));
  const inputs = {
    text: linesOf('b', '10', '😀', 'B', '-2.5', '\uffff', '9'),
    stray: latin1('\xe9\nz\n'),
    json: linesOf(...rows),
    commas: 'k;n\na;10,5\nb;9,5\n',
    spaced: linesOf(...spaced),
    swiss: "k,n\na,950\nb,1'200\n",
    empty: '',
  };
  const machine = `text -> lines -> l
    stray -> lines -> s
    empty -> lines -> none
    json -> json-rows -> r
    spaced -> json-rows -> blanks
    swiss -> csv-rows -> grouped
    commas -> csv-rows -> c
    (r, n=1) -> take -> first
    (l, n=3) -> batch -> windows`;
  await eachStep(t, inputs, machine, {
    count: ['l -> count', '7'],
    'count of nothing': ['none -> count', '0'],
    take: ['(l, n=2) -> take', linesOf('b', '10')],
    'take of more than there are': ['(r, n=99) -> take', linesOf(...rows)],
    'JSON stays JSON': ['first -> to-csv', 'id,n\n1,10\n'],
    'a bad n': ['(l, n=1.5) -> take', /`n` must be a whole number/],
    concat: ['s -> concat', latin1('\xe9z')],
    'batch by number': ['(windows, sep="|") -> join', 'b\n10\n😀|B\n-2.5\n\uffff|9'],
    'batch keeps stray bytes': ['(s, n=5) -> batch', latin1('\xe9\nz\n')],
    'batch needs a bound': ['l -> batch', /`n`, `seconds` or both/],
    'bad seconds': ['(l, seconds=0) -> batch', /`seconds` must be above 0/],
    'sort puts numbers before text': [
      'l -> sort',
      linesOf('-2.5', '9', '10', 'B', 'b', '\uffff', '😀'),
    ],
    'sort keeps stray bytes': ['s -> sort', latin1('z\n\xe9\n')],
    'sort by a field is exact and stable': ['(r, by="n") -> sort', byId(4, 1, 6, 5, 3, 2)],
    'and so when descending': ['(r, by="n", descending=true) -> sort', byId(3, 5, 1, 6, 4, 2)],
    'sort by a misspelt field': ['(r, by="m") -> sort', /no record has the field "m"/],
    'sort refuses decimal commas': ['(c, by="n") -> sort', /"10,5" in the field "n"/],
    'sort refuses grouped digits': ['(grouped, by="n") -> sort', /"1'200" in the field "n"/],
    'blanks count in text, and not around numbers': [
      '(blanks, by="k") -> sort',
      linesOf(...spaced.toReversed()),
    ],
    'sort by a field of text': ['(l, by="n") -> sort', /"b" is not JSON/],
  });
});

test('take ends a feed that stays open', async (t) => {
  const machine = 'log -> lines -> l\n(l, n=1) -> take -> out';
  const run = new Stage(t).start(machine, [], { stdin: 'open' });
  run.send('a\n');
  (await run.ended()).gave('a\n');
});

for (const above of ['w -> identity', 'w -> upper', '(w, n=2) -> batch']) {
  test(`take of none ends a silent feed, below ${above}`, async (t) => {
    const machine = `log -> lines -> w\n${above} -> l\n(l, n=0) -> take -> out`;
    (await new Stage(t).start(machine, [], { stdin: 'open' }).ended()).gave('');
  });
}

test('a window closes on time with no further item', async (t) => {
  const machine = 'log -> lines -> l\n(l, n=100, seconds=0.05) -> batch -> out';
  const run = new Stage(t).start(machine, [], { stdin: 'open' });
  for (const line of ['a', 'b']) {
    run.send(`${line}\n`);
    assert.equal(await run.line(), line);
  }
  run.closeStdin();
  (await run.ended()).gave('a\nb\n');
});

test('sort handles more than it keeps in memory', async (t) => {
  const stage = new Stage(t);
  const lines = Array.from({ length: 3000 }, (_, at) => `é${(at * 7919) % 3001}`.padEnd(7000, '.'));
  stage.write({ 'big.txt': linesOf(...lines) });
  const run = await stage.run('doc -> lines -> l\nl -> sort -> out', ['big.txt']);
  assert.ok(run.stdout === linesOf(...lines.sort()), run.stderr);
});

/** Each entry is a key, and its position as the item. */
function addEntry({ bytes }: ExternalSort, key: string, position: number) {
  const entry = beginEntry(bytes);
  bytes.add(new Bytes(latin1(key + String(position).padStart(4))), 0, key.length + 4);
  endEntry(bytes, entry, key.length, 4, 0);
}

function positionsIn(sorter: ExternalSort) {
  const positions = [];
  for (const run = sorter.sorted(); run.advance();) {
    const end = run.entry + entryLength(run.bytes, run.entry);
    positions.push(Number(run.bytes.buffer.toString('latin1', end - 4, end)));
  }
  return positions;
}

const inOrder = (keys: string[], direction: number) =>
  [...keys.keys()].sort(
    (a, b) => direction * (Number(keys[a]! > keys[b]!) - Number(keys[a]! < keys[b]!)),
  );

test('keys are sorted by their bytes, and equal ones stay in order', () => {
  const key = fc.array(fc.constantFrom('\0', '\xff', 'a', 'aaaa', '\0\0\0\0\0'), { maxLength: 5 });
  const keys = fc.array(
    key.map((parts) => parts.join('')),
    { maxLength: 400, size: 'max' },
  );
  const property = fc.property(keys, fc.constantFrom(1, -1), (all, direction) => {
    const sorter = new ExternalSort(direction, undefined as never);
    all.forEach((each, at) => addEntry(sorter, each, at));
    assert.deepEqual(positionsIn(sorter), inOrder(all, direction));
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

for (const direction of [1, -1] as const) {
  test(`runs on disk merge in order ${direction} over several levels, and are removed`, async (t) => {
    const stage = new Stage(t);
    let files = 0;
    const call = { scratch: () => stage.path(String(files++)), signal: t.signal };
    const size = HEAD + 200 + 4;
    const sorter = new ExternalSort(direction, call as never, 7 * size);
    const keys = Array.from({ length: 2000 }, (_, at) => String((at * 31) % 17).padStart(200));
    for (const [at, key] of keys.entries()) {
      addEntry(sorter, key, at);
      if (sorter.isFull) await sorter.spill();
    }
    const sizes = readdirSync(stage.dir).map((name) => statSync(stage.path(name)).size);
    assert.equal(sizes.length, 2 + 29, '285 runs: two merges of 128, and the rest');
    assert.equal(
      sizes.reduce((a, b) => a + b),
      285 * 7 * size,
      'no part of a run stays in memory',
    );
    assert.deepEqual(positionsIn(sorter), inOrder(keys, direction));
    assert.deepEqual(readdirSync(stage.dir), []);
  });
}
