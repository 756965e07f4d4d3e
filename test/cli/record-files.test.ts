import assert from 'node:assert/strict';
import { linkSync } from 'node:fs';
import { describe, test } from 'node:test';

import { Stage } from '../support/stage.js';

const EVENT = '{"type":"finished"}\n';

const recordsIn = (text: string) =>
  text
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));

describe('records', { concurrency: 2 }, () => {
  test('they go into no file that the run reads, or that holds anything else', async (t) => {
    const stage = new Stage(t);
    const files = {
      'm.machine': 'doc -> upper -> u',
      'caps.mjs': "export * from './more.mjs';",
      'more.mjs': 'export const same = (text) => text;',
      'capdag.toml': '',
      'in/n.txt': 'n',
      'empty.txt': '',
      'old.txt': EVENT,
      list: 'old.txt\n',
    };
    stage.write(files);
    linkSync(stage.path('old.txt'), stage.path('twin'));
    for (const [words, why] of [
      ['in/n.txt --events in/n.txt', 'is an input'],
      ['in --events in/n.txt', 'no earlier file of events'],
      ['in --events m.machine', 'is an input'],
      ['in --events capdag.toml', 'is an input'],
      ['in --module caps.mjs --events more.mjs', 'no earlier file of events'],
      ['--input doc=@old.txt --events twin', 'is an input'],
      ['--files-from list --events old.txt', 'is an input'],
      ['--events old.txt < old.txt', 'is an input'],
      ['new.txt --events ./new.txt', 'is an input'],
      ['empty.txt --trace empty.txt', 'is an input'],
    ]) {
      (await stage.shell(`capdag run m.machine ${words}`).ended()).failed(2, why);
    }
    (await stage.command(['check', 'gone.machine', 'old.txt', '--events', 'old.txt'])).failed(2);
    assert.deepEqual(stage.files('.'), { ...files, twin: EVENT });
  });

  test('under --json they end in `finished`, whatever is wrong with the command', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'd.toml': '[groups.A]\nendpoint = "127.0.0.1:1"' });
    for (const [words, first, exit] of [
      ['run m --json --jobs none', 'error', 2],
      ['--color odd check m --json', 'error', 2],
      ['launch m --json', 'error', 2],
      ['launch m --json --deploy d.toml --dry-run', 'launch', 0],
    ] as const) {
      const run = await stage.command(words.split(' '));
      const records = recordsIn(run.stdout);
      assert.deepEqual(
        [...records.map(({ type }) => type), records[1].exit, run.code],
        [first, 'finished', exit, exit],
      );
    }
  });

  test('they hold no character that steers a terminal', async (t) => {
    const { stdout } = await new Stage(t).command(['run', 'gone\u009b2J\x7f', '--json']);
    assert.match(stdout, /^[\n -~]+$/);
    assert.ok(recordsIn(stdout)[0].problem.includes('gone\u009b2J\x7f'));
  });
});
