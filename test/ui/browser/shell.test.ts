import assert from 'node:assert/strict';
import { test } from 'node:test';

import { openProject } from './browser.js';

test('the token leaves the address, and the page asks for it when it has none', async (t) => {
  const { page, served } = await openProject(t, {}, '/');
  await page.getByRole('button', { name: 'Theme: system' }).waitFor();
  assert.ok(!page.url().includes(served.token));
  await page.evaluate(() => localStorage.clear());
  await page.reload();
  await page.getByText('This page needs its token').waitFor();
  await page.evaluate(() => localStorage.setItem('capdag.token', 'of an earlier server'));
  await page.reload();
  await page.getByText('This page needs its token').waitFor();
  await page.goto(`${page.url()}#token=${served.token}`);
  await page.getByRole('button', { name: 'Theme: system' }).waitFor();
});

test('the chosen theme outlasts a reload', async (t) => {
  const { page } = await openProject(t, {});
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  await page.getByRole('button', { name: 'Theme: system' }).click();
  const light = await background();
  await page.getByRole('button', { name: 'Theme: light' }).click();
  await page.reload();
  await page.getByRole('button', { name: 'Theme: dark' }).waitFor();
  assert.notEqual(await background(), light);
});
