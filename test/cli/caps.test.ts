import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { PUPPET, Stage } from '../support/stage.js';

const names = ({ stdout }) => stdout.match(/^\S+/gm);

describe('caps and info', { concurrency: 3 }, () => {
  test('words match names before descriptions, in any letter case, and types narrow the list', async (t) => {
    const stage = new Stage(t);
    assert.deepEqual(names(await stage.command(['caps', 'GZIP'])), ['gzip', 'gunzip']);
    assert.deepEqual(names(await stage.command(['caps', '--out', 'csv'])), ['to-csv']);
    assert.deepEqual(names(await stage.command(['caps', 'puppet', '--in', 'png', ...PUPPET])), [
      'caption',
      'describe',
    ]);
  });

  test('a further output is shown with its plain type', async (t) => {
    assert.match(
      (await new Stage(t).command(['info', 'cross'])).stdout,
      /gives with +sequence of bytes,/,
    );
  });

  test('a slip gets a suggestion', async (t) => {
    const stage = new Stage(t);
    (await stage.command(['caps', 'tallly'])).failed(0, 'No cap matches', '`tally`');
    (await stage.command(['info', 'grpe'])).failed(1, '`grep`');
    (await stage.command(['caps', '--in', 'no type'])).failed(2, 'is not a type');
  });

  test('a project’s cap stands in for a bundled one, and its text is escaped', async (t) => {
    const stage = new Stage(t);
    stage.write({
      'capdag.toml': 'modules = ["caps.mjs"]',
      'caps.mjs':
        'export const upper = { description: "mine\\x1b[2J", args: { by: 2 }, run: (text) => text };',
    });
    assert.match(
      (await stage.command(['caps', 'upper'])).stdout,
      /^upper +text -> text +mine\\x1b\[2J\n$/,
    );
    assert.match(
      (await stage.command(['info', 'upper'])).stdout,
      /^upper: mine\\x1b.*caps\.mjs.*by .* default "2"/s,
    );
  });

  test('the line to paste runs, for each shape of cap', async (t) => {
    const stage = new Stage(t);
    stage.write({ FILE: '{"BY":"PATTERN"}\n' });
    const expected = { grep: /PATTERN/, group: /"count":1/, count: /^1$/, sha256: /^[\da-f]{64}$/ };
    for (const [name, result] of Object.entries(expected)) {
      const { example } = JSON.parse((await stage.command(['info', name, '--json'])).stdout);
      const run = await stage.shell(example).ended();
      assert.match(run.stdout, result, `${example}\n${run.stderr}`);
    }
  });

  test('the line to paste sets one of the arguments of which a cap needs one', async (t) => {
    const stage = new Stage(t);
    stage.write({ FILE: '{"FIELD":"EQUALS"}\n' });
    for (const [name, result] of Object.entries({
      where: 'EQUALS',
      set: 'VALUE',
      batch: 'EQUALS',
    })) {
      const { example } = JSON.parse((await stage.command(['info', name, '--json'])).stdout);
      const run = await stage.shell(example.replace('n=N', 'n=2')).ended();
      assert.equal(run.stdout.trim(), `{"FIELD":"${result}"}`, `${example}\n${run.stderr}`);
    }
  });

  test('a registry’s caps are listed, and one out of reach leaves the rest', async (t) => {
    const stage = new Stage(t);
    await stage.command(['dev', 'new', 'greet']);
    await stage.command(['registry', 'keygen']);
    await stage.command(['registry', 'publish', 'site', 'greet']).then((run) => run.failed(0));
    const url = new URL(`file://${stage.path('site')}`).href;
    stage.write({
      'capdag.toml': `[registry]\nurl = "${url}/v2/manifest"\nfabric = "${url}/fabric"`,
    });
    const info = await stage.command(['info', 'greet']);
    assert.match(info.stdout, /served by +greet \(registry\)/, info.stderr);
    stage.write({ 'capdag.toml': `[registry]\nurl = "${url}/gone"\nfabric = "${url}/fabric"` });
    const run = await stage.command(['caps', 'sha256']);
    run.failed(0, "the registry's caps are left out");
    assert.deepEqual(names(run), ['sha256']);
  });
});
