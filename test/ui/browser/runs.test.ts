import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';

import type { Page } from 'playwright-core';

import { openProject } from './browser.js';

const FILES = {
  'capdag.toml': `[commands.job]
run = ["sh", "-c", "grep fine || test -e fixed || { echo '<img src=x>' >&2; exit 1; }"]`,
  'm.machine': 'doc -> upper -> u\n',
  'job.machine': 'doc -> job -> j\n',
  'in/a.txt': 'fine\n',
  'in/b.txt': 'bad\n',
};
const press = (page: Page, name: string) => page.getByRole('button', { name, exact: true }).click();
const outcome = (page: Page, word: string) =>
  page.locator('.run-heading').getByText(word, { exact: true }).waitFor();

test('the form asks for trust, saves, runs, and leads to the results', async (t) => {
  const { page, stage } = await openProject(t, FILES, '/files/m.machine', { isTrusted: false });
  await page.locator('.cm-content').click();
  await page.keyboard.press('Control+End');
  await page.keyboard.insertText('u -> replace -> r\n');
  await page.getByRole('tab', { name: 'Run' }).click();
  const panel = page.getByRole('tabpanel', { name: 'Run' });
  await panel.getByRole('button', { name: 'Trust this project' }).click();
  await panel.getByLabel('doc', { exact: true }).fill('i');
  await panel.locator('option[value="in"]').first().waitFor({ state: 'attached' });
  await panel.getByLabel('doc', { exact: true }).fill('in');
  await panel.getByLabel('r.pattern', { exact: true }).fill('FINE|X');
  assert.equal(
    await panel.getByLabel('Command', { exact: true }).textContent(),
    "capdag run m.machine --input doc=@in --arg 'r.pattern=FINE|X' -o out",
  );
  await panel.getByText('More options').click();
  await panel.getByLabel('r.with', { exact: true }).fill('good');
  await panel.getByLabel('Type of the input').fill('md');
  await press(page, 'Start run');
  await outcome(page, 'completed');
  assert.deepEqual(stage.files(), { 'a.r.txt': 'good\n', 'b.r.txt': 'BAD\n' });

  await panel.getByRole('link', { name: '2 results' }).click();
  await page.locator('.run-facts').getByText('--from=md').waitFor();
  await page.getByRole('button', { name: 'out/b.r.txt' }).click();
  await page.getByText('BAD').waitFor();
  const [saved] = await Promise.all([page.waitForEvent('download'), press(page, 'Download')]);
  assert.equal(saved.suggestedFilename(), 'b.r.txt');
  assert.equal(readFileSync(await saved.path(), 'utf8'), 'BAD\n');
  stage.write({ 'out/a.r.txt': 'edited', 'out/b.r.txt': 'edited' });
  await page.reload();
  await page.getByText('This result has been replaced').waitFor();
});

test('a live run shows on the canvas after a reload, and stops or aborts', async (t) => {
  const { page } = await openProject(t, { 'm.machine': 'doc -> sha256 -> d' }, '/files/m.machine');
  await page.getByRole('tab', { name: 'Run' }).click();
  await page.getByLabel('Kind of doc').selectOption('live');
  await page.getByLabel('Settings of the live source').fill('{"params": {"items": 100000}}');
  await press(page, 'Start run');
  await outcome(page, 'running');
  await page.reload();
  await page.locator('.vertex-status', { hasText: /^[\d,]+ items · .*\/s/ }).waitFor();
  await press(page, 'Stop input');
  await outcome(page, 'stopped');
  await page.getByText('Its input was closed').waitFor();
  await page.getByText('What a terminal shows').click();
  await page.getByText('Input stopped:').waitFor();

  await press(page, 'Start run');
  await page.getByText('tick “Force” to replace it').waitFor();

  await page.getByLabel('Force').check();
  await press(page, 'Start run');
  await press(page, 'Abort');
  await outcome(page, 'aborted');
});

