import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { after, type TestContext } from 'node:test';

import { type Browser, chromium } from 'playwright-core';

import { Stage, type StartOptions } from '../../support/stage.js';
import { Served } from '../served.js';

const QUIET = ['--disable-quic', '--disable-background-networking', '--disable-component-update'];
let launched: Promise<Browser> | undefined;
after(async () => (await launched)?.close());

/** A tab of its own. The test fails on an error in its console, other than a refusal in `refusals`. */
export async function newPage(t: TestContext, refusals: number[] = []) {
  const executablePath = execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim();
  const browser = await (launched ??= chromium.launch({ executablePath, args: QUIET }));
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 } });
  const errors: string[] = [];
  context.on('weberror', (each) => errors.push(String(each.error().stack)));
  context.on('console', (message) => {
    const status = Number(/responded with a status of (\d+)/.exec(message.text())?.[1]);
    if (message.type() === 'error' && !refusals.includes(status)) errors.push(message.text());
  });
  t.after(async () => {
    await context.close();
    assert.deepEqual(errors, []);
  });
  return context.newPage();
}

interface Options extends StartOptions {
  readonly isTrusted?: boolean;
  readonly refusals?: number[];
}

/** Serves a project with these files, and opens the page at `path`. */
export async function openProject(
  t: TestContext,
  files: Record<string, string | Buffer>,
  path = '/',
  { isTrusted = true, refusals, ...options }: Options = {},
) {
  // Made first, so that it is closed before its server.
  const page = await newPage(t, refusals);
  const stage = new Stage(t);
  stage.write(files);
  const served = await Served.start(stage, [], options);
  if (isTrusted) await served.trusted();
  await page.goto(`${served.origin}${path}#token=${served.token}`);
  return { page, stage, served };
}
