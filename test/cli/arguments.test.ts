import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { describe, test } from 'node:test';

import { PUPPET, Stage } from '../support/stage.js';

const HI = ['--input', 'doc=hi', ...PUPPET];
const TAG = 'doc -> tag -> t';

describe('arguments', { concurrency: 3 }, () => {
  test('a value is text or a file, and its step may go unsaid', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'label.txt': 'from a file' });
    const labels = {
      'label=a=b': 'a=b',
      't.label=@label.txt': 'from a file',
      'tag.label==@me': '@me',
    };
    for (const [arg, label] of Object.entries(labels)) {
      (await stage.run(TAG, [...HI, '--arg', arg])).gave(`${label}:hi`);
    }
  });

  test('mistakes are usage errors that say what to write', async (t) => {
    const stage = new Stage(t);
    const mistakes = {
      'label=x': 'any of the steps `t`, `again`',
      'lable=x': 'did you mean `label`',
      'agian.label=x': 'did you mean `again`',
      't.label=@gone': 'OPTION==@TEXT',
    };
    for (const [arg, words] of Object.entries(mistakes)) {
      (await stage.run(`${TAG}\nt -> tag -> again`, [...HI, '--arg', arg])).failed(2, words);
    }
    (await stage.run('doc -> pair -> p', HI)).failed(2, '--arg p.other=VALUE');
  });

  test('--control changes the items to come, outlives its writers, and survives a bad line', async (t) => {
    const stage = new Stage(t);
    const control = stage.fifo('control');
    const run = stage.start(TAG, ['--lines', '--control', 'control', ...PUPPET], { stdin: 'open' });
    run.send('a\n');
    await run.line();
    writeFileSync(control, 'nonsense\n');
    assert.equal((await run.event('argument')).outcome, 'refused');
    writeFileSync(control, '\nt.label=new\r\n');
    const answer = {
      type: 'argument',
      step: 't',
      option: 'label',
      outcome: 'applied-to-remaining-bodies(1)',
    };
    const { time, run_id, ...event } = await run.event('argument', 2);
    assert.deepEqual([event, typeof time, typeof run_id], [answer, 'string', 'string']);
    run.closeStdin('b\n');
    (await run.ended()).gave('none:a\nnew:b\n');
    (await stage.run(TAG, [...HI, '--control', 'm.machine'])).failed(2, 'mkfifo');
  });
});
