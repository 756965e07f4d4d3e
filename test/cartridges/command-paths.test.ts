import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';

import { rawItem } from 'capdag/sdk';

import { CommandRunner } from '../../cartridges/commands/runner.js';
import { ProgramStarter } from '../../src/process/program-starter.js';
import { Reaper } from '../../src/process/reaper.js';
import { readCommand } from '../../src/project/commands/table.js';
import { parseToml } from '../../src/project/toml-file.js';
import { Stage } from '../support/stage.js';

test("no name or extension from a host leads out of a command's scratch folder", async (t) => {
  const [stage, reaper] = [new Stage(t), new Reaper()];
  t.after(() => reaper.close());
  const table = parseToml(
    'capdag.toml',
    'copy = { run = ["cat", "{input}"], in = "md", out = "void" }',
  );
  const runner = new CommandRunner(
    readCommand(table, 'copy', stage.dir),
    new ProgramStarter(reaper),
  );
  let folders = 0;
  const call = {
    meta: { filename: '../escaped' },
    wiring: { constants: [], extension: 'x/../../escaped' },
    scratch: () => join(stage.dir, String(folders++)),
    signal: new AbortController().signal,
    log() {},
    started() {},
  };
  await runner.run([rawItem('text')], {}, call);
  assert.deepEqual(stage.files('.'), { '0/input.md': 'text' });
});

test("an output of the `same` type has its own input's extension among files of several", async (t) => {
  const stage = new Stage(t);
  stage.write({
    'in/a.jpg': 'a',
    'in/b.png': 'b',
    'texts/a.md': 'a',
    'texts/b.csv': 'b',
    'capdag.toml': `[commands.named]
      run = ["sh", "-c", 'basename "$0" > "$0"', "{output}"]
      out = "same"`,
  });
  (await stage.run('file -> named -> n', ['in', '-o', 'out'])).failed(0);
  assert.deepEqual(Object.values(stage.files()), ['output.jpg\n', 'output.png\n']);
  (await stage.run('file -> named -> n', ['texts'])).gave('output.md\noutput.csv\n');
});
