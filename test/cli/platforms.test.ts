import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { NEEDS_TERMINAL } from '../support/needs.js';
import { Stage } from '../support/stage.js';

/** Has the command see another system. */
function pretending(stage: Stage, code: string) {
  stage.write({ '../system.cjs': code });
  return { NODE_OPTIONS: `--require ${stage.root}/system.cjs` };
}

describe('other systems and surroundings', { concurrency: 2 }, () => {
  it('with no home, only what keeps state is refused', async (t) => {
    const stage = new Stage(t);
    const noHome = "require('os').homedir = () => { throw new Error('ENOENT'); };";
    const env = { ...pretending(stage, noHome), CAPDAG_HOME: '' };
    assert.match((await stage.command(['caps'], { env })).stdout, /upper/);
    const run = (...flags) => stage.run('a -> upper -> b', ['--input', 'a=x', ...flags], { env });
    (await run()).gave('X');
    (await run('--resume')).failed(1, 'set CAPDAG_HOME');
    (await stage.run('a -> uper -> b', [], { env })).failed(1, 'did you mean');
  });

  it("a FIFO is read to its end in macOS's way too, and a stop ends the wait for it", async (t) => {
    const stage = new Stage(t);
    const env = pretending(
      stage,
      "Object.defineProperty(process, 'platform', { value: 'darwin' });",
    );
    stage.fifo('pipe');
    const run = stage.start('l -> upper -> u', ['pipe', '--lines'], { env });
    await stage.shell('echo a > pipe').ended();
    (await run.ended()).gave('A\n');
    const waiting = stage.start('l -> upper -> u', ['pipe', '--lines'], { env });
    const writer = stage.shell('exec cat > pipe', { stdin: 'open' });
    writer.send('b\n');
    await waiting.line();
    waiting.ctrlC();
    (await waiting.ended()).gave('B\n', 130);
  });

  it('Windows is refused', async (t) => {
    const stage = new Stage(t);
    const env = pretending(
      stage,
      "Object.defineProperty(process, 'platform', { value: 'win32' });",
    );
    (await stage.command(['caps'], { env })).failed(1, 'WSL');
  });

  it('a run whose results go to files outlives its terminal', NEEDS_TERMINAL, async (t) => {
    const stage = new Stage(t);
    stage.write({ 'capdag.toml': 'commands.wait.run = ["sh", "-c", "touch began; cat gate"]' });
    stage.fifo('gate');
    const run = `capdag run '[d -> wait -> w][w -> upper -> u][w -> lower -> l]' --input d=x -o out; echo $? > status`;
    stage.write({ 'job.sh': run });
    await stage.terminal('setsid bash job.sh & until [ -e began ]; do sleep 0.05; done').ended();
    await stage.shell('echo Ok > gate').ended();
    await stage.eventually(() => stage.files('.').status);
    assert.deepEqual(
      [stage.read('status'), Object.values(stage.files())],
      ['0\n', ['ok\n', 'OK\n']],
    );
  });
});
