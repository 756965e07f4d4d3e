import assert from 'node:assert/strict';
import { test } from 'node:test';

import { setCommitOnSave } from '../../../src/ui/api/settings.js';
import { listen } from '../../support/http.js';
import { openProject } from './browser.js';

const MACHINE = { 'loud.machine': 'text -> upper -> loud' };

test('a schedule is added, paused, edited and deleted, and the rest of the file stays', async (t) => {
  const toml = '# Ours\r\nmodules = [] # none yet\r\n';
  const { page, stage } = await openProject(t, { ...MACHINE, 'capdag.toml': toml }, '/schedules', {
    refusals: [400],
  });
  await page.getByText('Nothing is scheduled').waitFor();
  await page.getByRole('button', { name: 'New schedule' }).click();
  await page.getByLabel('Name', { exact: true }).fill('morning');
  await page.getByLabel('Machine').fill('gone.machine');
  await page.getByLabel('Inputs and flags').fill('--input "text=on {date}"');
  await page.getByLabel('Cron expression').fill('0 25 * * *');
  await page.getByText('hour: 25').waitFor();
  await page.getByLabel('Preset').selectOption('Weekdays at 09:00');
  await page.getByText('At 09:00, Monday through Friday').waitFor();
  assert.equal(
    await page
      .getByRole('listitem')
      .filter({ hasText: / 09:00$/ })
      .count(),
    5,
  );
  await page.getByRole('button', { name: 'Save' }).click();
  await page.getByRole('alert').getByText('which is not a file').waitFor();
  await page.getByLabel('Machine').fill('loud.machine');
  await page.keyboard.press('Enter');

  const card = page.getByRole('region', { name: 'morning' });
  await card.getByRole('button', { name: 'Pause' }).click();
  await card.getByText('None while paused').waitFor();
  const added =
    '[schedules.morning]\r\nmachine = "loud.machine"\r\nargs = ["--input", "text=on {date}"]\r\ncron = "0 9 * * 1-5"\r\n';
  assert.equal(stage.read('capdag.toml'), `${toml}\r\n${added}paused = true\r\n`);
  await card.getByRole('button', { name: 'Resume' }).click();
  await card.getByRole('button', { name: 'Pause' }).waitFor();
  await card.getByRole('button', { name: 'Edit' }).click();
  await page.getByLabel('Retries').fill('2');
  await page.getByRole('button', { name: 'Save' }).click();
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  assert.equal(stage.read('capdag.toml'), `${toml}\r\n${added}retries = 2\r\n`);
  await card.getByRole('button', { name: 'Delete' }).click();
  await page.getByRole('dialog').getByRole('button', { name: 'Delete' }).click();
  await page.getByText('Nothing is scheduled').waitFor();
  assert.equal(stage.read('capdag.toml'), toml);
});

test('once trusted, one runs now, and its notifications are tested and logged', async (t) => {
  const statuses = [500];
  const { host } = await listen(t, (_, response) =>
    response.writeHead(statuses.shift() ?? 200).end(),
  );
  const toml = `[schedules.leap]\nmachine = "loud.machine"\nargs = ["--input", "text=x"]\ncron = "0 0 29 2 *"
    notify = { on = ["completed"], webhook = "{env.HOOK}" }`;
  const options = { isTrusted: false, env: { HOOK: `http://${host}/hook` } };
  const { page, stage } = await openProject(
    t,
    { ...MACHINE, 'capdag.toml': toml },
    '/schedules',
    options,
  );
  assert.ok(await page.getByRole('button', { name: 'Run now' }).isDisabled());
  await page.getByRole('button', { name: 'Trust this project' }).click();
  await page.getByRole('button', { name: 'Test notifications' }).click();
  await page.getByText('The test by webhook was not sent: the webhook answered 500').waitFor();
  await page.getByRole('button', { name: 'Run now' }).click();
  const address = await page.getByRole('link', { name: 'completed' }).getAttribute('href');
  const { id, started_by } = JSON.parse((await stage.command(['runs', '--json'])).stdout);
  assert.equal(address, `/runs/${id}`);
  assert.match(started_by, /^schedule leap \(.+\)$/);
  await page.getByRole('row', { name: 'leap completed webhook sent' }).waitFor();

  stage.write({ 'capdag.toml': `${toml}\nretries = "two"` });
  await page.getByRole('alert').getByText('capdag.toml:6:1').waitFor();
  await page.getByText('leap goes on as it was').waitFor();
});

test('a rename warns of the schedule, which then shows its mistake and is mended in the form', async (t) => {
  const toml = '[schedules.leap]\nmachine = "loud.machine"\ncron = "0 0 29 2 *"\n';
  const files = { ...MACHINE, 'capdag.toml': toml, 'sales 2026.csv': '' };
  const { page, stage, served } = await openProject(t, files, '/files', { refusals: [400] });
  await page.getByRole('link', { name: 'loud.machine' }).press('F2');
  await page.getByRole('dialog').getByText('schedules.leap.machine in capdag.toml').waitFor();
  await page.getByLabel('Path').fill('shout.machine');
  await page.keyboard.press('Enter');
  await page.getByRole('link', { name: 'Schedules' }).click();
  const card = page.getByRole('region', { name: 'leap' });
  await card.getByRole('alert').getByText('names loud.machine, which is not a file').waitFor();

  await card.getByRole('button', { name: 'Edit' }).click();
  await page.getByLabel('Machine').fill('shout.machine');
  const args = page.getByLabel('Inputs and flags');
  await args.fill('sales 2026.csv --keepgoing');
  await page.getByText('did you mean --keep-going?').waitFor();
  const words = page.getByRole('list', { name: 'The words' }).getByRole('listitem');
  assert.deepEqual(await words.allInnerTexts(), ['sales', '2026.csv', '--keepgoing']);
  await page.getByRole('button', { name: 'Save' }).click();
  await page.getByRole('dialog').getByRole('alert').getByText('unknown option').waitFor();
  assert.equal(stage.read('capdag.toml'), toml);
  await args.fill('sales 2026.csv --keep-going');
  await page.getByText('The input “sales” does not exist').waitFor();
  assert.equal(await page.getByText('unknown option').count(), 0);
  await args.fill('"sales 2026.csv" --keep-going');
  await page.getByText('does not exist').first().waitFor({ state: 'detached' });
  await served.call(setCommitOnSave, { isOn: true });
  await page.getByRole('button', { name: 'Save' }).click();
  await page.getByText('capdag.toml was saved, but not committed').waitFor();
  await card.getByRole('alert').waitFor({ state: 'detached' });
});