test("a terminal's run is listed, with its failures and log, and is run again", async (t) => {
  const { page, stage } = await openProject(t, FILES, '/runs');
  await page.getByText('Nothing has run in this project yet').waitFor();
  await stage.command(['run', 'job.machine', 'in', '-o', 'out', '--keep-going']);
  await stage.command(['run', 'm.machine', 'in']);
  await page.getByRole('link', { name: 'm.machine' }).waitFor();
  await page.getByLabel('Outcome').selectOption('tolerated');
  await page.getByRole('link', { name: 'm.machine' }).waitFor({ state: 'detached' });
  await page.getByRole('link', { name: 'job.machine' }).click();
  await page.locator('.vertex-status', { hasText: '1 dropped' }).waitFor();
  await page.getByRole('link', { name: 'Log' }).click();
  await page.getByText('dropped: step j, item 1 (in/b.txt)').waitFor();
  await page.getByRole('link', { name: 'Failures' }).click();
  assert.match((await page.locator('.run-failures pre').textContent())!, /<img src=x>/);

  stage.write({ fixed: '' });
  await press(page, 'Rerun failed');
  assert.ok(await page.getByLabel('Keep going').isChecked());
  await press(page, 'Start run');
  await outcome(page, 'completed');
  await page.getByRole('link', { name: 'an earlier run' }).waitFor();
  assert.deepEqual(Object.keys(stage.files()), ['a.j.txt', 'b.j.txt']);
});

test('a flow is run with its arguments, and an argument of a machine can be empty', async (t) => {
  const flow = `import { pipeline, sink, source } from 'capdag/flow';
export default pipeline(source(process.argv.slice(2)), sink((word) => console.log(word + '!')));`;
  const { page } = await openProject(
    t,
    { ...FILES, 'f.mjs': flow, 'r.machine': 'doc -> replace -> r' },
    '/files/r.machine',
  );
  await page.getByRole('tab', { name: 'Run' }).click();
  await page.getByLabel('Kind of r.pattern').selectOption('empty');
  await page.getByLabel('Command', { exact: true }).getByText('--arg r.pattern= -o').waitFor();
  await page.locator('.entries').getByRole('link', { name: 'f.mjs' }).click();
  await page.getByLabel('Arguments', { exact: true }).fill('hello');
  await press(page, 'Start run');
  await outcome(page, 'completed');
  await page.getByRole('link', { name: '1 result' }).click();
  await page.getByText('hello!').waitFor();
});

test('a result that grows keeps its page', async (t) => {
  const flow = `import { pipeline, sink, source } from 'capdag/flow';
import { existsSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
async function* lines() {
  for (let n = 0; n < 150; n++) yield n;
  while (!existsSync('more')) await setTimeout(50);
  yield 'the last line';
}
export default pipeline(source(lines()), sink((line) => console.log(line)));`;
  const { page, stage } = await openProject(t, { 'f.mjs': flow }, '/files/f.mjs');
  await page.getByRole('tab', { name: 'Run' }).click();
  await press(page, 'Start run');
  await page.getByRole('link', { name: '1 result' }).click();
  await press(page, 'First page');
  await press(page, 'Next page');
  await page.getByText('lines 101 to 150').waitFor();
  stage.write({ more: '' });
  await page.getByText('the last line').waitFor();
});

test("a live run's results are followed while it writes them", async (t) => {
  const { page, stage } = await openProject(t, {}, '/runs');
  const flags = ['--lines', '-o', 'out', '--append'];
  const running = stage.start('line -> upper -> u', flags, { stdin: 'open' });
  running.send('one\n');
  await page.locator('a[href^="/runs/"]').first().click();
  await page.getByRole('link', { name: 'Results' }).click();
  await page.getByRole('cell', { name: 'ONE' }).waitFor();
  running.send(`${'more\n'.repeat(3000)}last\n`);
  await page.getByRole('cell', { name: 'LAST' }).waitFor();
  running.closeStdin('');
  await outcome(page, 'completed');
});
