import assert from 'node:assert/strict';
import { test } from 'node:test';

import fc from 'fast-check';
import Papa from 'papaparse';

import { RowScanner } from '../../cartridges/data/csv/scanner.js';
import { type CsvOptions, CsvTable } from '../../cartridges/data/csv/table.js';
import { Decoder, decoderFor } from '../../cartridges/common/decoder.js';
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
  bars: ['city|n\nKöln|2\na, b|007\n', ROWS],
  'tabs, with quotes that are text': [
    'n\tt\n1\t"Open\n2\t12"\n3\t"Blue" moon\n4\t"a\t""b"""\n',
    recordsOf(...['"Open', '12"', '"Blue" moon', 'a\t"b"'].map((t, at) => ({ n: `${at + 1}`, t }))),
  ],
  'tabs, with a cell of two lines': ['n\tt\n1\t"a\nb"\n', /may run from line 2 to line 3/],
  'empty cells in one column': [
    'x\n""\n\n"a\tb\nc"\n" "\n',
    recordsOf({ x: '' }, { x: 'a\tb\nc' }, { x: ' ' }),
  ],
  'quoted empty rows in a wider table': ['"Sales"\n""\ncity,n\n""\nKöln,2\n"a, b",007\n""\n', ROWS],
  totals: [`${CLEAN}Total,9\n`, /row of totals: "Total" on line 4/],
  'totals in a later column, with footnotes': [
    'y;c;n\n2024;a;1\n2024;SUMME (EUR)*;1\n\n* provisional\nSource: SSB;2024;\n',
    /row of totals: "SUMME \(EUR\)\*" on line 3/,
  ],
  'a phrase above figures that add up': [`${CLEAN}Total sales,9\n`, /row of totals/],
  'a phrase that is a name': [
    `${CLEAN}Total Recall,1990\n`,
    ROWS + recordsOf({ city: 'Total Recall', n: '1990' }),
  ],
  'totals above a short tail': [
    `${CLEAN}Total,9\nLast updated,2024\nCount,2\n`,
    /ends in .* totals/,
  ],
  'a label after its figure': ['n,c\n1,a\n2,b\n3,Total sales\n', /row of totals: "Total sales"/],
  subtotals: [`${CLEAN}Total,9\nc,1\n`, /has .* totals: "Total" on line 4/],
  'a company in third place': [
    'r,c,n\n1,a,5\n2,b,4\n3,Total,2\n4,d,1\n',
    recordsOf(...['1a5', '2b4', ['3', 'Total', '2'], '4d1'].map(([r, c, n]) => ({ r, c, n }))),
  ],
  'a ragged row with a password': ['user,Password,n\nhunter2,1\n', /line 2 has 2 cell.* names 3$/],
  'a company in mid-table': [
    'c,n\nBP,1\nTotal,1\nEni,2\n',
    recordsOf({ c: 'BP', n: '1' }, { c: 'Total', n: '1' }, { c: 'Eni', n: '2' }),
  ],
  'a category that the first row has too': [
    'sex,n\nTotal,1\nTotal,2\n',
    recordsOf({ sex: 'Total', n: '1' }, { sex: 'Total', n: '2' }),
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
  const options = [
    fc.constantFrom(',', ';', '\t', '|'),
    fc.constantFrom('\n', '\r\n', '\r'),
  ] as const;
  const property = fc.property(rows, ...options, fc.nat(), (rows, delimiter, end, cut) => {
    const quoted = (cell: string) =>
      /[^aé]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
    const lines = [['x', 'y'], ...rows].map((row) => row.map(quoted).join(delimiter));
    const bytes = Buffer.from(lines.join(end));
    const at = cut % bytes.length;
    assert.deepEqual(
      recordsIn([bytes.subarray(0, at), bytes.subarray(at)], {
        quote: delimiter === '\t' || undefined,
      }).map((json) => JSON.parse(json)),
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
    summed: 'c;n\na;1.200,5\nTotal;1.200,5\n',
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
    'columns, decimal and totals': [
      '(summed, header=true, columns="k,v", decimal=",", totals="drop", quote=false) -> csv-rows',
      recordsOf({ k: 'a', v: '1200.5' }),
    ],
    'a bad choice': ['(summed, totals="yes") -> csv-rows', /`totals` must be "drop" or "keep"/],
    'a bad encoding': ['(old, encoding="klingon") -> csv-rows', /`encoding`.*"klingon"/],
    'a bad delimiter': ['(short, delimiter="") -> csv-rows', /`delimiter` must be one character/],
  });
});

