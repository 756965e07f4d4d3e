import assert from 'node:assert/strict';
import { chmodSync } from 'node:fs';
import { relative } from 'node:path';
import { describe, it } from 'node:test';

import { commandCode } from '../../src/project/commands/code.js';
import { readCommand } from '../../src/project/commands/table.js';
import { withImports } from '../../src/project/imports.js';
import { readToml } from '../../src/project/toml-file.js';
import { Stage } from '../support/stage.js';
import { doc, sh, stageWith } from './commands-rig.js';

const namesIn = (stage: Stage, files: readonly string[]) =>
  files.map((file) => relative(stage.dir, file)).sort();
const empty = (names: string[]) => Object.fromEntries(names.map((name) => [name, '']));

describe('the code behind a cap', () => {
  it('is, for a command, its program and each file that its words name', (t) => {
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
    const { files, text } = commandCode(definition, { h: 'h', value: 'i' });
    assert.deepEqual(namesIn(stage, files), named);
    assert.notEqual(commandCode({ ...definition, run: ['./tool'] }, {}).text, text);
    assert.equal(commandCode({ ...definition, concurrency: 99, timeout: 1 }, {}).text, text);
  });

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
