import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';

import { chromium } from 'playwright-core';

const QUIET = ['--disable-quic', '--disable-background-networking', '--disable-component-update'];

/** Runs `work` with a Chromium that has already started. */
export async function withBrowser(work) {
  const executablePath = execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim();
  const browser = await chromium.launch({ executablePath, args: QUIET });
  try {
    return await work(browser);
  } finally {
    await browser.close();
  }
}

/** Runs `work` with the address and the pid of `capdag ui`, which serves the bench's folder. */
export async function withUi(bench, work) {
  const server = bench.start('exec capdag ui --port 0 --no-open', ['ignore', 'pipe', 'ignore']);
  const ended = once(server, 'exit');
  try {
    for await (const line of createInterface(server.stdout))
      return await work(new URL(line), server.pid);
    throw new Error('capdag ui printed no address');
  } finally {
    server.kill();
    await ended;
  }
}
