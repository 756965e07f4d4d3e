import assert from 'node:assert/strict';
import { test } from 'node:test';

import { analyse } from '../../src/ui/api/analysis.js';
import { Stage } from '../support/stage.js';
import { Served } from './served.js';

test('a machine with errors is drawn from its parse, with each error on its step', async (t) => {
  const stage = new Stage(t);
  const served = await Served.start(stage);
  const text = 'a -> words -> w\nw -> nope -> x\n(w, loud=1) -> upper -> y\nbroken ->\n';
  const { problems, plan, sketch } = await served.call(analyse, { path: 'a.machine', text });
  assert.equal(plan, undefined);
  assert.deepEqual(
    problems.map(({ step }) => step),
    [undefined, 'x', 'y'],
  );
  assert.deepEqual(
    sketch!.steps.map(({ name, map }) => [name, map]),
    [
      ['w', null],
      ['x', 0],
      ['y', 0],
    ],
  );
  assert.deepEqual(
    sketch!.edges.map(({ node, to }) => [node, to]),
    [
      ['a', 0],
      ['w', 1],
      ['w', 2],
    ],
  );
});