/** Its cells, or its refusal. They must be the same if it comes a byte at a time. */
function read(text: string, options: Partial<CsvOptions> = {}) {
  const bytes = Buffer.from(text);
  const [whole, cut] = [[bytes], [...bytes].map((byte) => Buffer.of(byte))].map((pieces) => {
    try {
      return recordsIn(pieces, options).map((json) => JSON.parse(json));
    } catch (thrown) {
      return (thrown as Error).message;
    }
  });
  assert.deepEqual(cut, whole);
  return whole;
}

const cellsOf = (text: string, options: Partial<CsvOptions>) =>
  (read(text, options) as object[]).map((row) => Object.values(row).join('|'));

function hintFor(text: string, options: Partial<CsvOptions> = {}) {
  try {
    recordsIn([Buffer.from(text)], options);
  } catch (thrown) {
    return (thrown as { hint: string }).hint;
  }
  assert.fail('it was accepted');
}

test('a .tsv has tabs, also among other files and under --resume', async (t) => {
  const stage = new Stage(t);
  const text = 'last, first\nLie, Ann\n';
  stage.write({ 'a.csv': text, 'b.TSV': text, 'c.csv': 'x\n1\n' });
  const whole = recordsOf({ 'last, first': 'Lie, Ann' });
  const run = (...args: string[]) => stage.run('doc -> csv-rows -> r', args);
  (await run('a.csv', '--resume')).gave(recordsOf({ last: 'Lie', first: 'Ann' }));
  const tabs = await run('b.TSV', '--resume');
  tabs.gave(whole);
  assert.match(tabs.stderr, /has no tab.*give delimiter=/);
  (await run('b.TSV', 'c.csv')).gave(whole + recordsOf({ x: '1' }));
});

test('`quote` settles what quotes mean, and lines are never merged or parted without it', () => {
  const text = 'a\tb\n1\t"x\ny\nz"\n';
  assert.deepEqual(cellsOf(text, { quote: true }), ['1|x\ny\nz']);
  assert.match(hintFor(text), /line 2 starts a cell of several lines, give quote=true/);
  assert.match(hintFor(text, { ragged: true }), /quote=true/);
  assert.match(hintFor('a\n"x\ny"\n', { isTsv: true }), /quote=true/);
  assert.match(hintFor('a\tb\n"x\ty"\n'), /quote=false/);
  assert.deepEqual(cellsOf('a\tb\n"x\ty"\n', { quote: false }), ['"x|y"']);
  assert.deepEqual(cellsOf('a,b\r\n"x" y,"z\r\n', { quote: false }), ['"x" y|"z']);
});

test('a table with no header loses no row', () => {
  assert.deepEqual(read('a,\n\nb,c\n', { header: false }), [
    { column_1: 'a', column_2: '' },
    { column_1: 'b', column_2: 'c' },
  ]);
  const columns = ['k', 'n'];
  assert.deepEqual(read('a;1\n', { columns }), [{ k: 'a', n: '1' }]);
  assert.deepEqual(read('k;n\na;1\n', { columns }), [{ k: 'a', n: '1' }]);
  assert.deepEqual(cellsOf('k;n\n', { columns, header: false }), ['k|n']);
  assert.deepEqual(cellsOf('""\nx\n', { header: false }), ['', 'x']);
  assert.match(String(read('a,1,2\n', { columns })), /line 1 has 3 cell.*`columns` names 2/);
});

