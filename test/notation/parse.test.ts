import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { Failure } from '../../src/events/failure.js';
import { parseMachine } from '../../src/notation/parse.js';
import { Problems } from '../../src/notation/problems.js';
import { refused } from '../plan/toy-caps.js';

const parse = (text) => parseMachine({ name: 'test', text }).statements;
const constant = (text) => parse(`(k=${text}) -> f -> y`)[0]['sources'][0].member;
const named = (name, value) => (name ? `${name.text}=${value}` : value);
const SEEDED = { seed: 1, numRuns: 500 };

function show(statement) {
  if (statement.kind !== 'wiring')
    return `${statement.alias.text} ${statement.urn ?? statement.reference}`;
  const sources = statement.sources.map(({ name, member }) =>
    named(name, member.node ?? member.canonical),
  );
  const targets = statement.targets.map(({ name, node }) => named(name, node.text));
  return `${sources} ${statement.step.text} ${targets}`;
}
const shown = (text) => parse(text).map(show);

test('brackets, blanks, comments, line ends and a BOM change nothing', () => {
  for (const text of [
    'a-1 -> f -> b b -> g -> ()',
    '[a-1->f->b][b--->g->()]',
    '\uFEFF# one\r\n( a-1 ) # two\r\n -> f {} -> (b)\r\n\tb -> g -> ( ) # three',
  ]) {
    assert.deepEqual(shown(text), ['a-1 f b', 'b g ']);
  }
});

test('members and targets may be named', () => {
  assert.deepEqual(shown('(a, k=nullable, k=null, s="# ]") -> f -> (log=l, b) () -> g -> c'), [
    'a,k=nullable,k=null,s="# ]" f log=l,b',
    ' g c',
  ]);
});

test('a header names a cap or a machine', () => {
  const text = 'f cap:z;k=a#b  # why\n[g cap:k="] #" ] machine machine "a\\"b" h cap:z \t';
  assert.deepEqual(shown(text), ['f cap:k=a#b;z', 'g cap:k="] #"', 'machine a"b', 'h cap:z']);
});

test('a policy has its defaults', () => {
  const policy = (text) => parse(`a -> f${text} -> b`)[0]['policy'];
  assert.deepEqual(policy('{on_error=fail}'), { retry: 0, onError: 'fail' });
  assert.deepEqual(policy('{on_error=absent, retry=3}'), { retry: 3, onError: 'absent' });
});

test('a constant has a canonical text, and keeps every digit of an integer', () => {
  for (const [written, canonical] of [
    ['9007199254740993', '9007199254740993'],
    ['18446744073709551616', '1.8446744073709552e+19'],
    ['2.50E1', '25.0'],
    ['-0', '-0.0'],
    ['0.000009', '9e-6'],
    ['{ "b": [1, 1.0], # why\n "10": "\\u00e9\\n", "9": 0 }', '{"10":"é\\n","9":0,"b":[1,1.0]}'],
  ]) {
    assert.equal(constant(written).canonical, canonical);
  }
  const texts = ['"a\\tb"', '"null"', 'null', '[ "a" ]'].map((text) => constant(text).text);
  assert.deepEqual(texts, ['a\tb', 'null', '', '["a"]']);
});

