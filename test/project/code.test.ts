import assert from 'node:assert/strict';
import { chmodSync } from 'node:fs';
import { relative } from 'node:path';
import { describe, it } from 'node:test';

import { CommandCode } from '../../src/project/commands/code.js';
import { readCommand } from '../../src/project/commands/table.js';
import { withImports } from '../../src/project/code/imports.js';
import { readToml } from '../../src/project/toml-file.js';
import { Stage } from '../support/stage.js';
import { doc, sh, stageWith } from './commands-rig.js';

const namesIn = (stage: Stage, files: readonly string[]) =>
  files.map((file) => relative(stage.dir, file)).sort();
const empty = (names: string[]) => Object.fromEntries(names.map((name) => [name, '']));

describe('the code behind a cap', () => {
  it('is, for a command, its program and each file that its words name', async (t) => {
    const words = [
      './tool',
      'a b',
      '--rules=c',
      '-fd',
      '@e',
      'png:f',
      '{g}',
      '{h}',
      '{value}',
      'folder',
      'awk -f "j k" < l >> log; true',
    ];
    const stage = stageWith(t, { all: [words, 'args = { g = "g", h = "unused" }'] });
    const named = ['a b', 'c', 'd', 'e', 'f', 'g', 'h', 'i', 'j k', 'l', 'tool'];
    stage.write(empty([...named, 'unused', 'log', 'folder/x']));
    chmodSync(stage.path('tool'), 0o755);
    const definition = readCommand(
      readToml(stage.path('capdag.toml')).table('commands'),
      'all',
      stage.dir,
    );
    const codeOf = (changes, given = {}) =>
      new CommandCode({ ...definition, ...changes }).with(given);
    const { files, folders, text } = await codeOf({}, { h: 'h', value: 'i' });
    assert.deepEqual([namesIn(stage, files), namesIn(stage, folders)], [named, ['folder']]);
    assert.notEqual((await codeOf({ run: ['./tool'] })).text, text);
    assert.equal((await codeOf({ concurrency: 99, timeout: 1 })).text, text);
  });

  const REACHED = [
    [['python3', '-m', 'kit.job'], { 'kit/job/__main__.py': 'import util', 'util.py': '' }],
    [['python3', '-c', 'import os; import job'], { 'src/job.py': '' }],
    [['node', '-e', "require('./a.cjs')"], { 'a.cjs': '' }],
    [['make', 'all'], { Makefile: 'all:\n\tsh build.sh', 'build.sh': '' }],
    [['npm', 'test'], { 'package.json': '{"scripts":{"test":"node t.js"}}', 't.js': '' }],
    [['pytest', '.'], { 'tests/test_a.py': '', 'other.py': '' }],
    [['cat'], { 'uv.lock': '', 'package-lock.json': '' }],
    [['jq', '.'], {}],
    [['tr', '/', '..'], {}],
    [
      ['sh', 'bin/main'],
      {
        'bin/main': '#!/bin/sh\n# see notes.txt\n. "$(dirname "$0")/lib.sh"; echo >> log; wc log',
        'bin/lib.sh': 'python3 -m job < table.csv; for f in more/*.sh; do . "$f"; done',
        'job.py': 'subprocess.run("ruby r.rb"); open("words.txt"); open("log", "a")',
        'r.rb': "require_relative 's'",
        ...empty(['s.rb', 'table.csv', 'more/x.sh', 'words.txt']),
      },
    ],
    [
      ['python3', 'a.py'],
      { 'a.py': 'import_module("b"); import_module(f"p.{n}")', ...empty(['b.py', 'p/c.py']) },
    ],
    [['node', 'a.mjs'], { 'a.mjs': '(name) => import(`./p/${name}.mjs`)', 'p/c.mjs': '' }],
  ];
  for (const [run, reached] of REACHED) {
    it(`takes in what \`${run.join(' ')}\` reaches, and no more`, async (t) => {
      const stage = stageWith(t, { it: run });
      stage.write({ ...empty(['other.py', 'notes.txt', 'log']), ...reached });
      const table = readToml(stage.path('capdag.toml')).table('commands');
      const { files, folders } = await new CommandCode(readCommand(table, 'it', stage.dir)).with(
        {},
      );
      const inProject = namesIn(stage, [...files, ...folders]).filter(
        (name) => !name.startsWith('..'),
      );
      assert.deepEqual([inProject, folders], [Object.keys(reached).sort(), []]);
    });
  }

  it('follows the imports of JavaScript and Python, and stops at packages', (t) => {
    const stage = new Stage(t);
    const js = {
      'a.mjs':
        "import './b.mjs'; export * from \"pkg\"; import 'node:fs'; () => import(`./lib/c.cjs`);",
      'b.mjs': "import a from './a.mjs'; import gone from './gone.mjs';",
      'lib/c.cjs': "require('./d'); require('../e.json');",
      'lib/d.js': '',
      'e.json': '{}',
      'node_modules/pkg/package.json': '{}',
    };
    const python = {
      'main.py': 'import os, one\ndef f():\n    from kit.two import (\n  x)',
      'one.py': '',
      'kit/__init__.py': '',
      'kit/two.py': 'from . import three',
      'kit/three.py': '',
    };
    stage.write({
      ...js,
      ...python,
      ...empty(['node_modules/pkg/index.js', 'other.mjs', 'other.py']),
    });
    for (const files of [js, python].map(Object.keys)) {
      assert.deepEqual(namesIn(stage, withImports([stage.path(files[0]!)])), files.sort());
    }
  });

  it('takes in what a module loads by a computed name', async (t) => {
    const stage = new Stage(t);
    stage.write({
      'a.mjs':
        "const { mark } = await import(['.', 'mark.mjs'].join('/')); export const a = (text) => text + mark;",
      'b.cjs':
        "const mark = require(['.', 'mark.json'].join('/')); exports.b = (text) => text + mark;",
    });
    const flags = [...doc('x'), '--module', 'a.mjs', '--module', 'b.cjs', '--resume'];
    for (const [a, b] of ['11', '21', '22']) {
      stage.write({ 'mark.mjs': `export const mark = ${a};`, 'mark.json': b! });
      (await stage.run('doc -> a -> m\nm -> b -> n', flags)).gave(`x${a}${b}`);
    }
  });

  it('is not trusted for {value} unless `resume` says so, nor if it says no', async (t) => {
    const noted = (...words: string[]) => sh('printf "$0" >> ran', ...words);
    const stage = stageWith(t, {
      a: noted('a'),
      b: [noted('b'), 'resume = false'],
      c: noted('c', '{value}'),
      d: [noted('d', '{value}'), 'resume = true'],
    });
    const machine = 'doc -> a -> w\nw -> b -> x\nx -> c -> y\ny -> d -> z';
    for (let run = 0; run < 2; run++)
      (await stage.run(machine, [...doc('x'), '--resume'])).gave('');
    assert.equal(stage.read('ran'), 'abcdbc');
  });
});