test('`decimal` rewrites numbers, and nothing else', () => {
  const others = [
    '1.2.2024',
    '192.168.100.200',
    '555 123 456',
    '+47 123 456',
    '007',
    '1,2,3',
    ':"1,5"',
  ];
  const rewritten = (decimal: ',' | '.', ...cells: string[]) =>
    cellsOf(linesOf('x', ...cells, ...others), { decimal, delimiter: ';' });
  assert.deepEqual(
    rewritten(',', '1.200', '-1.234.567,80', '1\u202f200', '−0,5', '1,5E+03', '1.000.000.000'),
    ['1200', '-1234567.80', '1200', '-0.5', '1.5E+03', '1000000000', ...others],
  );
  assert.deepEqual(rewritten('.', '1.200', '1,200', "1'234.5", '12,34,567', '1,5'), [
    ...['1.200', '1200', '1234.5', '1234567', '1,5'],
    ...others,
  ]);
  assert.deepEqual(cellsOf('n\n950\n1,5\n', { decimal: ',' }), ['950', '1.5']);
  assert.deepEqual(cellsOf('1,5;2\n3,5;4\n', { decimal: ',', header: false }), ['1.5|2', '3.5|4']);
  assert.deepEqual(cellsOf('a,b\n1,2\n"3,5",4\n', { decimal: ',' }), ['1|2', '3.5|4']);
});

test('a row of units, or a second row of names, is refused', () => {
  for (const [text, hint] of [
    ['id,mass,depth\n,kg,(mm)\na,1.5,10\nb,2,\n', /subheader="drop".*subheader="keep"/],
    ['day;t\r\ndd.mm.yyyy;°C\r\n\r\n01.02.2024;-1,5\r\n', /subheader="drop"/],
    ['id,a,b\n---,---,---\nx,1,2\n', /subheader="drop"/],
    ['u,i\nV,mA\n1,2\n', /subheader="drop"/],
    ['id,price,share\n,EUR,%\nx,1,2\n', /subheader="drop"/],
    ['time,speed,load\nUTC,m/s,[kN]\n10:00,1,2\n', /subheader="drop"/],
    ['area,Sales,,Cost,\n,Q1,Q2,Q1,Q2\nn,1,2,3,4\ns,5,6,7,8\n', /skip=1 .*skip=2 with columns/],
    ['area,Sales,Sales\n,2023,2024\nn,1,2\n', /skip=1 /],
  ] as const) {
    assert.match(hintFor(text), hint);
    assert.deepEqual(
      cellsOf(text, { subheader: 'drop', ragged: true }),
      cellsOf(text, { subheader: 'keep', ragged: true }).slice(1),
    );
  }
  assert.deepEqual(cellsOf('c,n\n,kg\na,1\n', { subheader: 'keep' }), ['|kg', 'a|1']);
  assert.deepEqual(cellsOf('c,n\n,kg\na,NA\nb,1\n', { subheader: 'drop' }), ['a|NA', 'b|1']);
  assert.deepEqual(cellsOf('cur,amount\nUSD,\n', { subheader: 'drop' }), ['USD|']);
  const table = new CsvTable({ skip: 0, ragged: false, subheader: 'drop' });
  assert.equal([...table.read('c,n\n,furlongs\na,1\n', true)].length, 2);
  assert.match(table.warnings.join(), /line 2 is read as data.*skip=2 with columns/);
});

