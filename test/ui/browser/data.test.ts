import assert from 'node:assert/strict';
import { test } from 'node:test';

import type { Page } from 'playwright-core';

import { openProject } from './browser.js';

const FILES = {
  'capdag.toml': 'modules = ["caps.mjs"]\n',
  'caps.mjs': `export function check(text, _, call) {
    call.log('info', 'looking at ' + text);
    if (text === 'BAD') throw new Error('not this one');
    return text === 'SLOW' ? new Promise(() => setInterval(() => {}, 1000)) : text + '!';
  }`,
  'm.machine': `doc -> words -> word
word -> upper -> loud
loud -> check -> good
(good, pattern="O") -> grep -> kept
kept -> count -> n
`,
  'in.txt': 'one bad\nsix two\n',
};

function partsOf(page: Page) {
  const panel = page.getByRole('tabpanel', { name: 'Data' });
  const step = (text: RegExp) =>
    panel.getByRole('region', { name: 'Steps' }).getByRole('button', { name: text });
  const valuesOf = (name: string) => panel.getByRole('region', { name: `Values of ${name}` });
  return { panel, step, valuesOf };
}

test('an item is followed through a try, and an unsaved edit runs only its own step', async (t) => {
  const { page, stage } = await openProject(t, FILES, '/files/m.machine');
  const { panel, step, valuesOf } = partsOf(page);
  await page.getByRole('tab', { name: 'Data' }).click();
  await panel.getByLabel('doc', { exact: true }).fill('in.txt');
  await panel.getByRole('button', { name: 'Try', exact: true }).click();
  await panel.getByText('1 call failed. Ran: word, loud, good, kept, n.').waitFor();

  // The step that failed is shown first.
  await panel.getByRole('button', { name: 'Item 1: BAD' }).click();
  await step(/^good check failed$/).waitFor();
  await panel.getByRole('alert').getByText('not this one').waitFor();
  await panel.getByText('looking at BAD').waitFor();

  await page.locator('.vertex', { hasText: 'upper' }).getByText('4 values').click();
  await valuesOf('loud').getByRole('button', { name: 'SIX' }).click();
  await step(/^word words six$/).waitFor();
  await step(/^kept grep left out$/).waitFor();
  await page.keyboard.press('ArrowDown');
  await step(/^kept grep TWO!$/).waitFor();
  await step(/^n count 2 with others$/).waitFor();

  await page.locator('.cm-line', { hasText: 'count' }).click();
  await page.keyboard.press('Control+End');
  await page.keyboard.insertText('kept -> lower -> low\n');
  await panel.getByText('Changed since this try').waitFor();
  await panel.getByRole('button', { name: 'Try again' }).click();
  await panel.getByText('Ran: low. Partly reused: good. Reused: word, loud, kept, n.').waitFor();
  await step(/^low lower two!$/).waitFor();
  assert.deepEqual(stage.files('.'), FILES);
});

test('a try needs trust, takes typed text, and can be cancelled', async (t) => {
  const { page } = await openProject(t, FILES, '/files/m.machine', { isTrusted: false });
  const { panel, step } = partsOf(page);
  await page.getByRole('tab', { name: 'Data' }).click();
  await panel.getByRole('button', { name: 'Trust this project' }).click();
  await panel.getByLabel('Kind of doc').selectOption('text');
  await panel.getByLabel('doc', { exact: true }).fill('slow');
  await panel.getByRole('button', { name: 'Try', exact: true }).click();
  await panel.getByRole('button', { name: 'Cancel' }).click();
  await panel.getByText('The try was cancelled.').waitFor();
  await panel.getByLabel('doc', { exact: true }).fill('so on');
  await panel.getByRole('button', { name: 'Try', exact: true }).click();
  await step(/^kept grep 2 values$/).waitFor();
});

