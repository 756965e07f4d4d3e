import assert from 'node:assert/strict';
import { test } from 'node:test';

import { NO_GIT_SETTINGS, repositoryIn } from '../repository.js';
import { openProject } from './browser.js';

const [FIRST, SECOND] = ['a -> lower -> b\n', 'a -> upper -> b\n'];

test('an old version is shown and restored, and unsaved edits are kept', async (t) => {
  const options = { env: NO_GIT_SETTINGS };
  const { page, stage } = await openProject(
    t,
    { 'm.machine': SECOND },
    '/files/m.machine',
    options,
  );
  await page.getByRole('tab', { name: 'History' }).click();
  await page.getByText('This project is not in git').waitFor();
  const { commit } = repositoryIn(stage);
  commit('Quiet', { 'm.machine': FIRST });
  commit('Loud', { 'm.machine': SECOND });
  await page.reload();
  await page.locator('.text-pane .cm-content').click();
  await page.keyboard.press('Control+End');
  await page.keyboard.type('# mine');
  await page.getByRole('tab', { name: 'History' }).click();
  await page.getByRole('button', { name: 'Quiet' }).click();
  await page
    .getByLabel('Changes to m.machine')
    .filter({ hasNotText: 'upper' })
    .getByText('lower')
    .waitFor();
  await page.getByRole('button', { name: 'Restore' }).click();
  await page.getByRole('status').getByRole('link', { name: 'm.before-restore.machine' }).waitFor();
  await page.locator('.text-pane').getByText('lower').waitFor();
  assert.equal(stage.read('m.machine'), FIRST);
  assert.equal(stage.read('m.before-restore.machine'), `${SECOND}# mine`);
});

test('with commit on save, a save shows in the history, or says why not', async (t) => {
  const { page, stage } = await openProject(t, { 'm.machine': FIRST }, '/settings', {
    env: NO_GIT_SETTINGS,
  });
  await Promise.all([
    page.waitForResponse((each) => each.request().method() === 'POST'),
    page.getByLabel('Commit on save').click(),
  ]);
  await page.goto(new URL('/files/m.machine', page.url()).href);
  const typeAndSave = async () => {
    await page.locator('.text-pane .cm-content').click();
    await page.keyboard.type(' ');
    await page.keyboard.press('Control+s');
  };
  await page.getByRole('tab', { name: 'History' }).click();
  await typeAndSave();
  await page.getByText('was saved, but not committed: it is in no git repository').waitFor();
  repositoryIn(stage);
  await typeAndSave();
  await page.getByRole('button', { name: 'Add m.machine' }).waitFor();
  assert.equal(await page.getByText('not committed').count(), 0);
});

test('during a conflict, Restore says that nothing was restored', async (t) => {
  const options = { env: NO_GIT_SETTINGS };
  const { page, stage } = await openProject(t, { 'm.machine': FIRST }, '/files/m.machine', options);
  repositoryIn(stage).commit('Quiet', { 'm.machine': FIRST });
  await page.locator('.text-pane .cm-content').fill('a -> trim -> b\n');
  stage.write({ 'm.machine': SECOND });
  await page.getByRole('tab', { name: 'History' }).click();
  await page.getByRole('button', { name: 'Restore' }).click();
  await page.getByText('Nothing was restored').waitFor();
  assert.equal(stage.read('m.machine'), SECOND);
});
