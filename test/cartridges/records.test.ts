import assert from 'node:assert/strict';
import { test } from 'node:test';

import fc from 'fast-check';
import Papa from 'papaparse';

import { Decimal, isNumber, nearestDouble } from '../../cartridges/common/decimal.js';
import { csvCell, widened } from '../../cartridges/data/csv/write.js';
import { Bytes } from '../../cartridges/sequence/entries.js';
import { addNumberKey } from '../../cartridges/sequence/number-key.js';
import { Stage } from '../support/stage.js';
import { eachStep, linesOf, recordsOf } from './cases.js';

const ROWS = [
  '{"City":"Oslo","2":"007","n":"0.1","id":9007199254740993,"t":{"a":[1.50,"}"]}}',
  '{"City":"Rome","2":7.0,"n":-4,"id":9007199254740992,"__proto__":null}',
  '{"City":"\\u004fslo","2":7,"n":" 0.20","id":1,"gap":""}',
];
const rows = (...chosen: number[]) => linesOf(...chosen.map((at) => ROWS[at]!));

test('where, pick and set', (t) => {
  const machine = 'doc -> json-rows -> r\none -> json-rows -> o\nscalars -> json-rows -> s';
  const inputs = { doc: rows(0, 1, 2), one: '{"b":1.50,"1":2}', scalars: '[5]' };
  return eachStep(t, inputs, machine, {
    equals: ['(r, field="City", equals="Oslo") -> where', rows(0, 2)],
    'a number equals no padded string': ['(r, field="2", equals=7) -> where', rows(1, 2)],
    'matches, by a name in another case': ['(r, field="city", matches="^R") -> where', rows(1)],
    'between two bounds': ['(r, field="n", above=-4, below=0.2) -> where', rows(0)],
    'above is exact': ['(r, field="id", above=9007199254740992) -> where', rows(0)],
    'an empty cell is not below': ['(r, field="gap", below=1) -> where', ''],
    'a cell that is no number': [
      '(r, field="City", above=1) -> where',
      /"Oslo" in the field "City"/,
    ],
    'a bound that is no number': ['(r, field="n", above="x") -> where', /`above` must be a number/],
    'a bad pattern': ['(r, field="n", matches="[") -> where', /`matches` is no regular expression/],
    'no condition': ['(r, field="n") -> where', /a condition is missing/],
    'a field that none has': [
      '(r, field="toString", equals="x") -> where',
      /no record has the field/,
    ],
    'no record': ['(s, field="n", equals=5) -> where', /"5" is not a record/],
    pick: [
      '(r, fields="id, 2,t,__proto__") -> pick',
      linesOf(
        '{"id":9007199254740993,"2":"007","t":{"a":[1.50,"}"]}}',
        '{"id":9007199254740992,"2":7.0,"__proto__":null}',
        '{"id":1,"2":7}',
      ),
    ],
    'pick by an array': ['(o, fields=["1", "b"]) -> pick', linesOf('{"1":2,"b":1.50}')],
    'pick of a misspelt field': ['(o, fields="b,c") -> pick', /no record has the field "c"/],
    'set adds a string': [
      '(o, field="0", value="007") -> set',
      linesOf('{"b":1.50,"1":2,"0":"007"}'),
    ],
    'set replaces in place': [
      '(o, field="b", json=[12345678901234567890]) -> set',
      linesOf('{"b":[12345678901234567890],"1":2}'),
    ],
    'set needs a value': ['(o, field="b") -> set', /either `value` or `json`/],
    'set refuses bad JSON': ['(o, field="b", json="x") -> set', /`json` is not JSON/],
  });
});

