import assert from 'node:assert/strict';
import { test } from 'node:test';

import fc from 'fast-check';

import { Table } from '../../cartridges/data/csv/table.js';
import { Decoder } from '../../cartridges/data/decoder.js';
import { Stage } from '../support/stage.js';
import { eachFile, eachStep, latin1, linesOf, recordsOf } from './cases.js';

const CLEAN = 'city,n\nKöln,2\n"a, b",007\n';
const ROWS = recordsOf({ city: 'Köln', n: '2' }, { city: 'a, b', n: '007' });
const SEMICOLONS = 'city;n\r\nKöln;2\r\na, b;007\r\n';
const utf16 = (text: string) => Buffer.from(text, 'utf16le');

const SAVED: Parameters<typeof eachFile>[2] = {
  clean: [CLEAN, ROWS],
  'BOM and semicolons': [`\ufeff${SEMICOLONS}`, ROWS],
  'UTF-16 and tabs': [utf16(`\ufeff${SEMICOLONS.replaceAll(';', '\t')}`), ROWS],
  'big-endian UTF-16': [utf16(`\ufeff${CLEAN}`).swap16(), ROWS],
  'CR only': [CLEAN.replaceAll('\n', '\r'), ROWS],
  'mixed line ends, and no last one': ['city,n\r\nKöln,"2"\r"a, b",007', ROWS],
  'empty rows': ['\n,\ncity,n\n\nKöln,2\n  \n"a, b",007\n,\n,,\n', ROWS],
  'a sep line': ['sep=|\ncity|n\nKöln|2\na, b|007\n', ROWS],
  'a title and an empty row': [`Sales, 2024\r\n\r\n${SEMICOLONS}`, ROWS],
  'a padded title': [`Sales,\n,\n${CLEAN}`, ROWS],
  'blanks after delimiters': ['city, n \nKöln, 2\n "a, b", "007"\n', ROWS],
  'a delimiter after each row': [CLEAN.replaceAll('\n', ',\n'), ROWS],
  'quoted text is kept': [
    '"a\r\nb";c\r\n" x\r\n""y""";5" nail\r\n',
    recordsOf({ 'a\r\nb': ' x\r\n"y"', c: '5" nail' }),
  ],
  'a quoted semicolon': ['a,"b;c"\n1,"2;3"\n', recordsOf({ a: '1', 'b;c': '2;3' })],
  'decimal commas': ['a;b\n1,5;2,5\n', recordsOf({ a: '1,5', b: '2,5' })],
  'one column': ['note\nx\n"a; b"\n', recordsOf({ note: 'x' }, { note: 'a; b' })],
  'awkward names': [
    ',b,2024,__proto__,b,b_2,1\n0,1,2,3,4,5,6\n',
    linesOf('{"column_1":"0","b":"1","2024":"2","__proto__":"3","b_3":"4","b_2":"5","1":"6"}'),
  ],
  'only a header': ['a,b\n', ''],
  empty: ['', ''],
  'a title with no empty row': [`Sales\n${CLEAN}`, /line 2 has 2 cell.*header on line 1/],
  'two lines above semicolons': [`Sales\n2024\n${SEMICOLONS}`, /line 3 has 2 cell/],
  'a long row': ['a,b\n"1\n1",2\n3,4,5\n', /line 4 has 3 cell/],
  'a short row': ['a,b\n1,2\n3\n', /line 3 has 1 cell/],
  'a comma that shifts cells into an empty one': ['a,b,c\n1,2,\n1,2,5,\n', /line 3 has 4 cells/],
  'two delimiters that fit': ['a;b, c\n1;2,5\n', /both "," and ";"/],
  'an unclosed quote': ['a,b\n1,2\n3,"4\n5,6\n', /line 3 has a quote that is never closed/],
  'text after a quote': ['a,b\n1,"2"x\n', /line 2 has text after a closing quote/],
  'another encoding': [latin1(CLEAN), /not UTF-8/],
  'UTF-16 with no BOM': [utf16('a,b\n1,2\n'), /NUL bytes/],
};

test('tables as people save them', (t) => eachFile(t, 'doc -> csv-rows -> rows', SAVED));

