import assert from 'node:assert/strict';
import { test } from 'node:test';

import { positionOf } from '../../src/events/position.js';
import { resolve, times } from './toy-caps.js';

const FILES = {
  broken: 'x => upper -> y\ny -> uper -> z',
  unknown: 'x -> nope -> y',
  empty: '',
  fine: '(x, n=count_of) -> take -> y',
};

function errorsOf(text: string, hidden = []) {
  try {
    resolve(text, { files: FILES, hidden });
    return [];
  } catch (first) {
    return [first, ...first.others];
  }
}

const shown = ({ kind, at }) => `${kind} ${at.source.text.slice(at.start, at.end)}`;

/** A machine, and all of its errors: the one that is found first, and the rest in written order. */
const CASES: [string, ...string[]][] = [
  [
    '[a => upper][b -> uper -> c][c -> upper -> d e]',
    'ParseError =',
    'UndefinedAlias uper',
    'ParseError e',
  ],
  ['a => upper => b\nb => upper => c', 'ParseError =', 'ParseError ='],
  ['(a,\n n=x y,\n by=2)\n -> take\n -> b\nb -> nope -> c', 'ParseError y', 'UndefinedAlias nope'],
  ['a ->\nb -> nope -> c', 'ParseError ->', 'UndefinedAlias nope'],
  ['f cap:in=\na -> f -> b\nb -> nope -> c', 'InvalidCapUrn cap:in=', 'UndefinedAlias nope'],
  ['f cap:absent\na -> f -> b\nb -> f -> c', 'UnknownCap cap:absent'],
  ['a -> nope -> b\nb -> nope -> c', 'UndefinedAlias nope', 'UndefinedAlias nope'],
  ['a -> nope -> b\nb -> upper -> c\nb -> tile -> d\n(b, c) -> pair -> e', 'UndefinedAlias nope'],
  [
    'a -> nope -> b\nb -> upper -> c\nc -> tile -> d',
    'UndefinedAlias nope',
    'UnmatchedSourceInCapArgs c',
  ],
  [
    '(a, m=1, n=0, o=2) -> take -> b',
    'UnknownArgName m',
    'ConstantFailsValidation 0',
    'UnknownArgName o',
  ],
  ['(inptu=a) -> upper -> b', 'UnknownArgName inptu'],
  ['a -> sift -> (lgo=l)\nl -> tile -> t', 'UnknownOutputName lgo'],
  ['a -> upper -> b\nb -> upper -> b\nb -> tile -> c', 'NodeProducedTwice b'],
  ['a -> upper -> upper\nupper -> words -> w', 'NodeAliasCollision upper'],
  [
    'a -> upper -> b\na -> tile -> c\nc -> upper -> d',
    'NodeMediaConflict a',
    'UnmatchedSourceInCapArgs c',
  ],
  [
    '() -> png -> p\n(input=p, other=p) -> pair -> q',
    'SourceDoesNotConformToArg p',
    'SourceDoesNotConformToArg p',
  ],
  ['a -> nope -> b\nb -> upper -> a', 'UndefinedAlias nope', 'CyclicMachineStrand b'],
  [
    'm machine "absent"\n(x=a, y=c) -> m -> (b, z=d)\nb -> upper -> c',
    'UnknownMachineReference "absent"',
  ],
  [
    'm machine "broken"\nn machine "broken"\n(q=a) -> m -> b\nb -> n -> c',
    'InvalidIncludedMachine =',
    'InvalidIncludedMachine uper',
  ],
  [
    'm machine "unknown"\ne machine "empty"\n(x=a) -> m -> b',
    'InvalidIncludedMachine ',
    'InvalidIncludedMachine nope',
  ],
  [
    'm machine "fine"\n(x=a, count_of=0) -> m -> (yy=b, c)',
    'UnknownMachineOutput yy',
    'ConstantFailsValidation 0',
  ],
  ['m machine "fine"\nm machine "unknown"\n(z=a) -> m -> b', 'DuplicateAlias m'],
];

test('all errors are found at once, and none that another has caused', () => {
  for (const [text, ...errors] of CASES) assert.deepEqual(errorsOf(text).map(shown), errors, text);
});

test('around a cap that is not seen, the rest is still checked', () => {
  const text = '(a, k=1) -> words -> b\nb -> upper -> c\nc -> tile -> d\n(b, m=2) -> take -> e';
  assert.deepEqual(errorsOf(text, ['words']).map(shown), [
    'UnknownArgName m',
    'UnmatchedSourceInCapArgs c',
  ]);
});

test('checking ends after a hundred errors', () => {
  const errors = errorsOf(times(5000, (n) => `a -> nope${n} -> b${n}`).join('\n'));
  assert.deepEqual([errors.length, errors.at(-1).message], [101, 'more than 100 errors']);
});

test('a column counts characters, and a line ends in any way', () => {
  const [{ at }] = errorsOf('\uFEFF# one\r\n# two\r(a, by="😀é") -> nope -> b');
  assert.deepEqual(positionOf(at), {
    ...{ file: 'main', line: 3, column: 17, offset: 31 },
    ...{ end_line: 3, end_column: 21, end_offset: 35 },
  });
  assert.equal(positionOf(errorsOf('\uFEFFa -> nope -> b')[0].at).column, 6);
});
