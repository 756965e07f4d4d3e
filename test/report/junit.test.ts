import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { parse } from 'junit2json';

import { Stage } from '../support/stage.js';

const CONFIG = `secrets = ["PIN"]
[commands.lint]
run = ["sh", "-c", "grep fine || { printf '\\\\033[31m<&]]> %s' $PIN >&2; exit 1; }"]`;

async function report(stage, machine, args) {
  const run = await stage.run(machine, [...args, '--junit', 'reports/j.xml'], {
    env: { PIN: 'hunter2' },
  });
  const {
    testsuite: [suite],
  } = await parse(stage.read('reports/j.xml'));
  const resultOf = (each) => ['failure', 'error', 'skipped'].find((tag) => each[tag]) ?? 'passed';
  return { run, suite, cases: suite.testcase.map((each) => `${each.name}: ${resultOf(each)}`) };
}

describe('--junit', { concurrency: 3 }, () => {
  test('a case for each step and for each failed item, whatever they are called or print', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'capdag.toml': CONFIG, 'in/a.txt': 'fine', 'in/"<b>\x01&.txt': 'no' });
    const machine = 'f -> lint -> linted  f -> upper{after=linted} -> u';
    const { suite, cases } = await report(stage, machine, ['in', '--keep-going', '-o', 'out']);
    assert.deepEqual(cases, ['linted: passed', 'u: skipped', 'in/"<b>\\x01&.txt: failure']);
    assert.deepEqual([suite.tests, suite.failures, suite.errors, suite.skipped], [3, 1, 0, 1]);
    assert.match(suite.testcase[2].failure[0].inner, /\\x1b\[31m<&]]> \*\*\*/);
  });

  test('a run that fails in a step, in an item or before it starts is never green', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'capdag.toml': CONFIG, 'in/a.txt': 'no' });
    for (const [machine, input, expected] of [
      ['f -> lint -> l', 'in/a.txt', ['l: failure']],
      ['f -> lint -> l', 'in', ['l: skipped', 'in/a.txt: failure']],
      ['f -> lnt -> l', 'in', ['the run: error']],
    ])
      assert.deepEqual((await report(stage, machine, [input])).cases, expected);
  });

  test('it replaces no other file', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'pom.xml': '<project/>' });
    (await stage.run('f -> upper -> u', ['--input', 'f=x', '--junit', 'pom.xml'])).failed(
      2,
      'no earlier report',
    );
    assert.equal(stage.read('pom.xml'), '<project/>');
  });
});
