import assert from 'node:assert/strict';
import { once } from 'node:events';
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { test, type TestContext } from 'node:test';
import { gzipSync } from 'node:zlib';

import { DuckDBInstance } from '@duckdb/node-api';

import { Hosts } from '../deploy/hosts.js';
import { Stage } from '../support/stage.js';
import { eachStep, latin1, linesOf, recordsOf } from './cases.js';

const sql = (query: string, members = 'r') => `(${members}, query=${JSON.stringify(query)}) -> sql`;

/** Runs the query on each case's file. */
function eachTable(
  t: TestContext,
  query: string,
  cases: Record<string, [file: string | Buffer, expected: string | RegExp]>,
) {
  const all = Object.entries(cases);
  const files = Object.fromEntries(all.map(([name, [file]]) => [name, file]));
  const steps = all.map(([name, [, expected]]) => [name, [sql(query, name), expected]]);
  return eachStep(t, files, '', Object.fromEntries(steps));
}

const ROWS = linesOf(
  '{"id":1,"zip":"007","day":"2024-01-02T03:04:05Z","big":9007199254740993,"p":0.1,"o":{"n":[1]}}',
  '{"id":2,"zip":"12","day":"2024-01-03T00:00:00Z","big":123456789012345678901234567890,"p":0.2,"o":{"n":[]}}',
);

test('queries on records', (t) => {
  const inputs = {
    doc: ROWS,
    names: 'id,name\n2,Bob\n',
    empty: '',
    mixed: recordsOf({ v: 1 }, { v: 'x', late: true }),
  };
  const machine = `doc -> json-rows -> r  names -> csv-rows -> cells  names -> lines -> text
    empty -> json-rows -> none  mixed -> json-rows -> m`;
  return eachStep(t, inputs, machine, {
    'strings and long integers come back as they were': [sql('from input'), ROWS],
    'sums are exact': [
      sql('select sum(p) as p, sum(big) as big from input;'),
      linesOf('{"p":0.3,"big":123456789012354686100489308883}'),
    ],
    'nested fields': [sql('select o.n[1] as n from input'), recordsOf({ n: 1 }, { n: null })],
    'a join with a file': [
      sql('select name from input join other using (id) -- why', 'input=r, other=names'),
      recordsOf({ name: 'Bob' }),
    ],
    'cells stay strings': [sql('from input', 'cells'), recordsOf({ id: '2', name: 'Bob' })],
    'mixed types, and a late field': [
      sql('from input', 'm'),
      recordsOf({ v: 1, late: null }, { v: 'x', late: true }),
    ],
    'no records': [
      sql('select count(*) as n, sum(x) as x from input', 'none'),
      recordsOf({ n: 0, x: null }),
    ],
    'no records to join': [
      sql(
        'select id, name from input left join other using (id) order by id',
        'input=r, other=none',
      ),
      recordsOf({ id: 1, name: null }, { id: 2, name: null }),
    ],
    'what JSON has no number for': [
      sql(`select 'nan'::double as a, 'NaN' as b`),
      recordsOf({ a: null, b: 'NaN' }),
    ],
    'semicolons in a string': [sql(`select ';\n;' as a; -- end`), recordsOf({ a: ';\n;' })],
    'a mistake': [sql('selec 1'), /syntax error at or near "selec"/],
    'an unknown column': [sql('select nope from input'), /"nope" not found/],
    'two statements': [sql('select 1; select 2'), /must be one SELECT/],
    'text that is no record': [sql('from input', 'text'), /"id,name" is no record and no table/],
  });
});

