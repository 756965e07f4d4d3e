import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Failure } from '../../src/events/failure.js';
import { formatMachine } from '../../src/notation/format.js';
import { planJson } from '../../src/plan/json.js';
import { planMachine } from '../../src/plan/layout/plan-machine.js';
import { damaged, FILES, machine } from '../plan/generate.js';
import { resolve } from '../plan/toy-caps.js';
import { forSeeds } from '../support/seeds.js';
import { parse, scrambled, textOf, withoutPlaces } from './layouts.js';

const format = (text: string) => formatMachine({ name: 'main', text });

test('each rule of the layout', () => {
  for (const [written, expected] of [
    [
      '[a->f-->b][ ( b,n = 2 )->g{ retry = 1,rate=.5 }->( c,log=l )]',
      'a -> f -> b\n(b, n=2) -> g{retry=1, rate=.5} -> (c, log=l)\n',
    ],
    [
      '(v={ "k" :[ 1.0,"# x" ],"e":{ } })->f->(\n)',
      '(v={"k": [1.0, "# x"], "e": {}}) -> f -> ()\n',
    ],
    [
      '\n\nf   cap:op=x # one\n\n\n\n[ m machine"m" ] #two  ',
      'f cap:op=x  # one\n\nm machine "m"  #two\n',
    ],
    [
      'a->f->b # one\nb->long->c # two\nc->f->d',
      'a -> f -> b     # one\nb -> long -> c  # two\nc -> f -> d\n',
    ],
    [
      '(a, # why\n# more\nn=[1,\n2]\n# last\n) -> f -> b',
      '(\n  a,  # why\n  # more\n  n=[\n    1,\n    2\n  ]\n  # last\n) -> f -> b\n',
    ],
    ['a # one\n  -> f # two\n  -> b # three', '# one\n# two\na -> f -> b  # three\n'],
    ['a->f->b\r\n\r\n# end', 'a -> f -> b\r\n\r\n# end\r\n'],
  ]) {
    assert.equal(format(written), expected);
  }
});

function planOf(text: string): string {
  try {
    const resolved = resolve(text, { files: FILES });
    const inputs = new Map(resolved.inputs.map((name) => [name, { sequence: true }]));
    return withoutPlaces(planJson(planMachine(resolved, { inputs })));
  } catch (thrown) {
    if (thrown instanceof Failure) return `refused: ${thrown.kind}`;
    throw thrown;
  }
}

test('a generated machine keeps its plan and its comments, and a second layout changes nothing', (t) => {
  const outcomes = forSeeds(500, (random) => {
    const extra = random.pick('', '', '\n(x={"b": [1e3, [], {"a": null}], "a": "#]"}) -> one -> z');
    let text = scrambled(machine(random) + extra, random);
    if (random.chance(0.4)) text = damaged(text, random);
    let before;
    try {
      before = parse(text);
    } catch {
      assert.throws(() => format(text), Failure);
      return 'unparsed';
    }
    const once = format(text);
    const after = parse(once);
    assert.equal(format(once), once, text);
    assert.equal(withoutPlaces(after.statements), withoutPlaces(before.statements));
    assert.deepEqual(
      after.comments.map(textOf),
      before.comments.map((each) => textOf(each).trimEnd()),
    );
    const plan = planOf(text);
    assert.equal(planOf(once), plan);
    return plan.startsWith('refused') ? 'refused' : 'planned';
  });
  t.diagnostic(JSON.stringify(outcomes));
  assert.ok(process.env.SEEDS || outcomes.planned > 200);
});
