import { test } from 'node:test';

import { Stage } from '../support/stage.js';

test("a crashed cartridge's cause is shown, and its stack is not", async (t) => {
  const stage = new Stage(t);
  stage.write({ 'broken.mjs': 'const deep = (n) => (n ? deep(n - 1) : null.cause); deep(20);' });
  (await stage.run('a -> upper -> b', ['--dev-bin', 'broken.mjs'])).failed(1, "reading 'cause'");
});
