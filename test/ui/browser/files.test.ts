import assert from 'node:assert/strict';
import { existsSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';

import type { Page } from 'playwright-core';

import { Stage } from '../../support/stage.js';
import { openProject } from './browser.js';

const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
const textOf = (page: Page) => page.getByRole('textbox', { name: /^Text of/ });
const shows = (page: Page, text: string) => textOf(page).filter({ hasText: text }).waitFor();
const entry = (page: Page, name: string) =>
  page.locator('.entries').getByRole('link', { name, exact: true });

async function typeAt(page: Page, place: 'Home' | 'End', text: string) {
  await textOf(page).press(`Control+${place}`);
  await page.keyboard.type(text);
}

async function save(page: Page) {
  await button(page, 'Save').waitFor();
  await page.keyboard.press('Control+s');
  await button(page, 'Saved').waitFor();
}

test('a draft outlasts a switch and a reload, and is saved with the BOM and line ends of its file', async (t) => {
  const mixed = '100% #1?.txt';
  const files = { 'a.txt': '\ufeffone\r\ntwo\r\n', [mixed]: 'one\r\ntwo\nthree\r' };
  const { page, stage } = await openProject(t, files, '/files/a.txt');
  await typeAt(page, 'End', 'three\n');
  await entry(page, mixed).click();
  await page.getByRole('textbox', { name: `Text of ${mixed}` }).waitFor();
  await typeAt(page, 'Home', 'zero\n');
  await save(page);
  assert.equal(stage.read(mixed), `zero\n${files[mixed]}`);
  assert.equal(stage.read('a.txt'), files['a.txt']);
  await page.reload();
  await page.getByRole('region', { name: 'Unsaved' }).getByRole('link').click();
  await save(page);
  assert.equal(stage.read('a.txt'), '\ufeffone\r\ntwo\r\nthree\r\n');
});

test('outside edits are merged in, and a conflict or a deletion loses nothing', async (t) => {
  const { page, stage } = await openProject(t, { 'a.txt': 'one\ntwo\nthree' }, '/files/a.txt');
  await typeAt(page, 'Home', 'my ');
  stage.write({ 'a.tmp': 'one\ntwo\nTHREE four' });
  renameSync(stage.path('a.tmp'), stage.path('a.txt'));
  await shows(page, 'my onetwoTHREE four');

  stage.write({ 'a.txt': 'their one\ntwo\nTHREE four' });
  await button(page, 'Save').click();
  await page.getByText('a.txt was not saved').waitFor();
  await page.reload();
  await button(page, 'Compare and choose').click();
  await page.getByRole('dialog').getByText('their').first().waitFor();
  await button(page, 'Keep mine').click();
  await button(page, 'Undo').click();
  await shows(page, 'their one');
  await button(page, 'Redo').click();
  await save(page);
  assert.equal(stage.read('a.txt'), 'my one\ntwo\nTHREE four');

  rmSync(stage.path('a.txt'));
  await page.getByText('This file was deleted').waitFor();
  await save(page);
  assert.equal(stage.read('a.txt'), 'my one\ntwo\nTHREE four');
});

test('two tabs share a draft', async (t) => {
  const { page, stage } = await openProject(t, { 'a.txt': 'one' }, '/files/a.txt');
  await typeAt(page, 'End', ' two');
  const other = await page.context().newPage();
  await other.goto(page.url());
  await typeAt(other, 'End', ' three');
  await shows(page, 'one two three');
  await save(page);
  await button(other, 'Saved').waitFor();
  await shows(other, 'one two three');
  assert.equal(stage.read('a.txt'), 'one two three');
});

test('problems follow typing, trust, and changes of a module or of capdag.toml', async (t) => {
  const files = {
    'job.machine': 'a -> shout -> b\n',
    'capdag.toml': 'modules = ["caps.mjs"]\n',
    'caps.mjs': 'export const whisper = (text) => text;',
  };
  const { page, stage } = await openProject(t, files, '/files/job.machine', { isTrusted: false });
  const [problems, underlined] = [
    page.getByRole('tabpanel', { name: 'Problems' }),
    page.locator('.cm-lintRange-error'),
  ];
  await problems.getByText('Not checked: shout').waitFor();
  await problems.getByRole('button', { name: 'Trust this project' }).click();
  await underlined.filter({ hasText: 'shout' }).waitFor();
  stage.write({ 'caps.mjs': 'export const shout = (text) => text;' });
  await problems.getByText('No problems.').waitFor();

  await typeAt(page, 'End', 'b -> uppe');
  await page.getByRole('option', { name: 'upper' }).click();
  await problems.getByRole('button', { name: 'Line 2' }).waitFor();
  await page.keyboard.type(' -> c');
  await problems.getByText('No problems.').waitFor();
  await shows(page, 'b -> upper -> c');

  await entry(page, 'capdag.toml').click();
  await shows(page, 'modules');
  await typeAt(page, 'End', 'modulez = 1');
  await underlined.first().waitFor();
  await problems.getByRole('button', { name: 'Line 2' }).waitFor();
});

test('an empty folder offers examples, and files are made, renamed and deleted', async (t) => {
  const { page, stage } = await openProject(t, {}, '/', { refusals: [409] });
  await page.getByRole('button', { name: /^Top ten/ }).click();
  await shows(page, 'csv-rows');

  const path = page.getByLabel('Path', { exact: true });
  await button(page, 'New file').click();
  await path.fill('examples/top-ten/january.csv');
  await path.press('Enter');
  await page.getByText('already exists').waitFor();
  await path.fill('notes/a.txt');
  await path.press('Enter');
  await page.getByRole('textbox', { name: 'Text of notes/a.txt' }).waitFor();
  await page.keyboard.type('unsaved');

  await button(page, 'notes').press('F2');
  await path.fill('kept');
  await path.press('Enter');
  await page.getByRole('textbox', { name: 'Text of kept/a.txt' }).waitFor();
  await save(page);
  assert.equal(stage.read('kept/a.txt'), 'unsaved');

  await entry(page, 'a.txt').hover();
  await button(page, 'Delete kept/a.txt').click();
  await button(page, 'Delete').click();
  await page.getByRole('heading', { name: 'Choose a file' }).waitFor();
  assert.ok(!existsSync(stage.path('kept/a.txt')));
});

test('a file that is no longer UTF-8 moves to the viewer', async (t) => {
  const { page, stage } = await openProject(t, { 'old.csv': 'name,town\n' }, '/files/old.csv');
  await shows(page, 'town');
  stage.write({ 'old.csv': Buffer.from('name,town\nx,Z\xfcrich\n', 'latin1') });
  await page.getByText('Read-only: not UTF-8').waitFor();
  assert.equal(await textOf(page).count(), 0);
});

test('files are uploaded by the button or a drop, and a CSV is shown as a table', async (t) => {
  const { page, stage } = await openProject(t, {}, '/files');
  const dialog = page.getByRole('dialog', { name: 'Upload files' });
  const upload = () => dialog.getByRole('button', { name: 'Upload', exact: true }).click();
  await page.getByRole('button', { name: 'Upload files' }).click();
  await dialog.getByText('up to 256 MiB').waitFor();
  const buffer = Buffer.from('city,n\r\nOslo,1\r\n');
  await dialog.getByLabel('Files to upload').setInputFiles({ name: 'a.csv', mimeType: '', buffer });
  await upload();
  await page.getByRole('link', { name: 'a.csv' }).click();

  const dataTransfer = await page.evaluateHandle(`(() => {
    const dropped = new DataTransfer();
    for (const name of ['a.csv', 'b.txt']) dropped.items.add(new File(['dropped'], name));
    return dropped;
  })()`);
  await page.locator('.cm-content').dispatchEvent('drop', { dataTransfer });
  await upload();
  await dialog.getByText('a.csv already exists').waitFor();
  await dialog.getByRole('button', { name: 'Cancel' }).click();
  assert.deepEqual(stage.files('.'), { 'a.csv': buffer.toString(), 'b.txt': 'dropped' });
  await page.getByRole('button', { name: 'Saved' }).waitFor();

  await page.getByRole('button', { name: 'Table' }).click();
  await page.getByRole('columnheader', { name: 'city' }).waitFor();
});

test('a dropped folder is uploaded whole, but for its hidden files', async (t) => {
  const { page, stage } = await openProject(t, { 'in/taken.txt': 'mine' }, '/files');
  // A browser gives a folder's entries a hundred at a time.
  const many = Array.from({ length: 105 }, (_, at) => [`in/many/${at}`, `${at}`]);
  const wanted = { ...Object.fromEntries(many), 'in/a b/é 100% #1?.txt': '', 'loose.txt': 'x' };
  const desktop = new Stage(t);
  desktop.write({ ...wanted, 'in/taken.txt': 'theirs', 'in/.git/HEAD': '', '.env': 'KEY=1' });
  desktop.write({ 'in/gone': 'x' });
  // A browser cannot open a file whose name is not UTF-8.
  writeFileSync(Buffer.from(desktop.path('in/caf\xe9'), 'latin1'), '');
  const devTools = await page.context().newCDPSession(page);
  async function drop(...names: string[]) {
    const data = {
      items: [],
      files: names.map((name) => desktop.path(name)),
      dragOperationsMask: 1,
    };
    for (const type of ['dragEnter', 'dragOver', 'drop'] as const)
      await devTools.send('Input.dispatchDragEvent', { type, x: 640, y: 400, data });
  }
  const dialog = page.getByRole('dialog', { name: 'Upload files' });
  await button(page, 'in').waitFor();
  await drop('in', '.env');
  await dialog.getByText('and 9 more files').waitFor();
  await drop('loose.txt');
  await dialog.getByText('and 10 more files').waitFor();
  rmSync(desktop.path('in/gone'));
  await dialog.getByRole('button', { name: 'Upload', exact: true }).click();
  await dialog.getByText('in/taken.txt already exists').waitFor();
  await dialog.getByText('107 files uploaded').waitFor();
  assert.equal(await dialog.getByText('the browser cannot read it').count(), 2);
  assert.deepEqual(stage.files('.'), { ...wanted, 'in/taken.txt': 'mine' });
});
