import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test, type TestContext } from 'node:test';

import { launchRun } from '../../../src/ui/api/launch.js';
import { openProject } from './browser.js';

const STEAL = 'localStorage.setItem("ran", "yes")';
const SVG = `<svg xmlns="http://www.w3.org/2000/svg" width="9" height="7" onload='${STEAL}'><script>${STEAL}</script></svg>`;
const HTML = `<script>${STEAL}</script><img src=x onerror='${STEAL}'>`;

/** Opens the result of a run that only copies this file. */
async function openResult(t: TestContext, name: string, content: string | Buffer) {
  const { page, served } = await openProject(t, {
    [name]: content,
    'm.machine': 'a -> identity -> b',
  });
  const inputs = [{ name: 'a', kind: 'path' as const, value: name }];
  const { id } = await served.call(launchRun, { machine: 'm.machine', inputs, output: 'out' });
  await page.goto(`${served.origin}/runs/${id}?tab=Results`);
  return { page, viewer: page.locator('.viewer') };
}

test('no HTML or SVG of a result runs, in the page or in a tab of its own', async (t) => {
  const html = await openResult(t, 'a.html', HTML);
  await html.viewer.getByText(HTML).waitFor();
  const cell = await openResult(t, 'a.csv', `name,n\n${HTML.replaceAll('"', '`')},1\n`);
  await cell.viewer.getByRole('cell', { name: '<script>' }).waitFor();

  const { page, viewer } = await openResult(t, 'a.svg', SVG);
  const image = viewer.getByRole('img', { name: /svg$/ });
  assert.equal(
    await image.evaluate(async (img: HTMLImageElement) => (await img.decode(), img.naturalWidth)),
    9,
  );
  // As with "Open image in new tab". The script may start there, but it has no origin.
  const tab = await page.context().browser()!.newPage();
  t.after(() => tab.close());
  await tab.goto((await image.getAttribute('src'))!);
  assert.equal(await tab.evaluate(() => origin), 'null');
  for (const each of [html.page, cell.page, page])
    assert.equal(await each.evaluate(() => localStorage.getItem('ran')), null);
});

test('a table is paged, any row can be reached, and the file can be downloaded', async (t) => {
  const csv = `id;text\n${Array.from({ length: 950 }, (_, at) => `${at + 1};"r\n${at + 1}"\n`).join('')}`;
  const { page, viewer } = await openResult(t, 'a.csv', csv);
  await viewer.getByRole('columnheader', { name: 'text' }).waitFor();
  await viewer.getByRole('button', { name: 'Next page' }).click();
  await viewer.getByText('rows 101 to 200').waitFor();
  await viewer.getByLabel('Go to row').fill('777');
  await page.keyboard.press('Enter');
  await viewer.getByRole('cell', { name: 'r 777' }).waitFor();
  await viewer.getByRole('button', { name: 'Last page' }).click();
  await viewer.getByText('rows 901 to 950').waitFor();
  const saved = page.waitForEvent('download');
  await viewer.getByRole('button', { name: 'Download' }).click();
  assert.equal(readFileSync(await (await saved).path(), 'utf8'), csv);
});

test('audio can be played, and other bytes are named', async (t) => {
  const header =
    '52494646641f000057415645666d74201000000001000100401f0000401f00000100080064617461401f0000';
  const wav = Buffer.concat([Buffer.from(header, 'hex'), Buffer.alloc(8000, 128)]);
  const { page, served } = await openProject(
    t,
    { 'a.wav': wav, 'a.zip': 'PK\x03\x04\0\0' },
    '/files/a.wav',
  );
  await page.waitForFunction(() => document.querySelector('audio')?.duration === 1);
  await page.goto(`${served.origin}/files/a.zip`);
  await page.getByText('It is 6 B of application/zip').waitFor();
});
