import assert from 'node:assert/strict';
import { chmodSync, existsSync, readFileSync, rmSync, symlinkSync, truncateSync } from 'node:fs';
import { describe, it } from 'node:test';

import { parse } from 'smol-toml';

import { setInToml } from '../../src/project/toml-edit.js';
import { Stage } from '../support/stage.js';

const LOUD = '[tests.loud]\nmachine = "[a -> upper -> b]"\n';

describe('capdag test', { concurrency: 2 }, () => {
  it('shows a difference as a diff, goes on, and updates the expected stdout', async (t) => {
    const stage = new Stage(t);
    const toml = `${LOUD}stdin = "a\\nb\\n"\nstdout = "A\\nC\\n" # why\n\n[tests.fails]\nmachine = "[a -> nope -> b]"\nexit = 1\n`;
    stage.write({ 'capdag.toml': toml });
    const diff = '--- expected stdout\n+++ stdout\n@@ -1,2 +1,2 @@\n A\n-C\n+B\n';
    (await stage.command(['test'])).gave(`✗ loud\n${diff}✓ fails\n`, 1);
    (await stage.command(['test', 'loud', '--update'])).failed(0, '1 updated');
    assert.equal(stage.read('capdag.toml'), toml.replace('"A\\nC\\n"', "'''\nA\nB\n'''"));
    const again = await stage.command(['test', 'loud', '--json']);
    again.gave('{"name":"loud","outcome":"passed","details":[]}\n');
  });

  it('compares result files, in a copy of the project that still finds what lies beside it', async (t) => {
    const stage = new Stage(t);
    const project = {
      'capdag.toml': `include = ["../ops/capdag.toml"]
        commands.litter.run = ["sh", "-c", "cat; touch litter; echo more >> log"]
        tests.t = { machine = "m.machine", args = ["in", "-o", "out/"], files = "want" }`,
      'm.machine': 'a -> litter -> b  b -> shout -> c',
      log: '',
      'in/a.txt': 'a',
      'in/sub/b.txt': 'b',
      'out/old.txt': 'from a run by hand',
      'want/a.c.txt': 'wrong',
      'want/gone.txt': '',
    };
    stage.write(
      Object.fromEntries(Object.entries(project).map(([name, text]) => [`p/${name}`, text])),
    );
    stage.write({ 'ops/capdag.toml': 'commands.shout.run = ["tr", "a-z", "A-Z"]' });
    const run = await stage.command(['test', '--config', 'p/capdag.toml']);
    run.failed(1, '1 failed');
    assert.match(
      run.stdout,
      /gone.txt is expected, but[^]*\n-wrong\n[^]*sub\/b.c.txt is not expected/,
    );
    assert.deepEqual(stage.files('p'), project);
    (await stage.shell('cd p; capdag test --update && capdag test').ended()).failed(0, '1 passed');
    assert.deepEqual(stage.files('p/want'), { 'a.c.txt': 'A', 'sub/b.c.txt': 'B' });
  });

  it('keeps its commands from large files, the repository and other working folders', async (t) => {
    const stage = new Stage(t);
    const real = {
      'p/capdag.toml': `include = ["../ops/capdag.toml"]
        commands.wreck = { run = ["./wreck.sh"], in = "void" }
        commands.build = { run = ["touch", "built"], cwd = "../server" }
        tests.t.machine = "[() -> wreck -> a] [a -> build -> b] [b -> litter -> c]"`,
      'p/wreck.sh':
        '#!/bin/sh -e\nrm -r data node_modules/*; echo x > alias; ! ls .git/ && ! ls ../.git/',
      'p/node_modules/pkg/index.js': '',
      'p/kept': 'kept',
      'p/.git/HEAD': '',
      '.git/HEAD': '',
      'ops/capdag.toml': 'commands.litter.run = ["touch", "litter"]',
      'server/Makefile': '',
    };
    stage.write({ ...real, 'p/data/big': '' });
    chmodSync(stage.path('p/wreck.sh'), 0o755);
    symlinkSync(stage.path('p/kept'), stage.path('p/alias'));
    truncateSync(stage.path('p/data/big'), 65 << 20);
    (await stage.command(['test', '--config', 'p/capdag.toml'])).gave('✓ t\n');
    for (const name of ['p/data/big', 'p/alias']) rmSync(stage.path(name));
    for (const [name, text] of Object.entries(real)) assert.equal(stage.read(name), text);
    assert.deepEqual(
      ['ops/litter', 'server/built'].filter((name) => existsSync(stage.path(name))),
      [],
    );
  });

  it('refuses a project that is too large to copy, until the test asks for a link', async (t) => {
    const stage = new Stage(t);
    const toml = `commands.links = { run = ["find", ".", "-type", "l"], in = "void" }
      [tests.t]\nmachine = "[() -> links -> l]"\nstdout = "./data\\n"\n`;
    stage.write({ 'capdag.toml': toml, 'data/big': '' });
    truncateSync(stage.path('data/big'), 2 ** 31);
    (await stage.command(['test'])).failed(1, 'more than 1 GiB', 'link = ["data"]');
    stage.write({ 'capdag.toml': `${toml}link = ["data/"]` });
    (await stage.command(['test'])).gave('✓ t\n');
  });

  it('never takes a failed run, or a secret, as what is expected', async (t) => {
    const stage = new Stage(t);
    const toml = `secrets = ["TOKEN"]
      commands.leak.run = ["printenv", "TOKEN"]
      commands.hang.run = ["sleep", "600"]
      tests.broken = { machine = "[a -> nope -> b]", files = "want" }
      tests.slow = { machine = "[a -> hang -> b]", stdin = "", timeout = 0.5 }
      tests.leak = { machine = "[a -> leak -> b]", stdin = "" }`;
    stage.write({ 'capdag.toml': toml, 'want/a': 'a' });
    const run = await stage.command(['test', '--update'], { env: { TOKEN: 'hunter2' } });
    run.failed(1, 'holds a secret');
    assert.match(run.stdout, /exited with 1, and not 0[^]*no cap `nope`[^]*timed out after 0.5 s/);
    assert.deepEqual(stage.files('.'), { 'capdag.toml': toml, 'want/a': 'a' });
  });

  it('keeps no path of its scratch folder as what is expected', async (t) => {
    const stage = new Stage(t);
    const machine = '[a -> upper -> u][a -> lower -> l]';
    stage.write({ 'capdag.toml': `[tests.two]\nmachine = "${machine}"\nstdin = "a"` });
    (await stage.command(['test', '--update'])).failed(1, 'paths in the scratch folder');
  });

  it('refuses a mistake before it runs anything', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'in/a.txt': 'a' });
    for (const [toml, code, words] of [
      ['', 2, 'has no tests'],
      [`${LOUD}stdot = ""`, 1, 'did you mean `stdout`?'],
      [`${LOUD}files = "."`, 1, 'holds the project'],
      [`${LOUD}files = "in"\nargs = ["in/*.txt"]`, 1, 'holds in/*.txt'],
      [`${LOUD}args = ["-o", "../out"]`, 1, 'below the project'],
      [`${LOUD}args = ["-o", "in/out"]\nlink = ["in"]`, 1, 'the folder of -o'],
    ] as const) {
      stage.write({ 'capdag.toml': toml });
      (await stage.command(['test', '--update'])).failed(code, words);
    }
    (await stage.command(['test', 'lout'])).failed(2, 'did you mean `loud`?');
  });

  it('leaves nothing behind when it is interrupted', async (t) => {
    const stage = new Stage(t);
    const mark = stage.path('started');
    stage.write({
      'capdag.toml': `commands.hang.run = ["sh", "-c", 'touch "$MARK"; sleep 600']
        tests.slow = { machine = "[a -> hang -> b]", stdin = "" }`,
    });
    const run = stage.spawn(['test'], { env: { MARK: mark } });
    assert.ok(await stage.eventually(() => existsSync(mark)));
    run.ctrlC();
    assert.equal((await run.ended()).code, 130);
  });

  it('sets any text in a table of any form, and keeps the rest of the file', (t) => {
    const stage = new Stage(t);
    const file = stage.path('c.toml');
    for (const toml of [
      '# kept\n[tests.a]\nmachine = "stdout"\n"stdout" = """\nold ""\\" \n""" # kept\n[tests.b]\nstdout = \'\'',
      '\ufeff# kept\r\n[tests.a]\r\nargs = [\r\n  "x",\r\n] # kept\r\n\r\n[other]\r\n',
      '# kept\ntests.a.machine = "m" # kept',
      '# kept\n[tests]\na = { machine = "m" } # kept',
    ]) {
      for (const value of ['', "it's\n", "\n'a'\n'", 'a\r\nb\\\n"""\x7f\0', "'''\né"]) {
        stage.write({ 'c.toml': toml });
        setInToml(file, ['tests', 'a', 'stdout'], value);
        const text = readFileSync(file, 'utf8');
        assert.equal(
          parse(text.replace('\ufeff', '').replaceAll('\r\n', '\n')).tests['a'].stdout,
          value,
        );
        assert.equal(text.match(/# kept/g).length, 2);
        assert.equal(/^\ufeff([^\n]*\r\n)+$/.test(text), toml.startsWith('\ufeff'));
      }
    }
  });
});
