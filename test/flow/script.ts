import { test } from 'node:test';

import { Stage } from '../support/stage.js';
import { IMPORT } from './support.js';

const PRELUDE = `${IMPORT}const runtime = process.argv[2];
const module = new URL('work.mjs', import.meta.url);
Object.assign(globalThis, await import(module));
const range = (count) => Array.from({ length: count }, (_, n) => n);
const tell = (error) => console.log(error.errors?.map((e) => [e.kind, e.node, e.worker, e.message].join(' | ')).join('\\n') ?? error.message);
`;

/**
 * Runs a program that uses the library. What stands above a line of `---` is its `module`, whose
 * exports it has as globals.
 */
export function start(t, runtime, text, files = {}, options = {}) {
  const stage = new Stage(t);
  const [script, work = ''] = text.split(/^ *---$/m).reverse();
  stage.write({
    'main.mjs': PRELUDE + script,
    'work.mjs': `${IMPORT}export const same = (item) => item;\n${work}`,
    ...files,
  });
  return stage.shell(`exec "$NODE" main.mjs ${runtime}`, options);
}

export function onWorkers(name, body) {
  for (const runtime of ['threads', 'processes']) {
    test(`${name} (${runtime})`, (t) => body((...args) => start(t, runtime, ...args), runtime));
  }
}
