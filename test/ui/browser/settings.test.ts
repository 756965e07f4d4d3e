import assert from 'node:assert/strict';
import { test } from 'node:test';

import { getSession } from '../../../src/ui/api/session.js';
import { openProject } from './browser.js';

test('the interpreter is chosen, and trust is taken back', async (t) => {
  const { page, stage, served } = await openProject(t, {}, '/settings');
  const python = page.getByRole('region', { name: 'Python' });
  await python.getByText(/^Python 3\./).waitFor();
  await python.getByLabel('Interpreter').fill('no-such-python');
  await page.keyboard.press('Enter');
  await python.getByText('there is no such program').waitFor();
  assert.equal(stage.read('capdag.toml'), 'python = "no-such-python"\n');
  await page.getByRole('button', { name: 'Stop trusting it' }).click();
  await python.getByText('is not started until you trust').waitFor();
  assert.equal((await served.call(getSession, {})).isTrusted, false);
});

test('the Environment tab says what is missing, and sees it come', async (t) => {
  const files = {
    'capdag.toml': 'modules = ["caps.py"]\n[commands.gone]\nrun = ["no-such-program"]\n',
    'caps.py': 'import extra\ndef f(text): return text',
    'm.machine': 'a -> gone -> b\n',
  };
  const { page, stage } = await openProject(t, files, '/files/m.machine', { isTrusted: false });
  await page.getByRole('tab', { name: 'Environment' }).click();
  const panel = page.getByRole('tabpanel', { name: 'Environment' });
  await panel.getByRole('row', { name: /Missing no-such-program/ }).waitFor();
  await panel.getByRole('button', { name: 'Trust this project' }).click();
  await panel.getByRole('row', { name: /Missing extra/ }).waitFor();
  stage.write({ 'extra.py': '' });
  await panel.getByRole('button', { name: 'Check again' }).click();
  await panel.getByText('1 missing.').waitFor();
});

test('capdag.toml is checked as it is typed', async (t) => {
  const { page } = await openProject(t, { 'capdag.toml': '' }, '/files/capdag.toml');
  await page.getByText('No problems.').waitFor();
  await page.locator('.text-pane .cm-content').fill('pyton = "x"');
  await page.getByRole('list', { name: 'Problems' }).getByText('did you mean').waitFor();
});