test('table files, as people save them', async (t) => {
  const scratch = new Stage(t);
  const database = await DuckDBInstance.create();
  const connection = await database.connect();
  await connection.run(`copy (from (values ('007', 1), ('x', 2)) t(k, n)) to '${scratch.root}/p'
    (format parquet)`);
  database.closeSync();
  const expected = recordsOf({ k: '007', n: 1 }, { k: 'x', n: 2 });
  await eachTable(t, 'from input', {
    plain: ['k,n\n007,1\nx,2\n', expected],
    packed: [gzipSync('k,n\n'), /is compressed with gzip/],
    saved: ['\ufeffSales\r\n\r\nk;n\r\n007;1\r\n;\r\nx;2', expected],
    utf16: [Buffer.from('\ufeffk\tn\n007\t1\nx\t2\n', 'utf16le'), expected],
    lines: [`\ufeff${expected.replaceAll('\n', '\r\n\r\n')}`, expected],
    array: ['[\n{"k":"007","n":1},\n{"k":"x",\n"n":2}]', expected],
    parquet: [readFileSync(`${scratch.root}/p`), expected],
    header: ['k,n\n', ''],
    short: ['k,n\na,1\nb\n', /line 3/],
    totals: ['k,n\na,1\nb,2\nTotal,3\n', /total/i],
    latin: [latin1('k,n\né,1\n'), /not UTF-8/],
  });
});

test('prices stay numbers, and codes are neither merged nor respelt', (t) => {
  const rows = 'x,1.5\n'.repeat(50_000);
  const inputs = {
    prices: 'k,p\na,2.50\nb,3\nc,10\nd,2.5\n',
    icd: 'c,n\n250.1,1\n250.10,2\n401,3\n',
    plain: 'c,n\n250.1,1\n250.25,2\n401,3\n',
    two: 'p,q\n1.50,1.5\n3,1.50\n',
    fixed: 'c,n\n250.10,1\n401.00,3\n',
    one: 'c,name\n250.1,a\n',
    sku: 'c,n\n12e3,1\n -.5 ,2\n,3\n',
    padded: `k,p\n${rows}y,2.25\nz,1.50\n`,
    whole: `k,p\n${rows}z,401\n`,
  };
  const codes = '"250.1" "250.10" "401"';
  const ordered = '"a" "d" "b" "c"';
  const merged = /"c" has "250.1" and "250.10"/;
  const respelt = /is cast to text, but may also be used as a number/;
  /** For each table, a query with one field `v`, and its values. */
  const queries: Record<string, [query: string, values: string | RegExp][]> = {
    prices: [
      ['select p v from input', '2.50 3 10 2.5'],
      ['select k v from input where p = 3', '"b"'],
      ['select k v from input where p > 2.5', '"b" "c"'],
      ['select p v from input where v > 3', '10.00'],
      ['select p v from input order by 1 desc limit 1', '10.00'],
      ['select p v from input order by v desc limit 1', '10.00'],
      ['select p v from input order by all desc limit 1', '10.00'],
      ['select p::text v from input order by p desc limit 1', respelt],
      ['select p::decimal(18,2)::text v from input order by p desc limit 1', '"10.00"'],
      ['select k v from (from input order by p, k)', ordered],
      ['select max(#2) v from input', '10.00'],
      ['select max(q) v from (select coalesce(p, null) q from input)', '10.00'],
      ['with t(i, q) as (from input) select max(q) v from t', '10.00'],
      ['select first(p) v from input group by k order by v desc limit 1', '10.00'],
      ['select max(q) v from input t(i, q)', '10.00'],
      [`select max(columns('p')) v from input`, '10.00'],
      ['select t v from input t limit 1', '{"k":"a","p":2.50}'],
      ['select p.floor() v from input limit 1', '2'],
      ['select p::double v from input group by v order by count(*) desc limit 1', '2.5'],
      ['select count(distinct p::double) v from input', '3'],
      ['select count(distinct p) v from input', /"p" has "2.5" and "2.50"/],
    ],
    icd: [
      ['select c v from input', '250.1 250.10 401'],
      ['select c::varchar v from input group by c order by v', codes],
      ['select distinct c::varchar v from input order by all', codes],
      ['select c v from input group by c having sum(n) = 2', merged],
      ['select count(distinct c::varchar) v from input', '3'],
      [`select n v from input where c::varchar = '250.10'`, '2'],
      ['select sum(c) v from input', '901.20'],
      ['select c v from input group by 1 order by 1', merged],
      ['select count(distinct d) v from (select c d from input)', merged],
      ['select sum(n) over (partition by c) v from input', merged],
      ['select c v from input union select 1', merged],
      [`select n v from input where c = '250.10'`, merged],
      ['pivot input on c using sum(n)', merged],
      ['pivot input on c::varchar using sum(n)', respelt],
      ['select c::varchar v, count(c) from input group by 1', respelt],
      ['select count(c::varchar) v from input group by c::varchar having count(*) = 1', '1 1 1'],
      ['select c::varchar c from input union select c::varchar from input order by c', respelt],
      ['select c::varchar v from input union select c::varchar from input order by v', codes],
    ],
    'input=one, other=icd': [
      ['select n v from input join other using (c)', merged],
      ['select n v from input natural join other', merged],
      ['select n v from other where c in (select c from input)', merged],
      ['select name v from input where c not in (select c from other)', merged],
      ['select n v from other where c::text in (select c::text from input)', '1'],
      ['select n v from input i join other o on i.c = o.c', merged],
      ['select n v from input i join other o on i.c::text = o.c::text', '1'],
      ['select n v from input i join other o on i.c::text = o.c::text order by i.c', respelt],
    ],
    'input=fixed, other=plain': [
      ['select input.c v from input join other using (n) order by n', '250.10 401.00'],
      ['select other.c v from input join other using (n) order by n', '250.1 401'],
      ['select input.c v from input join other using (n) order by v', '250.10 401.00'],
    ],
    plain: [
      [`with t as (select c::varchar c from input) select * from t where c = '401'`, respelt],
      [`with t as (select c::varchar v from input) select * from t where v = '401'`, '"401"'],
      ['select c v from input where n = 3 union all select 1.50', '401.00 1.50'],
      ['select c v from input group by c order by c', '250.1 250.25 401'],
      [`select c || ',"v":1.50}' v from input where c > 400`, '"401.00,\\"v\\":1.50}"'],
    ],
    two: [['select distinct * from input', /"q" has "1.5" and "1.50"/]],
    sku: [['select c v from input', '12e3 -0.5 null']],
    padded: [['select count(distinct p) v from input', /"1.5" and "1.50"/]],
    whole: [['select max(p::varchar) v from input', '"401"']],
  };
  const cases = Object.entries(queries).flatMap(([table, all]) =>
    all.map(([query, values]) => [
      `${table}: ${query}`,
      [
        sql(query, table),
        values instanceof RegExp ? values : linesOf(...values.split(' ').map((v) => `{"v":${v}}`)),
      ],
    ]),
  );
  return eachStep(t, inputs, '', Object.fromEntries(cases));
});

