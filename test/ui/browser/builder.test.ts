import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { test, type TestContext } from 'node:test';

import { modelServer, type Scripted, writes } from '../../assist/build/model-server.js';
import { openProject } from './browser.js';

const SHOUT = 'text -> upper -> loud\n';
const QUIET = 'text -> lower -> loud\n';

async function openBuilder(t: TestContext, script: Scripted[], files = {}, path = '/files') {
  const model = await modelServer(t, 'openai', script);
  const options = { env: { OPENAI_BASE_URL: model.baseUrl }, refusals: [409], isTrusted: false };
  const opened = await openProject(t, { 'samples/words.txt': 'Hello\n', ...files }, path, options);
  await opened.page.getByRole('button', { name: 'Builder' }).click();
  const panel = opened.page.getByRole('complementary', { name: 'Builder' });
  const press = (name: string) => panel.getByRole('button', { name, exact: true }).click();
  await press('Trust this project');
  await panel.getByLabel('Sample 1').fill('samples/words.txt');
  return { ...opened, ...model, panel, press };
}

test('a job is described, allowed, changed and applied, across a reload', async (t) => {
  const toml = '[commands.loud]\nrun = ["tr", "a-z", "A-Z"]\n';
  const [calls, last] = writes('text -> loud -> shouted\n', { 'capdag.toml': toml });
  let goOn = () => {};
  const midway = () => new Promise<void>((resolve) => (goOn = resolve));
  const script = [{ ...calls, text: 'Use <b>tr</b>.', midway }, last, ...writes(QUIET)];
  const { page, panel, press, stage, requests, told } = await openBuilder(t, script);
  await panel.getByLabel('What should it do?').fill('shout');
  await panel.getByText(/Your words, samples\/words\.txt.* at http:\/\/127/).waitFor();
  assert.equal(requests.length, 0);
  await press('Build');
  await panel.getByText('Use <b>tr</b>.').waitFor();
  goOn();

  await panel.getByText('run = ["tr", "a-z", "A-Z"]').waitFor();
  await page.reload();
  await press('Run it');
  await panel.getByRole('region', { name: 'Result' }).getByText('HELLO').waitFor();
  await panel.getByLabel('What should be different?').fill('quietly');
  await page.keyboard.press('Control+Enter');
  await panel.getByLabel('Changes to shout.machine').getByText('lower').waitFor();
  assert.match(told(2), /quietly/);
  assert.ok(!existsSync(stage.path('shout.machine')));

  await press('Apply');
  await page.waitForURL('**/files/shout.machine');
  await panel.getByText('Wrote 4 files').waitFor();
  assert.equal(stage.read('shout.machine'), QUIET);
  (await stage.command(['test'])).gave('✓ shout\n');
});

test('a change to the open machine can be stopped, and overwrites no later edit', async (t) => {
  const script: Scripted[] = [...writes(SHOUT), { text: 'Let me think', end: 'hangs' }];
  const files = { 'shout.machine': QUIET };
  const { panel, press, stage } = await openBuilder(t, script, files, '/files/shout.machine');
  await panel.getByLabel('What should be different?').fill('louder');
  await press('Build');
  await press('Send');
  await panel.getByRole('region', { name: 'Result' }).waitFor();
  await panel.getByLabel('What should be different?').fill('louder still');
  await press('Change it');
  await panel.getByText('Let me think').waitFor();
  await press('Stop');

  await panel.getByText('You can still apply the last draft').waitFor();
  stage.write({ 'shout.machine': `# Mine\n${QUIET}` });
  await press('Apply');
  await panel.getByText('shout.machine has changed since the build began').waitFor();
  assert.equal(stage.read('shout.machine'), `# Mine\n${QUIET}`);
  assert.ok(!existsSync(stage.path('capdag.toml')));
  await press('Discard');
  await panel.getByRole('button', { name: 'Build', exact: true }).waitFor();
});

test('in an empty project with no key, it says how to set one', async (t) => {
  const { page } = await openProject(t, {}, '/files');
  await page.getByRole('button', { name: 'Builder' }).click();
  await page.getByText('ANTHROPIC_API_KEY=… capdag ui').waitFor();
});