test('a first row that only resembles one of those is data', () => {
  for (const text of [
    'name,a,b\nAnn,n/a,absent\nBob,1,2\nCy,3,4\n',
    'name,a,b\n,M,(D)\nBob,1,2\nCy,3,4\n',
    'a,b\n-,-\n1,2\n3,4\n',
    'first,,last\nAnn,Marie,Lee\nBob,,Ray\nCy,,Li\n',
    'c,n\n,kg\na,\nb,\n',
    'setting,value\ncurrency,EUR\nrate,5\nlimit,7\n',
    'from,to,factor\nkg,lb,2.2\n1,2,3\n4,5,6\n',
    'from,to\nkg,lb\nkm,ft\nml,oz\n',
    'name,score,score\nAnn,none,none\nBob,1,2\nCy,3,4\n',
    'name,tag,tag\nAnn,red,blue\nBob,1,2\nCy,red,green\n',
    'note,year,year\n,2023,2024\nx,2021,2022\ny,2020,2021\n',
    'name,score,score\nAnn,absent,ill\nBob,1,2\nCy,3,4\n',
    ...[
      'a,5,6 BRCA1,ns,ns BRCA1,ns,nm A,nm,nm ,ns,nd -,-, ,-,- ,--,-- x,n/a,NA',
      'S,M,L m,f,m M,%,% Ann,%,% currency,EUR,USD Ann,$,€ A,(s),(s) Ann,min,min',
    ].flatMap((rows) => rows.split(' ').map((row) => `k,a,b\n${row}\nx,1,2\ny,3,4\n`)),
  ])
    for (const subheader of [undefined, 'drop'] as const)
      assert.equal(cellsOf(text, { subheader }).length, 3, text);
});

test('`totals` drops or keeps the closing rows', () => {
  const text = 'c,n\na,1\nTotal,1\nb,2\nSubtotal,2\nGrand total,3\nSource: SSB\n';
  assert.match(hintFor(text), /totals="drop".*totals="keep"/);
  const data = ['a|1', 'Total|1', 'b|2'];
  assert.deepEqual(cellsOf(text, { totals: 'drop' }), data);
  assert.deepEqual(cellsOf(text, { totals: 'keep' }), [...data, 'Subtotal|2', 'Grand total|3']);
  const long = `c,n\n${'a,2\n'.repeat(1500)}`;
  assert.match(hintFor(`${long}Total sales,3000\n`), /totals=/);
  assert.equal(recordsIn([Buffer.from(`${long}Total Recall,7\n`)]).length, 1501);
});

test('a column of ids that adds up by chance marks no subtotal', () => {
  for (const ids of ['00001 00002 00003 00004', 'C1 C2 C3 C4', '0 1 2 3 4', '004 005 009 010']) {
    const all = ids.split(' ');
    const rows = all.map((id, at) => `${id},${at === all.length - 2 ? 'Total' : 'Eni'},W\n`);
    assert.equal(cellsOf(`id,name,region\n${rows.join('')}`, {}).length, all.length, ids);
  }
  assert.match(hintFor('id,c,n\n1,a,5\n2,b,4\n3,Total,9\n4,d,1\n'), /totals=/);
});

test('`totals="drop"` leaves out subtotals, and tells what it had to guess', () => {
  const text = 'c,n\na,1\nb,2\nOslo total,3\nc,4\nTotal,4\nd,5\nSubtotal,9\ne,1\nTotal,13\n';
  assert.deepEqual(cellsOf(text, { totals: 'drop' }), ['a|1', 'b|2', 'c|4', 'd|5', 'e|1']);
  assert.equal(cellsOf(text, { totals: 'keep' }).length, 9);
  const warningsOf = (text: string) => {
    const table = new CsvTable({ skip: 0, ragged: false, totals: 'drop' });
    Array.from(table.read(text, true));
    return table.warnings.join();
  };
  assert.equal(warningsOf(text), '');
  assert.match(warningsOf('c,n,note\na,1,\nb,7,total\n'), /"total" on line 3 is left out/);
  assert.match(warningsOf('c,n\na,1\nTotal,7\nb,2\n'), /"Total" on line 3 is read as data/);
  assert.match(warningsOf(`${CLEAN}Total,9\nShops,2\n`), /below the totals on line 4 are read/);
});