test('a large CSV file reads as a small one does, whatever comes late in it', (t) => {
  const body = `k,n\n${'some text,1\n'.repeat(30_000)}`;
  const query = `select count(*) as rows, last(k) as k, last(n) as n from input`;
  const last = (k: string, n: string) =>
    linesOf(`{"rows":30001,"k":${JSON.stringify(k)},"n":${n}}`);
  return eachTable(t, query, {
    unended: [`${body}z,2`, last('z', '2')],
    crlf: [`\ufeff${body}\nz,2\n`.replaceAll('\n', '\r\n'), last('z', '2')],
    mixed: [`${body}z,2\r\n`, last('z', '2')],
    long: [`${body}z,123456789012345678901\n`, last('z', '123456789012345678901')],
    fraction: [`${body}z,2.50\n`, last('z', '2.50')],
    code: [`${body}z,007\n`, last('z', '"007"')],
    quoted: [`${body}"a,""é""","2"\n`, last('a,"é"', '2')],
    spanning: [`${body}"a\nb",2\n`, last('a\nb', '2')],
    blank: [`${body},\nz,\n`, last('z', 'null')],
    short: [`${body}z\n`, /line 30002/],
    totals: [`${body}Total,30000\n`, /total/i],
    sum: [`${body}a sum of parts,2\n`, last('a sum of parts', '2')],
    wide: [`${body}${'語'.repeat(50_000)},2\n`, last('語'.repeat(50_000), '2')],
    utf16: [Buffer.from(`\ufeff${body}é,2\n`, 'utf16le'), last('é', '2')],
    cut: [Buffer.from(`${body}z,é`).subarray(0, -1), /not UTF-8/],
    latin: [latin1(`${body}é,2\n`), /not UTF-8/],
  });
});

