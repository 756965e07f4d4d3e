import assert from 'node:assert/strict';
import { test } from 'node:test';

import { matchGlob } from '../../src/io/inputs/glob.js';
import { PatternIndex } from '../../src/io/inputs/pattern-index.js';
import { Scope } from '../../src/async/scope.js';
import { Stage } from '../support/stage.js';

const NAMES = String.raw`d1 d2 d10 d01 d03 a+b aab c++/x (a) a|b ^a $a !a @a a,b {a} [a] a{b .env
  .git/x s/.env s/t/u s/v é`.split(/\s+/);
const GLOBS = String.raw`d{1..10} d{01..03} d{10..1..9} {a..d}* a+* *+b c++/* *+* ?a ?a? *\|* [!ad]*
  [^ad]? [[:alpha:]][0-9] {a}* \[a]* a{* .* */.e* **/u s/** {s,c++}/? {s/{t/u,v},d1} ?
  d{3..1}* *{0,+}?* {s,c}*/{x,t/?} **/{u,v,.env} */{t,w}*/u`.split(/\s+/);

test('a glob finds the files that bash does', async (t) => {
  const stage = new Stage(t);
  stage.write(Object.fromEntries(NAMES.map((name) => [name, ''])));
  const script = GLOBS.map(
    (glob) => `for f in ${glob}; do [ -f "$f" ] && printf '%s ' "$f"; done; echo`,
  );
  const { stdout } = await stage.shell(`shopt -s globstar\n${script.join('\n')}`).ended();
  const root = `${stage.dir}/`;
  for (const [at, line] of stdout.split('\n').slice(0, -1).entries()) {
    const { files } = await matchGlob(root + GLOBS[at], { own: new Set(), scope: new Scope() });
    const expected = line.split(' ').slice(0, -1);
    assert.ok(expected.length > 0, GLOBS[at]);
    const found = files.map(({ path }) => path.slice(root.length));
    assert.deepEqual(found, GLOBS[at].includes('..') ? expected : expected.sort(), GLOBS[at]);
  }
});

test('braces cannot lead a result out of its folder, nor go on without bound', async (t) => {
  const stage = new Stage(t);
  stage.write({ 'a/x.txt': 'a', 'b/y.txt': 'b' });
  await stage.run('f -> upper -> u', ['a/{.,../b}/*.txt', '-o', 'out']);
  assert.deepEqual(stage.files(), { 'b/y.u.txt': 'B', 'x.u.txt': 'A' });
  (await stage.run('f -> upper -> u', ['{1..999}{1..999}'])).failed(2, '100,000 alternatives');
});

test('a name is tried against only the alternatives that may match it', () => {
  const numbers = Array.from({ length: 2000 }, (_, n) => n);
  const index = new PatternIndex(numbers, (n) => ['.txt', `_${n}_`]);
  assert.deepEqual(index.candidates('a_1234_7_b.txt'), [7, 1234]);
});