test('a mistake is underlined, with a fix', () => {
  for (const [text, kind, underlined, hint = /./] of [
    [' # nothing\n', 'Empty', ''],
    ['a -> f', 'ParseError', 'f', /-> f -> result/],
    ['a -> f -> b -> g -> c', 'ParseError', '->', /two arrows/],
    ['a -> f(n=1) -> b', 'ParseError', '(', /with the sources/],
    ['a, b -> f -> c', 'ParseError', ',', /parentheses/],
    ['(a b) -> f -> c', 'ParseError', 'b', /commas/],
    ['a -> f -> (b,)', 'ParseError', ')', /last comma/],
    ['[a -> f -> b b -> g -> c]', 'ParseError', 'b', /brackets of its own/],
    ['// note', 'ParseError', '/', /#/],
    ['a → f → b', 'ParseError', '→'],
    ['m machine other', 'ParseError', 'other'],
    ["(k='a') -> f -> b", 'ParseError', "'", /double quotes/],
    ['(k="a) -> f -> b\n(k="b") -> g -> c', 'ParseError', '"a) -> f -> b'],
    ['(k="\\d") -> f -> b', 'ParseError', '"\\d"', /backslash/],
    ['(k="\\udc00") -> f -> b', 'ParseError', '"\\udc00"'],
    ['(k=012) -> f -> b', 'ParseError', '012'],
    ['(k=-2e400) -> f -> b', 'ParseError', '-2e400'],
    ['(a, [1]) -> f -> b', 'UnnamedConstant', '[1]'],
    ['(true) -> f -> b', 'UnnamedConstant', 'true'],
    ['null -> f -> b', 'ReservedNodeName', 'null'],
    ['a -> f -> false', 'ReservedNodeName', 'false'],
    ['a -> f{rety=1} -> b', 'InvalidPolicy', 'rety', /`retry`/],
    ['a -> f{retry=4294967296} -> b', 'InvalidPolicy', '4294967296'],
    ['a -> f{rate=0} -> b', 'InvalidPolicy', '0'],
    ['a -> f{rate=5/s} -> b', 'InvalidPolicy', '5/s', /30 a minute/],
    ['a -> f{timeout=30s} -> b', 'InvalidPolicy', '30s'],
    ['a -> f{backoff=-1} -> b', 'InvalidPolicy', '-1'],
    ['a -> f{resume=yes} -> b', 'InvalidPolicy', 'yes'],
    ['a -> f{retry=1, retry=1} -> b', 'InvalidPolicy', 'retry'],
    ['a -> f{on_error=skip} -> b', 'InvalidPolicy', 'skip'],
    ['a -> f -> (b, c)', 'SeveralUnnamedTargets', 'c'],
    ['f cap:z a -> f -> b', 'InvalidCapUrn', 'cap:z a -> f -> b'],
    ['f cap:k="a\na -> f -> b', 'InvalidCapUrn', 'cap:k="a'],
    [`(k=${'['.repeat(100_000)}`, 'LimitExceeded', '['],
    [`${'n'.repeat(257)} -> f -> b`, 'LimitExceeded', 'n'.repeat(257)],
    [' '.repeat(5_000_000), 'LimitExceeded', ''],
  ] as [string, string, string, RegExp?][]) {
    assert.match(refused(() => parse(text), kind, underlined).hint, hint);
  }
});

test('any JSON value reads back, and its canonical text is a fixed point', () => {
  fc.assert(
    fc.property(fc.json({ stringUnit: 'binary' }), (json) => {
      const { canonical } = constant(JSON.stringify(JSON.parse(json), null, 1));
      assert.deepEqual(JSON.parse(canonical), JSON.parse(json));
      assert.equal(constant(canonical).canonical, canonical);
    }),
    SEEDED,
  );
});

test('a wiring reads the same however its tokens are spaced', () => {
  const name = fc.stringMatching(/^[a-e_][a-e0-9_-]{0,3}[a-e]$/);
  const gaps = fc.infiniteStream(fc.constantFrom('', ' ', '\r\n', '\t', '# ] -> "\n'));
  fc.assert(
    fc.property(name, name, name, gaps, (a, b, c, gap) => {
      const tokens = [
        '[',
        '(',
        a,
        ',',
        b,
        '=',
        '1',
        ')',
        '->',
        c,
        '-->',
        a,
        ']',
        b,
        '->',
        c,
        '->',
        a,
      ];
      const text = tokens.map((token) => token + gap.next().value).join('');
      assert.deepEqual(shown(text), [`${a},${b}=1 ${c} ${a}`, `${b} ${c} ${a}`]);
    }),
    SEEDED,
  );
});

test('a damaged machine is parsed, or refused at a place inside it', () => {
  const whole =
    '[f cap:in="media:a";z] m machine "m" (a, k={"x": [1.5, "\\n"]}) -> f{retry=1} -> (b, o=c)';
  const edit = [fc.nat(whole.length), fc.nat(whole.length), fc.string({ maxLength: 2 })] as const;
  fc.assert(
    fc.property(...edit, (start, length, patch) => {
      const text = whole.slice(0, start) + patch + whole.slice(start + length);
      try {
        return parse(text).length > 0;
      } catch (error) {
        const { at, hint } = error;
        return (
          error instanceof Failure &&
          !!hint &&
          0 <= at.start &&
          at.start <= at.end &&
          at.end <= text.length
        );
      }
    }),
    { ...SEEDED, numRuns: 3000 },
  );
});

test('each statement and each of its parts has its span', () => {
  const text =
    'f cap:z # one\n[m machine "p" ]\n( a , k = [1, # two\n 2] ) -> f { retry = 1 } -> ( o = b )';
  const { statements, comments } = parseMachine({ name: 'test', text });
  const [cap, machine, wiring] = statements as never as Record<string, never>[];
  const { sources, sourcesAt, writtenPolicy, targets, targetsAt } = wiring;
  const parts = [cap, machine, ...sources, writtenPolicy, ...writtenPolicy['entries'], ...targets];
  const spans = [
    ...parts.map(({ at }) => at),
    cap.urnAt,
    machine.referenceAt,
    targetsAt,
    ...comments,
  ];
  assert.deepEqual(
    spans.map(({ start, end }) => text.slice(start, end)),
    [
      'f cap:z',
      '[m machine "p" ]',
      'a',
      'k = [1, # two\n 2]',
      '{ retry = 1 }',
      'retry = 1',
      'o = b',
    ].concat('cap:z', '"p"', '( o = b )', '# one', '# two'),
  );
  assert.deepEqual(
    [sourcesAt['start'], sourcesAt['end']],
    [text.indexOf('('), text.indexOf(' ->')],
  );
});

test('tokens, comments and blanks account for the whole text, and statements for every token', () => {
  const statement = fc.constantFrom(
    ['a', '->', 'f', '-->', 'b', ' '],
    [
      '[',
      '(',
      'a',
      ',',
      'k',
      '=',
      '{',
      '"# x"',
      ':',
      '[',
      '1.5',
      ']',
      '}',
      ')',
      '->',
      'f',
      '->',
      'b',
      ']',
    ],
    ['(', ')', '->', 'f', '{', 'retry', '=', '1', '}', '->', '(', 'o', '=', 'b', ')'],
    ['m ', 'machine', '"p"'],
    ['f ', 'cap:z;k=a#b\n'],
  );
  const gaps = fc.infiniteStream(fc.constantFrom('', '', ' ', '\r\n', '\t', ' # ] -> "\n', ' #\r'));
  const damage = fc.option(fc.tuple(fc.nat(), fc.string({ unit: 'grapheme', maxLength: 2 })), {
    freq: 2,
  });
  const texts = fc.tuple(fc.array(statement, { minLength: 2 }), gaps, damage, fc.boolean());
  fc.assert(
    fc.property(texts, ([pieces, gap, slip, hasBom]) => {
      const whole = pieces.flat().reduce((all, piece) => all + piece + gap.next().value, '');
      const cut = (slip?.[0] ?? 0) % whole.length;
      const text =
        (hasBom ? '\uFEFF' : '') + whole.slice(0, cut) + (slip?.[1] ?? '') + whole.slice(cut);
      const problems = new Problems();
      const { statements, tokens, comments } = parseMachine({ name: 'test', text }, problems);
      assert.ok(slip || problems.count === 0);
      let offset = Number(hasBom);
      for (const { start, end } of [...tokens, ...comments].sort((a, b) => a.start - b.start)) {
        assert.ok(offset <= start && start < end);
        assert.match(text.slice(offset, start), /^[ \t\r\n]*$/);
        offset = end;
      }
      assert.match(text.slice(offset), /^[ \t\r\n]*$/);
      for (const { start, end } of comments)
        assert.equal(/^#[^\r\n]*/.exec(text.slice(start))![0].length, end - start);
      for (const { start, end } of tokens) {
        assert.notEqual(text[start], '#');
        assert.equal(statements.filter(({ at }) => at.start <= start && end <= at.end).length, 1);
      }
    }),
    SEEDED,
  );
});