test('a failure leads to its line, and a try or a run offers to save the correction', async (t) => {
  const { page, stage } = await openProject(t, FILES, '/files/m.machine');
  const { panel } = partsOf(page);
  const run = page.getByRole('tabpanel', { name: 'Run' });
  await page.getByRole('tab', { name: 'Run' }).click();
  await run.getByLabel('doc', { exact: true }).fill('in.txt');
  await page.getByRole('button', { name: 'Start run' }).click();
  await run.getByText('step good, item 1').waitFor();
  await page.getByRole('tab', { name: 'Data' }).click();
  await panel.getByRole('button', { name: 'Try', exact: true }).click();
  await panel.getByRole('button', { name: 'Item 1: BAD' }).waitFor();

  const commentOut = async () => {
    await page.locator('.cm-activeLineGutter', { hasText: '3' }).waitFor();
    await page.keyboard.press('Home');
    await page.keyboard.insertText('// ');
    await page.goBack();
  };
  await panel.getByRole('link', { name: /^caps\.mjs:3/ }).click();
  await commentOut();
  await panel.getByText('1 call failed.').waitFor();
  await panel.getByText('A try does not see your unsaved edits to caps.mjs.').waitFor();
  await panel.getByRole('button', { name: 'Save and try' }).click();
  await panel.getByText(/^Ran: good/).waitFor();
  assert.match(stage.read('caps.mjs'), /\/\/ if \(text === 'BAD'/);

  await page.getByRole('tab', { name: 'Run' }).click();
  await run.getByRole('link', { name: /^caps\.mjs:3/ }).click();
  await commentOut();
  await run.getByRole('button', { name: 'Save and run' }).click();
  await run.getByText('completed').waitFor();
  assert.match(stage.read('caps.mjs'), /\/\/ \/\/ if/);
  await page.getByRole('tab', { name: 'Data' }).click();
  await panel.getByText('Changed since this try').waitFor();
});

test('an example is tried on its own data, and its values say where they are from', async (t) => {
  const { page } = await openProject(t, {}, '/files');
  const { panel, step, valuesOf } = partsOf(page);
  await page.getByRole('button', { name: 'Top ten' }).click();
  await page.getByRole('tab', { name: 'Data' }).click();
  await panel.locator('input[value="examples/top-ten/*.csv"]').waitFor();
  await panel.getByRole('button', { name: 'Try', exact: true }).click();
  await step(/^row csv-rows/).click();
  await valuesOf('row')
    .getByText(/^from .*january\.csv › 0$/)
    .waitFor();
});

test('at 1,024 pixels a form leaves the graph its room, and a failure leaves a value its own', async (t) => {
  const long = `export function check(text) { if (text === 'BAD') throw new Error('no '.repeat(300)); return text; }`;
  const { page } = await openProject(t, { ...FILES, 'caps.mjs': long }, '/files/m.machine');
  const { panel } = partsOf(page);
  const heightOf = async (selector: string) => (await page.locator(selector).boundingBox())!.height;
  await page.setViewportSize({ width: 1024, height: 720 });
  await page.getByRole('tab', { name: 'Data' }).click();
  await panel.getByLabel('doc', { exact: true }).fill('in.txt');
  await panel.getByRole('button', { name: 'Try', exact: true }).click();
  await page.locator('.viewer').waitFor();
  assert.ok((await heightOf('.viewer')) >= (await heightOf('.data-calls')));

  const graph = await heightOf('.canvas-graph');
  await panel.getByRole('button', { name: /^kept grep/ }).click();
  await page.locator('.selection-panel').waitFor();
  assert.equal(await heightOf('.canvas-graph'), graph);

  const edge = page.getByRole('separator', { name: 'Height of the panel' });
  await edge.hover();
  await page.mouse.down();
  await page.mouse.move(600, 520);
  await page.mouse.up();
  await page.locator('[aria-valuenow="30"]').waitFor();
  assert.ok((await heightOf('.canvas-graph')) > graph + 90);
  await edge.press('ArrowUp');
  await page.reload();
  await page.locator('[aria-valuenow="35"]').waitFor();
});
