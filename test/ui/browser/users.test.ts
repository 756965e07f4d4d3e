import assert from 'node:assert/strict';
import { test } from 'node:test';

import type { Page } from 'playwright-core';

import { attempt, PASSWORD, roleOf, sessionOf, user } from '../accounts.js';
import { openProject } from './browser.js';

const button = (page: Page, name: string | RegExp) =>
  page.getByRole('button', { name, exact: true });

async function signIn(page: Page, name: string, password = PASSWORD) {
  await page.getByRole('heading', { name: 'Sign in to capdag' }).waitFor();
  await page.getByLabel('Name').fill(name);
  await page.getByLabel('Password').fill(password);
  await page.keyboard.press('Enter');
}

async function signOut(page: Page) {
  await button(page, /^Account: /).click();
  await button(page, 'Sign out').click();
}

test('an admin adds users, changes them and removes them', async (t) => {
  const { page, served } = await openProject(t, {}, '/users', { refusals: [400] });
  await page.getByText('There are no accounts yet').waitFor();
  await page.getByText('as good as a shell on this host').waitFor();
  for (const name of ['ops', 'analyst']) {
    await button(page, 'Add a user').click();
    await page.keyboard.type(name);
    await page.getByLabel('Password').fill(PASSWORD);
    await page.keyboard.press('Enter');
    await page.getByRole('dialog').waitFor({ state: 'detached' });
  }
  await page.getByLabel('Role of ops').selectOption('viewer');
  await page.getByRole('alert').getByText('ops is the last admin').waitFor();
  assert.equal(await page.getByLabel('Role of ops').inputValue(), 'admin');

  const inRow = (name) => page.getByRole('row', { name: /analyst/ }).getByRole('button', { name });
  const session = await sessionOf(served, 'analyst');
  assert.equal(await roleOf(served, session), 'viewer');
  await page.getByLabel('Role of analyst').selectOption('member');
  await inRow('Sessions and tokens').click();
  await page.getByText('Session from 127.0.0.1').waitFor();
  assert.equal(await roleOf(served, session), 'member');
  await button(page, 'Revoke').click();
  await page.getByText('There is no session').waitFor();
  assert.equal(await roleOf(served, session), 401);
  await page.keyboard.press('Escape');

  await inRow('Reset password').click();
  await page.keyboard.type('another one\n');
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  await sessionOf(served, 'analyst', 'another one');
  await inRow('Remove').click();
  await page.getByRole('dialog').getByRole('button', { name: 'Remove' }).click();
  await inRow('Remove').waitFor({ state: 'detached' });
  assert.equal((await attempt(served, 'analyst', 'another one')).status, 401);
});

test('a viewer signs in, looks after their account, and signs out of every tab', async (t) => {
  const { page, stage, served } = await openProject(t, {}, '/users', { refusals: [401] });
  await user(stage, 'add analyst');
  await signOut(page);
  await signIn(page, 'analyst', 'wrong');
  await page.getByText('the name or the password is wrong').waitFor();
  await signIn(page, 'analyst');
  await page.getByText('This screen needs the role admin').waitFor();
  assert.equal(await page.getByRole('link', { name: 'Users' }).count(), 0);

  await button(page, 'Account: analyst').click();
  await page.getByLabel('Current password').fill(PASSWORD);
  await page.getByLabel('New password').fill('another one');
  await page.getByLabel('The same again').fill('another two');
  assert.equal(await page.getByLabel('The same again').and(page.locator(':invalid')).count(), 1);
  await page.getByLabel('The same again').fill('another one');
  await button(page, 'Change password').click();
  await page.getByText('Your password is changed').waitFor();
  await page.getByLabel('Label of a new API token').fill('reports');
  await button(page, 'Create API token').click();
  const token = await page.getByText(/^capdag_/).innerText();
  assert.equal(await roleOf(served, token), 'viewer');
  await page
    .getByRole('row', { name: /reports/ })
    .getByRole('button')
    .click();
  await page.getByText(/^capdag_/).waitFor({ state: 'detached' });
  assert.equal(await roleOf(served, token), 401);

  const session = await page.evaluate(() => localStorage.getItem('capdag.token'));
  const other = await page.context().newPage();
  await other.goto(page.url());
  await signOut(other);
  await signIn(page, 'analyst', 'another one');
  await button(other, 'Account: analyst').waitFor();
  assert.equal(await roleOf(served, session!), 401);
});

test("a draft outlasts its author's session, and is not shown to the next user", async (t) => {
  const files = { 'notes.txt': 'saved' };
  const { page, stage } = await openProject(t, files, '/files/notes.txt', { refusals: [401] });
  await Promise.all(['ops', 'analyst'].map((name) => user(stage, `add ${name} --role member`)));
  const text = page.locator('.cm-content');
  await signOut(page);
  await signIn(page, 'ops');
  await button(page, 'Account: ops').waitFor();
  await text.fill('a draft');
  await page.evaluate(() => sessionStorage.setItem('form', 'typed'));
  await user(stage, 'token ops --revoke all');
  await signIn(page, 'analyst');
  await button(page, 'Account: analyst').waitFor();
  assert.equal(await text.innerText(), 'saved');
  assert.equal(await page.evaluate(() => sessionStorage.getItem('form')), null);
  await signOut(page);
  await signIn(page, 'ops');
  await button(page, 'Account: ops').waitFor();
  assert.equal(await text.innerText(), 'a draft');
});
