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
  await panel.getByRole('button', { name: 'Item 2 BAD' }).click();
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
  await panel.getByText('Ran: good, low. Reused: word, loud, good, kept, n.').waitFor();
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