test('group and to-csv', (t) => {
  const cells = ['=1+1', '+A1', '-1+1', '@SUM(1)', ' =1', '-1.5', 'a;b', 'say "hi"\n', ''];
  const many = Array.from({ length: 5000 }, (_, n) => ({ n }));
  const inputs = {
    doc: rows(0, 1, 2),
    commas: 'k;n;thirds\na;1,5;1\na;2;0\na;3;0\n',
    risky: recordsOf(...cells.map((cell) => ({ '=x': cell }))),
    late: recordsOf(...many, { extra: true }),
    empty: '',
    single: 'x\n""\n=1\n"a|b"\n""\n',
  };
  const machine = `doc -> json-rows -> r
    commas -> csv-rows -> c
    risky -> json-rows -> formulas
    late -> json-rows -> widening
    single -> csv-rows -> column
    empty -> json-rows -> none`;
  return eachStep(t, inputs, machine, {
    'statistics are exact, and in a fixed order': [
      '(r, max="id", min="n", mean="n", sum="n", by="City") -> group',
      linesOf(
        '{"City":"Oslo","count":2,"sum":0.3,"mean":0.15,"min":0.1,"max":9007199254740993}',
        '{"City":"Rome","count":1,"sum":-4,"mean":-4,"min":-4,"max":9007199254740992}',
      ),
    ],
    'keys keep their type, and the digits that they first had': [
      '(r, by="2") -> group',
      linesOf('{"2":"007","count":1}', '{"2":7.0,"count":2}'),
    ],
    'records without the key': [
      '(r, by="gap") -> group',
      recordsOf({ gap: null, count: 2 }, { gap: '', count: 1 }),
    ],
    'a mean that does not end': [
      '(c, by="k", mean="thirds") -> group',
      recordsOf({ k: 'a', count: 3, mean: 1 / 3 }),
    ],
    'a decimal comma': ['(c, by="k", sum="n") -> group', /"1,5" in the field "n" is not a number/],
    'a missing number': ['(r, by="City", sum="m") -> group', /has no field "m"/],
    'a misspelt key': ['(r, by="town") -> group', /no record has the field "town"/],
    'a key that the count would replace': [
      '(r, by="count") -> group',
      /`by` names the field `count`/,
    ],
    'columns in order of first sight': [
      'r -> to-csv',
      linesOf(
        'City,2,n,id,t,__proto__,gap',
        'Oslo,007,0.1,9007199254740993,"{""a"":[1.50,""}""]}",,',
        'Rome,7.0,-4,9007199254740992,,,',
        'Oslo,7," 0.20",1,,,',
      ),
    ],
    'formulas stay text': [
      'formulas -> to-csv',
      linesOf(
        ...['=x', ...cells.slice(0, 5)].map((cell) => `"'${cell}"`),
        '-1.5',
        '"a;b"',
        '"say ""hi""\n"',
        '""',
      ),
    ],
    'a column that comes after many rows': [
      'widening -> to-csv',
      linesOf('n,extra', ...many.map(({ n }) => `${n},`), ',true'),
    ],
    'one column, exactly': ['(column, exact=true) -> to-csv', inputs.single],
    'no records': ['none -> to-csv', ''],
  });
});

test('only what could act as a formula is guarded', () => {
  const isGuarded = (cell: string) => csvCell(cell, false).startsWith(`"'`);
  const harmless = ['+1.5', '-1,5', '-1e5', '-5 %', '-$5', '+47 22 33', '+1 (555) 123-4567'];
  assert.deepEqual([...harmless, '-', '+', '--', '@ann', '@ann.b hi', '\tx'].filter(isGuarded), []);
  const risky = [
    '=1',
    '\t=1',
    '＝1',
    '+1+1',
    '-2-3',
    '-A1',
    '@f(1)',
    "@cmd|' /C calc'!A0",
    '-1\n+x',
  ];
  assert.deepEqual(risky.filter(isGuarded), risky);
});

for (const extensions of ['on', 'off']) {
  test(`1.200 between semicolons is text but no number, with extensions ${extensions}`, (t) => {
    const inputs = { doc: 'k;n;m\na;950;0.200\na;1.200;1.25\n', big: 'k;n\na;9\nb;1.200.000\n' };
    const machine = `doc -> csv-rows -> r
      big -> csv-rows -> millions
      (doc, decimal=",") -> csv-rows -> comma
      (doc, decimal=".") -> csv-rows -> point
      (r, fields="n,k") -> pick -> p
      (p, field="z", value="1") -> set -> s
      (r, by="n") -> group -> keys`;
    const refused = /"1.200" in the field "n" has a point/;
    const sum = (sum: number) => recordsOf({ k: 'a', count: 2, sum });
    const cases: Parameters<typeof eachStep>[3] = {
      where: ['(s, field="n", above=1) -> where', refused],
      sort: ['(s, by="n") -> sort', refused],
      group: ['(s, by="k", max="n") -> group', refused],
      'the key of a group': ['(keys, by="n") -> sort', refused],
      millions: ['(millions, by="n") -> sort', /"1.200.000"/],
      'to-csv': ['s -> to-csv', 'n,k,z\n950,a,1\n1.200,a,1\n'],
      'other points': ['(r, by="k", sum="m") -> group', sum(1.45)],
      'a decimal comma': ['(comma, by="k", sum="n") -> group', sum(2150)],
      'a decimal point': ['(point, by="k", sum="n") -> group', sum(951.2)],
      'a point where commas were promised': ['(comma, by="m") -> sort', /"0.200" .* has a point/],
    };
    return eachStep(t, inputs, machine, cases, { env: { CAPDAG_EXTENSIONS: extensions } });
  });
}

