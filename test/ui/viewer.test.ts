import assert from 'node:assert/strict';
import { symlinkSync } from 'node:fs';
import { test, type TestContext } from 'node:test';

import fc from 'fast-check';
import Papa from 'papaparse';

import { projectFiles } from '../../src/ui/api/viewer.js';
import { Stage } from '../support/stage.js';
import { Served } from './served.js';

const LAST = Number.MAX_SAFE_INTEGER;

async function serve(t: TestContext, files: Record<string, string | Buffer>) {
  const stage = new Stage(t);
  stage.write(files);
  const served = await Served.start(stage);
  const look = (id: string, more = {}) => served.call(projectFiles.content, { id, ...more });
  const all = async (id: string, more = {}) => {
    const pages = [(await look(id, more)).page!];
    while (!pages.at(-1)!.isLast)
      pages.push((await look(id, { ...more, page: pages.length })).page!);
    const rows = pages.flatMap((page) => page.rows);
    return { columns: pages[0]!.columns, rows, cells: rows.map((row) => row.cells) };
  };
  return { stage, served, look, all };
}

test('a table is the same however it was saved', async (t) => {
  const table = 'city,note\nZürich,"a ""b""\nc, d"\nOslo,\n';
  const files = {
    'plain.csv': table,
    'excel.CSV': `\ufeffsep=;\r\ncity;note\r\nZürich;"a ""b""\nc, d"\r\n;\r\nOslo;`,
    'windows.csv': Buffer.from(table, 'latin1'),
    'title.csv': `Report,\n,\n${table}\n\n`,
    'unicode.tsv': Buffer.from(
      '\ufeffcity\tnote\r\nZürich\t"a ""b""\nc, d"\r\nOslo\t\r\n',
      'utf16le',
    ),
    'records.jsonl': '{"city":"Zürich","note":"a \\"b\\"\\nc, d"}\r\n\r\n{"note":"","city":"Oslo"}',
  };
  const { all } = await serve(t, { ...files, 'ragged.tsv': 'a\ta\n5" nail\n"x" y\t2\t3\n' });
  for (const name of Object.keys(files)) {
    const { columns, cells } = await all(name);
    const expected = [
      ['city', 'note'],
      ['Zürich', 'a "b"\nc, d'],
      ['Oslo', ''],
    ];
    assert.deepEqual([columns, ...cells], expected, name);
  }
  const { columns, cells } = await all('ragged.tsv');
  assert.deepEqual(
    [columns, ...cells],
    [['a', 'a_2', 'column_3'], ['5" nail'], ['"x" y', '2', '3']],
  );
});

test('a table with tabs ends before a late cell of several lines', async (t) => {
  const plain = `a\tb\n${`"5 nails\t${'x'.repeat(100)}\n`.repeat(3000)}`;
  const { look } = await serve(t, { 'a.tsv': `${plain}1\t"two\nlines"\n2\tend\n` });
  const { page, problem } = await look('a.tsv', { view: 'table', row: 3002 });
  assert.equal(page, undefined);
  assert.match(problem!, /from row 3,001 on: that has a broken quote/);
});

test('the pages of a large file hold each row once, and any row can be reached', async (t) => {
  const cell = fc.string({ unit: fc.constantFrom(...'ab,"\né😀'), minLength: 1, size: 'large' });
  const rows = fc.sample(cell, { numRuns: 6000, seed: 1 }).map((text, at) => [`${at + 1}`, text]);
  const value = rows.slice(0, 4000).map(([id, text]) => ({ id, in: [text, {}, [], -1.5, null] }));
  const { look, all } = await serve(t, {
    'a.csv': Papa.unparse([['id', 'text'], ...rows]),
    'a.json': JSON.stringify(value),
  });
  for (const row of [5999, 1, 3100, 3101]) {
    const { page } = await look('a.csv', { row });
    assert.deepEqual(page!.rows.find(({ number }) => number === row)!.cells, rows[row - 1]);
  }
  assert.equal((await look('a.csv', { page: LAST })).page!.rows.at(-1)!.number, 6000);
  assert.deepEqual((await all('a.csv')).cells, rows);
  assert.equal((await all('a.json')).cells.join('\n'), JSON.stringify(value, null, 2));
});

