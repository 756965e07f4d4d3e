import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Stage } from '../support/stage.js';

const MODULE = `
let last = -1;
export async function* follows(text) {
  yield String(Number(text) === last + 1);
  last = Number(text);
}
let [open, most] = [0, 0];
export async function overlaps(text) {
  if (text < 10000) return '0';
  most = Math.max(most, ++open);
  await new Promise((resolve) => setTimeout(resolve, 1));
  open--;
  return String(most);
}`;

async function linesOf(t, cap, count) {
  const stage = new Stage(t);
  stage.write({ 'caps.mjs': MODULE, 'n.txt': `${[...Array(count).keys()].join('\n')}\n` });
  const run = await stage.run(`n -> ${cap} -> o`, ['n.txt', '--lines', '--module', 'caps.mjs']);
  return run.stdout.trimEnd().split('\n');
}

test('the batches of an async function that never waits run one after another', async (t) => {
  const inOrder = (await linesOf(t, 'follows', 40_000)).filter((line) => line === 'true');
  assert.ok(inOrder.length > 30_000, `${inOrder.length} calls followed the one before`);
});

test('they overlap again once it does wait', async (t) => {
  assert.ok(Number((await linesOf(t, 'overlaps', 14_000)).at(-1)) > 1);
});