test('a point that may mark thousands does not pass into a comma file in silence', async (t) => {
  const stdin = { piped: 'k;n\na;1.200\nb;2.400\n' };
  const run = await new Stage(t).run('doc -> csv-rows -> r\nr -> to-csv -> c', [], { stdin });
  run.gave('k,n\na,1.200\nb,2.400\n');
  assert.match(
    run.events('log')[0].message,
    /"1.200" in the field "n" is written as it is.*decimal=","/,
  );
});

test('`skip` is suggested only where it would lose no data', () => {
  for (const rows of ['1,2\n3\n4,5', '1,2\n3,4,5\n6,7,8', 'p,q\nx,y,z\nr,s', 'p,q\nx,y,z', '1']) {
    assert.doesNotMatch(hintFor(`a,b\n${rows}\n`), /skip/, rows);
  }
  assert.doesNotMatch(hintFor('name\nAnn\nLie, Bo\nEva\n'), /skip/);
  assert.match(hintFor('Sales\ncity;2023;2024\nOslo;1;2\n'), /skip=1/);
  assert.match(hintFor('Report,Sales\nby city\na,b,c\nx,1,2\n'), /skip=2/);
});

test("encodings are WHATWG's", async () => {
  const samples = {
    'euc-kr': ['8c63', '똠'],
    big5: ['8862', 'Ê̄'],
    gbk: ['a2e3', '€'],
    'iso-8859-16': ['aa', 'Ș'],
  };
  for (const [encoding, [hex, text]] of Object.entries(samples)) {
    const decoder = await decoderFor(encoding, '');
    const pieces = [...Buffer.from(hex!, 'hex')].map((byte) => decoder.push(Buffer.of(byte)));
    assert.equal(pieces.join('') + decoder.end(), text, encoding);
  }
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

function recordsIn(pieces: Buffer[], options: Partial<CsvOptions> = {}) {
  const decoder = new Decoder('');
  const table = new CsvTable({ skip: 0, ragged: false, ...options });
  const records = pieces.flatMap((piece) => [...table.read(decoder.push(piece), false)]);
  return [...records, ...table.read(decoder.end(), true)];
}

test('among many labels that add nothing up, a row is data wherever the text is cut', () => {
  const labels = Array.from({ length: 25 }, (_, n) => `Total item${n},1\nx${n},70\n`).join('');
  const [start, rest] = [
    `name,n\n${labels}${'y,5\n'.repeat(1100)}Total Recall,9999999\n`,
    'z,1\n'.repeat(50),
  ];
  const count = (...pieces: string[]) => {
    const table = new CsvTable({ skip: 0, ragged: false });
    return pieces.flatMap((piece, at) => [...table.read(piece, at === pieces.length - 1)]).length;
  };
  assert.deepEqual([count(start + rest), count(start, rest)], [1201, 1201]);
});

test('rows and cells are found where Papa Parse finds them', () => {
  const plain = fc.stringMatching(/^([aé][a" ]{0,2})?$/);
  const quoted = fc
    .tuple(fc.string({ unit: fc.constantFrom(...'a", \n\r') }), fc.constantFrom('', ' ', 'x'))
    .map(([cell, after]) => `"${cell.replaceAll('"', '""')}"${after}`);
  const row = fc.array(fc.oneof({ arbitrary: plain, weight: 4 }, quoted), { minLength: 1 });
  const property = fc.property(fc.array(row), fc.constantFrom('\n', '\r\n', '\r'), (rows, end) => {
    const lines = rows.map((cells) => cells.join());
    const { data, errors } = Papa.parse(linesOf(...lines), { delimiter: ',', newline: '\n' });
    const scanner = new RowScanner(',', true);
    scanner.start(`${lines.map((line) => line + end).join('')}unfinished`);
    const found = [];
    for (let each; (each = scanner.next());) found.push(each);
    assert.deepEqual(
      found.map(({ cells }) => cells),
      data.slice(0, errors[0]?.row ?? rows.length),
    );
    assert.equal(scanner.isStuck, errors.length > 0);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
