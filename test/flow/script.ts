import { test } from 'node:test';

import { Stage } from '../support/stage.js';
import { IMPORT } from './support.js';

const PRELUDE = `${IMPORT}const runtime = process.argv[2];
const range = (count) => Array.from({ length: count }, (_, n) => n);
const same = (item) => item;
const tell = (error) => console.log(error.errors?.map((e) => [e.kind, e.node, e.worker, e.message].join(' | ')).join('\\n') ?? error.message);
`;

/** Runs a program that uses the library. */
export function start(t, runtime, script, files = {}, options = {}) {
  const stage = new Stage(t);
  stage.write({ 'main.mjs': PRELUDE + script, ...files });
  return stage.shell(`exec "$NODE" main.mjs ${runtime}`, options);
}

export function onWorkers(name, body) {
  for (const runtime of ['threads', 'processes']) {
    test(`${name} (${runtime})`, (t) => body((...args) => start(t, runtime, ...args), runtime));
  }
}
