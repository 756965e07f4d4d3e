import { test } from 'node:test';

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
  const cells = ['=1+1', '+1', '-1+1', '@a', ' =1', '-1.5', 'a;b', 'say "hi"\n', ''];
  const many = Array.from({ length: 5000 }, (_, n) => ({ n }));
  const inputs = {
    doc: rows(0, 1, 2),
    commas: 'k;n;thirds\na;1,5;1\na;2;0\na;3;0\n',
    risky: recordsOf(...cells.map((cell) => ({ '=x': cell }))),
    late: recordsOf(...many, { extra: true }),
    empty: '',
  };
  const machine = `doc -> json-rows -> r
    commas -> csv-rows -> c
    risky -> json-rows -> formulas
    late -> json-rows -> widening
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
    'no records': ['none -> to-csv', ''],
  });
});
