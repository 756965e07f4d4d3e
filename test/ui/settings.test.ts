import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { test } from 'node:test';

import { getEnvironment, getPython, setPython } from '../../src/ui/api/settings.js';
import { Stage } from '../support/stage.js';
import { Served } from './served.js';

test('the interpreter is set in capdag.toml, whose other text stays', async (t) => {
  const stage = new Stage(t);
  const served = await Served.start(stage);
  await served.call(setPython, { python: 'python3' });
  assert.equal(stage.read('capdag.toml'), 'python = "python3"\n');
  assert.deepEqual(await served.call(getPython, {}), { written: 'python3', program: 'python3' });
  await served.trusted();
  assert.match((await served.call(getPython, {})).found!.detail, /^Python 3\./);

  const config = '\ufeff# Ours\r\nsecrets = []\r\n\r\n[commands.a]\r\nrun = ["cat"]  # why\r\n';
  stage.write({ 'capdag.toml': config });
  for (const python of ['no "such" python', 'true']) {
    await served.call(setPython, { python });
    const { written, found } = await served.call(getPython, {});
    assert.deepEqual([written, found!.state], [python, 'missing']);
  }
  await served.call(setPython, { python: '' });
  assert.equal(stage.read('capdag.toml'), config);
});

test("a machine's programs, imports and variables are listed, and none of them is run", async (t) => {
  const stage = new Stage(t);
  stage.write({
    'capdag.toml': `modules = ["caps.py"]
      secrets = ["TOKEN", "SPARE"]
      commands.gone = { run = ["no-such-program"], env = { A = "{env.SET}" } }
      commands.script.run = ["sh", "-c", "cd /; if true; then cat | no-such-filter; fi"]
      commands.unused.run = ["never-needed"]`,
    'caps.py': `import os, json, no_such_package.part\nfrom lib import helper\nopen("ran", "w")
try:\n  import no_such_extra\nexcept ImportError:\n  pass\ndef f(text): return os.environ["MODEL"]`,
    'lib/helper.py': 'def g():\n  import no_such_other',
  });
  const served = await Served.start(stage, [], { env: { SET: 'its-value' } });
  const text =
    'a -> gone -> b\nb -> script -> c\n(c, headers={"k": "{env.TOKEN}"}) -> fetch -> d\nd ->';
  const listed = async () => {
    const { needs, notLoaded } = await served.call(getEnvironment, { path: 'm.machine', text });
    assert.doesNotMatch(JSON.stringify(needs), /its-value/);
    return [
      ...needs.map(({ state, name, neededBy }) => `${state} ${name} ${neededBy}`),
      ...notLoaded,
    ].sort();
  };
  const ofSteps = [
    ...['missing no-such-program gone', 'missing TOKEN fetch', 'unsure SPARE secrets'],
    ...['unsure no-such-filter script', 'found sh script', 'found cat script', 'found SET gone'],
  ];
  assert.deepEqual(await listed(), [...ofSteps, 'caps.py'].sort());
  await served.trusted();
  const ofModules = [
    ...['found python3 caps.py', 'missing MODEL caps.py', 'missing no_such_package caps.py'],
    ...['missing no_such_other lib/helper.py', 'unsure no_such_extra caps.py'],
  ];
  assert.deepEqual(await listed(), [...ofSteps, ...ofModules].sort());
  assert.ok(!existsSync(stage.path('ran')));

  stage.write({ 'capdag.toml': 'modules = ["caps.mjs"]', 'caps.mjs': 'import "no-such-package";' });
  const { needs } = await served.call(getEnvironment, { path: 'm.machine', text: 'a -> f -> b' });
  assert.deepEqual(
    needs.map(({ state, name }) => [state, name]),
    [['missing', 'caps.mjs']],
  );
  assert.match(needs[0].detail, /no-such-package/);
});