test('a query reaches no other file and no network', async (t) => {
  let requests = 0;
  const server = createServer((_, response) => response.end(String(++requests)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/a.csv`;
  await eachStep(t, { r: 'a,b\n1,2\n' }, '', {
    'a file': [sql(`from read_text('m.machine')`), /Permission Error/],
    'a folder': [sql(`from glob('*')`), /Permission Error/],
    'a URL': [sql(`from read_csv('${url}')`), /Permission Error|extension/],
    writing: [sql(`copy input to 'copy.csv'`), /must be one SELECT/],
    'a setting': [sql(`set enable_external_access = true`), /must be one SELECT/],
  });
  assert.equal(requests, 0);
});

test('several files are one table, and a piped one draws no advice to split it', async (t) => {
  const stage = new Stage(t);
  stage.write({ 'in/a.csv': 'k,n\na,1\n', 'in/b.csv': 'n;k;more\n2;b;x\n' });
  const machine = `${sql('select sum(n) as n from input')} -> out`;
  (await stage.run(machine, ['in'])).gave('{"n":3}\n');
  const piped = await stage.run(machine, [], { stdin: { piped: 'k,n\na,1\nb,4\n' } });
  piped.gave('{"n":5}\n');
  assert.doesNotMatch(piped.stderr, /note/);
});

test('a query that outgrows its memory works on disk', async (t) => {
  const query = `select sum(length(s)) as n from (select lag(s) over (order by s) as s
    from (select i || repeat('x', 200) as s from range(100000, 700000) t(i)))`;
  const machine = `${sql(query, 'r, memory=96')} -> out`;
  (await new Stage(t).run(machine, ['--input', 'r={}'])).gave(`{"n":${599_999 * 206}}\n`);
});

test('an abort cancels a query', async (t) => {
  const stage = new Stage(t);
  const endless = 'select sum(hash(i)) from input, range(1000000000000000) t(i)';
  const run = stage.start(`${sql(endless)} -> out`, ['--input', 'r={"a":1}']);
  // The database's folder, and then the file of its table.
  assert.ok(await stage.eventually(() => readdirSync(stage.tmp, { recursive: true }).length > 3));
  run.signal('SIGTERM');
  assert.equal((await run.ended()).outcome, 'aborted');
});

test('grid, cross and sql run in a group, and --resume reuses them', async (t) => {
  const hosts = new Hosts(t);
  await hosts.deploy({ B: { nodes: ['*'] } });
  await hosts.serve('B');
  const machine = `(values={"a": [1, 2]}) -> grid -> g  (g, with=g) -> cross -> (x, with=y)
    ${sql('select sum(input.a * other.a) as n from input positional join other', 'input=x, other=y')} -> out`;
  (await hosts.drive(machine, ['--resume']).ended()).gave('{"n":9}\n');
  const again = await hosts.drive(machine, ['--resume']).ended();
  again.gave('{"n":9}\n');
  assert.equal(again.stderr.match(/done, 1 reused/g)?.length, 3, again.stderr);
});

test('without DuckDB, sql says how to get it, and other caps work', async (t) => {
  const stage = new Stage(t);
  for (const path of ['bin', 'dist', 'package.json'])
    cpSync(path, join(stage.root, 'copy', path), { recursive: true });
  const run = (step: string) =>
    stage
      .shell('"$NODE" ../copy/bin/capdag.js run "$MACHINE"', {
        env: { MACHINE: `[(values={"a": [1]}) -> grid -> r][${step} -> out]` },
      })
      .ended();
  (await run(sql('from input'))).failed(1, '@duckdb/node-bindings', '--include=optional');
  (await run('r -> to-csv')).gave('a\n1\n');
});

test('a column that files spell in different letter cases is one column', async (t) => {
  const stage = new Stage(t);
  stage.write({ 'a.csv': 'id,v\n1,10\n', 'b.csv': 'ID,V\n2,5\n', 'both.csv': 'v,V\n1,2\n' });
  const machine = `${sql('select sum(v) s, count(id) n from input', 't')} -> out`;
  (await stage.run(machine, ['a.csv', 'b.csv'])).gave('{"s":15,"n":2}\n');
  (await stage.run(machine, ['a.csv', 'b.csv', 'both.csv'])).failed(1, 'two spellings');
});
