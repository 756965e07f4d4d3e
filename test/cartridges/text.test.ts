import assert from 'node:assert/strict';
import { test } from 'node:test';

import fc from 'fast-check';

import { Lowerer } from '../../cartridges/text/case.js';
import { Stage } from '../support/stage.js';
import { eachStep, latin1, linesOf, recordsOf } from './cases.js';

test('the text caps', async (t) => {
  // Several pieces long, with a period that makes them end inside characters and words.
  const long = 'ΟΔΟΣ straße 😀 '.repeat(40_001);
  const inputs = {
    log: '\ufeffGET /a 200\r\nget /b-c 404\n\nPUT /😀',
    stray: latin1('ok\ncaf\xe9 x\r\n'),
    ties: 'b 😀 \uffff a b',
    empty: '',
    long,
  };
  const machine = `log -> lines -> l
    stray -> lines -> s
    empty -> lines -> none
    ties -> words -> tied
    long -> words -> many`;
  await eachStep(t, inputs, machine, {
    'lines drops a BOM and line ends': [
      'log -> lines',
      linesOf('GET /a 200', 'get /b-c 404', '', 'PUT /😀'),
    ],
    'lines decodes': ['(stray, encoding="latin1") -> lines', linesOf('ok', 'café x')],
    'a BOM outranks its encoding': [
      '(log, encoding="latin1") -> lines',
      linesOf('GET /a 200', 'get /b-c 404', '', 'PUT /😀'),
    ],
    'words drops a BOM and blanks': [
      'log -> words',
      linesOf('GET', '/a', '200', 'get', '/b-c', '404', 'PUT', '/😀'),
    ],
    'words are whole across pieces': [
      'many -> tally',
      recordsOf(...['straße', 'ΟΔΟΣ', '😀'].map((value) => ({ value, count: 40_001 }))),
    ],
    grep: ['(l, pattern="^GET") -> grep', linesOf('GET /a 200')],
    'grep inverted': ['(l, pattern="\\\\d", invert=true) -> grep', linesOf('', 'PUT /😀')],
    'a flag and a needless escape': ['(l, pattern="(?i)B\\\\-C") -> grep', linesOf('get /b-c 404')],
    'a bad pattern': ['(l, pattern="(a") -> grep', /`pattern`.*unterminated group in "\(a"/],
    'a POSIX class is not misread': ['(l, pattern="[[:digit:]]") -> grep', /`pattern`/],
    'replace takes every match': [
      '(ties, pattern="(b)", with="<$1>") -> replace',
      '<b> 😀 \uffff a <b>',
    ],
    'replace never cuts a character': ['(ties, pattern="\\\\S", with="x") -> replace', 'x x x x x'],
    'replace looks past a BOM': ['(log, pattern="(?s)^G.*", with="x") -> replace', '\ufeffx'],
    upper: ['long -> upper', long.toUpperCase()],
    lower: ['long -> lower', long.toLowerCase()],
    'lower of nothing': ['empty -> lower', ''],
    'extract leaves out what does not match': [
      '(l, pattern="^(?<verb>[A-Z]+) \\\\S+( (?<status>\\\\d+))?") -> extract',
      recordsOf({ verb: 'GET', status: '200' }, { verb: 'PUT', status: null }),
    ],
    'extract needs a name': ['(log, pattern="(GET)") -> extract', /no named group/],
    join: ['(l, sep="|") -> join', 'GET /a 200|get /b-c 404||PUT /😀'],
    'join of many items': ['(many, sep=" ") -> join', long.trimEnd()],
    'join of nothing': ['none -> join', ''],
    'tally breaks ties by code point': [
      '(tied, top=3) -> tally',
      recordsOf({ value: 'b', count: 2 }, { value: 'a', count: 1 }, { value: '\uffff', count: 1 }),
    ],
    'a bad top': ['(tied, top=-1) -> tally', /`top` must be a whole number/],
    'stray bytes pass grep': ['(s, pattern="x$") -> grep', latin1('caf\xe9 x\n')],
    'stray bytes pass join': ['s -> join', latin1('ok\ncaf\xe9 x')],
    'stray bytes pass take': ['(s, n=2) -> take', latin1('ok\ncaf\xe9 x\n')],
    'stray bytes stop upper': ['stray -> upper', /not UTF-8/],
    'stray bytes stop words': ['stray -> words', /not UTF-8/],
    'stray bytes stop replace': ['(stray, pattern="x") -> replace', /not UTF-8/],
    'stray bytes stop tally': ['s -> tally', /not UTF-8/],
  });
});

test('a feed flows through the text caps as it comes', async (t) => {
  const machine = `log -> lower -> low
    low -> words -> w
    (w, pattern="é") -> grep -> hits
    hits -> upper -> out`;
  const run = new Stage(t).start(machine, [], { stdin: 'open' });
  const bytes = Buffer.from('Café no\nÉté\n');
  run.send(bytes.subarray(0, 10));
  assert.equal(await run.line(), 'CAFÉ');
  run.send(bytes.subarray(10));
  assert.equal(await run.line(), 'ÉTÉ');
  run.closeStdin();
  (await run.ended()).gave('CAFÉ\nÉTÉ\n');
});

test('lowering piece by piece is lowering the whole', () => {
  const unit = fc.constantFrom(
    'Σ',
    'Σ',
    'Α',
    'İ',
    ' ',
    '.',
    "'",
    '\u0301',
    'ʰ',
    '1',
    '𐐀',
    '\u{e0001}',
  );
  const property = fc.property(fc.array(fc.string({ unit, maxLength: 3 })), (pieces) => {
    const lowerer = new Lowerer();
    const lowered = pieces.map((piece) => lowerer.push(piece)).join('') + lowerer.end();
    assert.equal(lowered, pieces.join('').toLowerCase());
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
});

test('`--arg encoding` means `csv-rows`, even beside `lines`', async (t) => {
  const stage = new Stage(t);
  stage.write({ 'a.csv': latin1('k\né\n') });
  const machine = 'doc -> lines -> l\nl -> join -> j\nj -> csv-rows -> r';
  (await stage.run(machine, ['a.csv', '--arg', 'encoding=latin1'])).gave('{"k":"é"}\n');
});