test('where a file is cut into pieces changes nothing', () => {
  for (const [name, [input, expected]] of Object.entries(SAVED)) {
    const read = () => recordsIn([...Buffer.from(input)].map((byte) => Buffer.of(byte)));
    if (expected instanceof RegExp) assert.throws(read, expected, name);
    else assert.equal(linesOf(...read()), expected, name);
  }
});

test('any quoted cells are read back', () => {
  const unit = fc.constantFrom('a', 'é', '"', ',', ';', '\t', ' ', '\r', '\n');
  const cell = fc.string({ unit, maxLength: 6 });
  const rows = fc.array(fc.tuple(cell, cell), { maxLength: 5 });
  const layout = [fc.constantFrom(',', ';', '\t'), fc.constantFrom('\n', '\r\n', '\r')] as const;
  const property = fc.property(rows, ...layout, fc.nat(), (rows, delimiter, end, cut) => {
    const quoted = (cell: string) =>
      /[^aé]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
    const lines = [['x', 'y'], ...rows].map((row) => row.map(quoted).join(delimiter));
    const bytes = Buffer.from(lines.join(end));
    const at = cut % bytes.length;
    assert.deepEqual(
      recordsIn([bytes.subarray(0, at), bytes.subarray(at)]).map((json) => JSON.parse(json)),
      rows.filter((row) => row.join('').trim()).map(([x, y]) => ({ x, y })),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

test('a cell of very many lines and quotes is one cell', () => {
  const piece = Buffer.from('x""\r\n'.repeat(10_000));
  const [json, ...rest] = recordsIn([
    Buffer.from('a,b\n1,"'),
    ...Array(30).fill(piece),
    Buffer.from('"'),
  ]);
  assert.ok(JSON.parse(json!).b === 'x"\r\n'.repeat(300_000) && rest.length === 0);
});

test('arguments settle what a file leaves open', (t) => {
  const inputs = {
    titled: `5" nails\n"Q1\n${CLEAN}`,
    old: latin1('a\n\x80\n'),
    short: 'a|b\n1\n',
    headed: 'Sales,,\na,b,c\n1,2,3\n',
    noted: 'id,name,\n1,Ann,call back\n2,Bob,\n',
  };
  return eachStep(t, inputs, '', {
    skip: ['(titled, skip=2) -> csv-rows', ROWS],
    encoding: ['(old, encoding="windows-1252") -> csv-rows', recordsOf({ a: '€' })],
    'delimiter and ragged': [
      '(short, delimiter="|", ragged=true) -> csv-rows',
      recordsOf({ a: '1', b: '' }),
    ],
    'data below no heading': ['noted -> csv-rows', /line 2 has 3 cell/],
    'a title, ragged': ['(headed, ragged=true) -> csv-rows', /line 2 has 3 cell/],
    'data below no heading, ragged': [
      '(noted, ragged=true) -> csv-rows',
      recordsOf({ id: '1', name: 'Ann', column_3: 'call back' }, { id: '2', name: 'Bob' }),
    ],
    'a bad encoding': ['(old, encoding="klingon") -> csv-rows', /`encoding`.*"klingon"/],
    'a bad delimiter': ['(short, delimiter="") -> csv-rows', /`delimiter` must be one character/],
  });
});

test('no row leaves before a title is found out, and the fix is named', async (t) => {
  const stdin = { piped: `# Export\n# Monday\n${CLEAN}` };
  const run = await new Stage(t).run('doc -> csv-rows -> rows', [], { stdin });
  run.failed(1, 'skip=2');
  assert.equal(run.stdout, '');
});

test('each row leaves as its line ends', async (t) => {
  const run = new Stage(t).start('doc -> csv-rows -> rows', [], { stdin: 'open' });
  run.send('a;b\r\n1;"2"\r\n3;');
  assert.equal(await run.line(), '{"a":"1","b":"2"}');
  run.send('4\r\n');
  assert.equal(await run.line(), '{"a":"3","b":"4"}');
  run.closeStdin();
  assert.equal((await run.ended()).code, 0);
});

function recordsIn(pieces: Buffer[]) {
  const decoder = new Decoder('utf-8', '');
  const table = new Table({ delimiter: undefined, skip: 0, ragged: false });
  const records = pieces.flatMap((piece) => [...table.read(decoder.push(piece), false)]);
  return [...records, ...table.read(decoder.end(), true)];
}
