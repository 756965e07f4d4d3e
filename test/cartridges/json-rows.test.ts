import assert from 'node:assert/strict';
import { test } from 'node:test';

import fc from 'fast-check';

import { JsonSplitter } from '../../cartridges/data/json/splitter.js';
import { Stage } from '../support/stage.js';
import { eachFile, linesOf } from './cases.js';

const FIRST = '{"b":"é, ]","1":12345678901234567890}';
const SECOND = '{"n":[1.50,1e400]}';
const ROWS = linesOf(FIRST, SECOND);

test('JSON as people save it', (t) =>
  eachFile(t, 'doc -> json-rows -> rows', {
    'an array': [`[${FIRST},${SECOND}]`, ROWS],
    indented: [`\ufeff[\r\n  ${FIRST} ,\r\n  {\r\n\t"n": [ 1.50, 1e400 ]\r\n  }\r\n]\r\n`, ROWS],
    lines: [`${FIRST}\r\n\r\n  \n${SECOND}`, ROWS],
    'UTF-16': [Buffer.from(`\ufeff${ROWS}`, 'utf16le'), ROWS],
    'lines of arrays': ['[1,2]\n[3,4]\n', '[1,2]\n[3,4]\n'],
    'an array of scalars': ['[1,"a",null]\n', linesOf('1', '"a"', 'null')],
    'an empty array': ['[]', ''],
    empty: ['', ''],
    'a bad line': ['{}\n\n{"a":NaN}\n', /line 3 is not JSON.*NaN/],
    'a line cut short': ['{"a":1\n{"a":2}\n', /line 1 .*cut short/],
    'a string cut short': ['{}\n{"a":"x\n{}', /line 2 .*inside a string/],
    'an array cut short': ['[{"a":1},', /before its array is closed/],
    'a trailing comma': ['[1,\n]', /line 2 .*comma follows the last/],
    'numbers that would run together': ['[[1 2]]', /lacks a comma/],
    'a comment': ['// rows\n[]', /line 1 .*"\/"/],
    pages: [`[${FIRST}][]\n[\n${SECOND}\n]`, ROWS],
    'empty first pages': [`[]\n[]\n[${FIRST}]\n[${SECOND}]\n`, ROWS],
    'only empty pages': ['[]\n[]\n', ''],
    'pages of scalars on one line': ['[1,2][3]', '1\n2\n3\n'],
    'lines of arrays, the first empty': ['[]\n[1]\n', '[]\n[1]\n'],
    'a value after the pages': ['[{}]\n{"error":1}', /line 2 has more after the end/],
  }));

test('arrays on lines of their own go by `arrays` or the extension, and a guess is told', async (t) => {
  const stage = new Stage(t);
  const [lines, elements] = ['["a","b"]\n["c"]\n', '"a"\n"b"\n"c"\n'];
  stage.write({ 'p.json': lines, 'p.jsonl': lines, 'p.txt': lines });
  for (const [args, expected, isTold] of [
    [['p.json'], elements, true],
    [['p.jsonl'], lines, false],
    [['p.txt'], lines, true],
    [['p.jsonl', '--arg', 'r.arrays=elements'], elements, false],
    [['p.json', '--arg', 'r.arrays=rows'], lines, false],
  ]) {
    const run = await stage.run('doc -> json-rows -> r', [...args, '--resume']);
    run.gave(expected);
    assert.equal(run.stderr.includes('say which with arrays='), isTold, args.join());
  }
});

function valuesIn(text: string, size: number) {
  const splitter = new JsonSplitter();
  const values = [];
  for (let at = 0; at < text.length; at += size)
    values.push(...splitter.push(text.slice(at, at + size)));
  return [...values, ...splitter.end('')];
}

test('any array is split into its elements, however it is cut', () => {
  const sizes = fc.integer({ min: 1, max: 9 });
  const property = fc.property(
    fc.array(fc.jsonValue()),
    fc.nat(2),
    sizes,
    (values, indent, size) => {
      const expected = values.map((value) => JSON.stringify(value));
      assert.deepEqual(valuesIn(JSON.stringify(values, null, indent), size), expected);
      assert.deepEqual(valuesIn(['0', ...expected].join('\n'), size), ['0', ...expected]);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 300 });
});

/** Of one array, or of several in a row. */
function elementsOf(text: string): unknown[] {
  for (const { index } of text.matchAll(/(?<=\] *)\[/g)) {
    try {
      return [...JSON.parse(text.slice(0, index)), ...elementsOf(text.slice(index))];
    } catch {
      continue;
    }
  }
  return JSON.parse(text);
}

test('arrays are accepted only if they are JSON', () => {
  const unit = fc.constantFrom('[', ']', '{', '}', ',', ':', '"', '"a"', '1', ' ', '\\');
  const outcome = (read: () => unknown) => {
    try {
      return read();
    } catch {
      return 'refused';
    }
  };
  const property = fc.property(fc.string({ unit, maxLength: 7 }), (inner) => {
    const text = `[{},${inner}]`;
    assert.deepEqual(
      outcome(() => valuesIn(text, 2).map((json) => JSON.parse(json))),
      outcome(() => elementsOf(text)),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 5000 });
});

test('a record flows through where and pick before its array is closed', async (t) => {
  const machine = `doc -> json-rows -> r
    (r, field="n", above=1) -> where -> w
    (w, fields="n") -> pick -> out`;
  const run = new Stage(t).start(machine, [], { stdin: 'open' });
  run.send('[{"n":1},{"n":2,"x":0}');
  assert.equal(await run.line(), '{"n":2}');
  run.closeStdin(']');
  (await run.ended()).gave('{"n":2}\n');
});