test('JSON keeps its digits and its order', async (t) => {
  const json = '{"b":12345678901234567890, "2" :\n[1.10 ,1e400],"s":"a : [ ,"}';
  const { all } = await serve(t, { 'a.json': json, 'a.jsonl': json.replace('\n', '') });
  const lines = [
    '"b": 12345678901234567890,',
    '"2": [',
    '  1.10,',
    '  1e400',
    '],',
    '"s": "a : [ ,"',
  ];
  assert.deepEqual((await all('a.json')).cells.flat(), ['{', ...lines.map((l) => `  ${l}`), '}']);
  const { columns, cells } = await all('a.jsonl');
  assert.deepEqual(columns, ['b', '2', 's']);
  assert.deepEqual(cells, [['12345678901234567890', '[1.10 ,1e400]', 'a : [ ,']]);
});

test('what is too long or too broken for its view is all there as text', async (t) => {
  const long = `"${'é😀x'.repeat(200_000)}"`;
  const { look, all } = await serve(t, {
    'long.json': `${long}\r\n1`,
    'broken.csv': 'a,b\n1,2\n"3,4\n5,6\n',
    'mixed.jsonl': '{"a":1}\n[2]\n',
  });
  const first = await look('long.json');
  assert.equal(first.page!.view, 'text');
  assert.match(first.problem!, /cannot be shown as JSON from line 1 on/);
  const { rows } = await all('long.json', { view: 'text' });
  const lineOf = (n: number) => rows.flatMap((row) => (row.number === n ? row.cells : [])).join('');
  assert.deepEqual([lineOf(1), lineOf(2)], [long, '1']);
  assert.equal((await look('broken.csv')).page!.isLast, false);
  assert.match((await look('broken.csv', { view: 'table', page: 1 })).problem!, /from row 2 on/);
  assert.equal((await look('mixed.jsonl')).page!.view, 'json');
});

test('a file that has changed is read anew, and an empty one has no rows', async (t) => {
  const { stage, all } = await serve(t, { 'a.csv': 'a\n1\n' });
  assert.deepEqual((await all('a.csv')).cells, [['1']]);
  stage.write({ 'a.csv': '' });
  assert.deepEqual((await all('a.csv')).cells, []);
});

test('bytes are never sent as something that a browser would run', async (t) => {
  const files = { 'a.html': '<script>1</script>', 'a.svg': '<svg/>', 'a.zip': 'PK\x03\x04\0\0' };
  const { served, look } = await serve(t, files);
  for (const [id, text] of Object.entries(files)) {
    const { headers, text: body } = await served.ask(projectFiles.bytes, { id });
    assert.equal(body, text);
    assert.equal(headers['content-type'], 'application/octet-stream');
    assert.equal(headers['content-disposition'], `attachment; filename*=UTF-8''${id}`);
    assert.equal(headers['x-content-type-options'], 'nosniff');
    assert.match(headers['content-security-policy'], /sandbox/);
  }
  assert.equal((await look('a.html')).media, undefined);
  assert.deepEqual((await look('a.zip')).views, []);
});

test('only the files of the project can be seen', async (t) => {
  const { stage, served } = await serve(t, { '.env': 'KEY=1' });
  const outside = new Stage(t);
  outside.write({ 'a.txt': 'words' });
  symlinkSync(outside.path('a.txt'), stage.path('link.txt'));
  stage.fifo('pipe');
  for (const id of ['.env', 'link.txt', outside.path('a.txt'), 'pipe', '.', 'missing'])
    for (const endpoint of [projectFiles.content, projectFiles.bytes])
      assert.match(String((await served.ask(endpoint, { id })).status), /^40/, id);
});