test('a stored sum of 1.200 between commas is not reused for semicolons', async (t) => {
  const stage = new Stage(t);
  stage.write({ 'a.csv': 'k,n\na,1.200\n', 'b.csv': 'k;n\na;1.200\n' });
  const machine = 'doc -> csv-rows -> r\n(r, by="k", sum="n") -> group -> g';
  (await stage.run(machine, ['a.csv', '--resume'])).gave(recordsOf({ k: 'a', count: 1, sum: 1.2 }));
  (await stage.run(machine, ['b.csv', '--resume'])).failed(1, 'decimal=');
});

test('rows that were written before the last columns came read back whole', () => {
  const cell = fc.string({ unit: fc.constantFrom(...'a,;|" \n\r\u2028') });
  const table = fc
    .nat(2)
    .chain((width) =>
      fc.array(fc.array(cell, { minLength: width, maxLength: width }), { minLength: 1 }),
    );
  const property = fc.property(table, fc.nat(2), (rows, more) => {
    const width = rows[0]!.length;
    const columns = Math.max(1, width + more);
    const lines = linesOf(...rows.map((row) => row.map((each) => csvCell(each, true)).join()));
    const written = widened(lines, width, columns);
    const { data } = Papa.parse(written.slice(0, -1), { delimiter: ',', newline: '\n' });
    assert.deepEqual(
      data,
      rows.map((row) => Array.from({ length: columns }, (_, at) => row[at] ?? '')),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('short numbers add up, compare and sort as long ones do', () => {
  const number = fc
    .stringMatching(/^-?[0199]{0,16}(\.[059]{0,15})?(e-?\d{1,3})?$/)
    .filter(isNumber);
  // A blank makes a number long.
  const long = (text: string) => Decimal.of(` ${text}`);
  const property = fc.property(number, number, (a, b) => {
    const sum = (of: typeof long) =>
      [a, b, a, a, a, a, a, a, a, a, a].map(of).reduce((x, y) => x.plus(y));
    assert.equal(sum((text) => Decimal.of(text)).toString(), sum(long).toString());
    const order = long(a).compare(long(b));
    assert.ok(Decimal.of(a).compare(Decimal.of(b)) === order);
    const keyOf = (text: string) => {
      const bytes = new Bytes();
      addNumberKey(bytes, text);
      return bytes.used;
    };
    assert.equal(keyOf(a).compare(keyOf(b)), order);
    assert.deepEqual(keyOf(` ${long(a).toString().replace(/^\d/, '+0$&')} `), keyOf(a));
    assert.equal(nearestDouble(a), Number(a));
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
  assert.deepEqual(['', '-', '.', '-.', '1.2.3', '1..', '1-'].filter(isNumber), []);
});

test('`where` compares dates and times', (t) => {
  const times = ['2024-01-31', '2024-02-01 00:30+01', '2024-02-01T00:00:00.0001Z', ''];
  const kept = (...places: number[]) => recordsOf(...places.map((at) => ({ at: times[at] })));
  const inputs = { doc: kept(0, 1, 2, 3), bad: '{"at":"2024-02-30"}' };
  return eachStep(t, inputs, 'doc -> json-rows -> r  bad -> json-rows -> b', {
    'after a midnight': ['(r, field="at", above="2024-02-01") -> where', kept(2)],
    'before it, in UTC': ['(r, field="at", below="2024-02-01") -> where', kept(0, 1)],
    'in another zone': ['(r, field="at", below="2024-01-31T18:30:00-0500") -> where', kept(0)],
    'no such day': ['(b, field="at", above="2024-01-01") -> where', /"2024-02-30" .* not a date/],
  });
});
