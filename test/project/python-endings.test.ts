import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { Stage } from '../support/stage.js';
import { doc } from './commands-rig.js';
import { lines, NEEDS_PYTHON, withPython } from './python-rig.js';

describe('a Python call', { concurrency: 2, ...NEEDS_PYTHON }, () => {
  it('is retried unless its exception blames the input', async (t) => {
    const stage = withPython(
      new Stage(t),
      `class Bad(Exception):
          failure_class, code = "input", "NO_GOOD"
      seen = []
      def flaky(text):
          seen.append(text)
          if text == "bad":
              raise Bad("never")
          if seen.count(text) == 1:
              raise SystemExit("not yet")
          return f"{text} {seen.count(text)} {seen.count('bad')}"`,
    );
    const machine = 'l -> flaky{retry=2, backoff=0.01} -> (ok, error=failed)';
    (await stage.run(machine, ['--lines', '-o', 'out'], lines('bad\ngood\n'))).failed(3);
    const all = Object.values(stage.files()).join('');
    assert.match(all, /"class":"input","code":"NO_GOOD"/);
    assert.match(all, /good 2 1/);
  });

  it('is interrupted at its timeout, which does not count the wait for its turn', async (t) => {
    const stage = withPython(
      new Stage(t),
      `import signal, time
      print("loading")
      def work(text):
          if text == "deaf":
              signal.signal(signal.SIGUSR2, signal.SIG_IGN)
          try:
              time.sleep(600 if text in ("slow", "deaf") else 0)
          finally:
              print("left", text)
          return text`,
    );
    const run = await stage.run(
      'l -> work{timeout=1} -> w',
      ['--lines', '--keep-going'],
      lines('slow\na\ndeaf\nb\n'),
    );
    assert.equal(run.stdout, 'a\nb\n');
    assert.match(run.stderr, /left slow[^]*started anew[^]*loading/);
    assert.equal(run.stderr.match(/loading/g)!.length, 2);
  });

  it('that is stuck in a key farm fails the run, since its state is lost', async (t) => {
    const stage = withPython(
      new Stage(t),
      `import signal, time
      seen = []
      def nth(row: dict) -> int:
          seen.append(row)
          if "deaf" in row:
              signal.signal(signal.SIGUSR2, signal.SIG_IGN)
              time.sleep(600)
          return len(seen)`,
    );
    stage.write({ 'd.toml': '[steps.n]\nworkers = 2\nemit = "key"\nkey = "k"' });
    const run = await stage.run(
      'l -> nth{timeout=0.5} -> n',
      ['--lines', '--keep-going', '--deploy', 'd.toml'],
      lines('{"k":1}\n{"k":1,"deaf":1}\n{"k":1}\n'),
    );
    run.failed(1, 'the state of its keys is lost');
    assert.equal(run.stdout, '1\n');
  });

  it('that kills Python is the only one dropped', async (t) => {
    const stage = withPython(
      new Stage(t),
      `import os
      def risky(text):
          if text == "b":
              os._exit(7)
          return text`,
    );
    const run = await stage.run(
      'l -> risky -> r',
      ['--lines', '--keep-going'],
      lines('a\nb\nc\nd\n'),
    );
    assert.equal(run.stdout, 'a\nc\nd\n');
    assert.match(run.stderr, /status 7/);
  });

  it('overlaps with others if it is async', async (t) => {
    const stage = withPython(
      new Stage(t),
      `import asyncio
      arrived, all_here = [], asyncio.Event()
      async def meet(text):
          arrived.append(text)
          if len(arrived) == 3:
              all_here.set()
          await all_here.wait()
          yield text`,
    );
    (await stage.run('l -> meet -> m', ['--lines'], lines('a\nb\nc\n'))).gave('a\nb\nc\n');
  });

  it('may be a feed that waits, while other functions of the file go on', async (t) => {
    const stage = withPython(
      new Stage(t),
      `import time
      log = open("log", "w")
      def ticks():
          yield "tick"
          time.sleep(600)
      def shout(text):
          log.write("unflushed")
          return text.upper()`,
    );
    const run = stage.start('() -> ticks -> t\nt -> shout -> s');
    assert.equal(await run.line(), 'TICK');
    run.ctrlC();
    (await run.ended()).gave('TICK\n', 130);
    assert.equal(stage.read('log'), 'unflushed');
  });

  it('is closed when its endless output is no longer wanted', async (t) => {
    const stage = withPython(
      new Stage(t),
      `def forever(text):
          try:
              while True:
                  yield text
          finally:
              open("closed", "w").close()
      def shout(text): return text.upper()`,
    );
    const machine = 'doc -> forever -> f\nf -> shout -> s\n(s, n=2) -> take -> t';
    (await stage.run(machine, doc('a'))).gave('A\nA\n');
    assert.equal(stage.read('closed'), '');
  });

  // The stage fails a test that leaves a process behind.
  for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
    it(`leaves no process after ${signal}`, async (t) => {
      const stage = withPython(
        new Stage(t),
        `import subprocess
      def hang(text):
          try:
              child = subprocess.Popen(["sleep", "600"])
              print("begun")
              child.wait()
          finally:
              open("cleaned", "w").close()`,
      );
      const run = stage.start('doc -> hang -> h', doc('a'));
      await run.stderrShows('begun');
      run.signal(signal);
      await run.ended();
      assert.ok(await stage.eventually(() => stage.survivors().length === 0));
      if (signal === 'SIGTERM') assert.equal(stage.read('cleaned'), '');
    });
  }
});
