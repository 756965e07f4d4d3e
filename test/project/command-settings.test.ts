import assert from 'node:assert/strict';
import { chmodSync, existsSync } from 'node:fs';
import { describe, it } from 'node:test';

import { Stage } from '../support/stage.js';
import { doc, sh, stageWith } from './commands-rig.js';

describe('ok_exit, cwd and env', { concurrency: 2 }, () => {
  it('only the listed statuses succeed', async (t) => {
    const stage = stageWith(t, { end: [sh('echo out; exit "$(cat)"'), 'ok_exit = [1, 3]'] });
    const end = (status: string) => stage.run('doc -> end -> e', doc(status));
    (await end('3')).gave('out\n');
    (await end('2')).failed(1, 'status 2');
    (await end('0')).failed(1, 'does not list 0');
  });

  it('paths and the program are found from cwd, and a missing folder is refused first', async (t) => {
    const stage = stageWith(t, {
      show: [
        ['show', '{source.path}', '{input}'],
        'cwd = "svc/a"\nenv = { PATH = "bin:{env.PATH}", N = 1 }',
      ],
      lost: [['cat'], 'cwd = "gone"'],
    });
    stage.write({
      'in/x.txt': 'x',
      'svc/a/bin/show': '#!/bin/sh\necho "${PWD##*/} $N $1"; cat "$@"',
    });
    chmodSync(stage.path('svc/a/bin/show'), 0o755);
    (await stage.run('doc -> show -> s', ['in/x.txt'])).gave('a 1 ../../in/x.txt\nxx');
    (await stage.command(['check', '[doc -> lost -> l]'])).failed(1, 'gone, which is not a folder');
  });

  it('{env.NAME} gives a secret to a word or a variable, and no message has it', async (t) => {
    const stage = new Stage(t);
    const run = JSON.stringify(
      sh('echo "$0 $1 $AUTH" | tee /dev/stderr; exit "$(cat)"', '{env.TOKEN}', '{env.HOME}'),
    );
    stage.write({
      'capdag.toml': `secrets = ["TOKEN"]\n[commands.use]\nrun = ${run}\nenv.AUTH = "Bearer {env.TOKEN}"`,
    });
    const use = (status: string, env = {}) => stage.run('doc -> use -> u', doc(status), { env });
    (await use('0', { TOKEN: 'hunter2' })).gave('hunter2 {env.HOME} Bearer hunter2\n');
    const failed = await use('1', { TOKEN: 'hunter2' });
    failed.failed(1, 'Bearer ***');
    assert.doesNotMatch(failed.stderr, /hunter2/);
  });

  it('a variable that is not set is refused before any step runs, but not by check', async (t) => {
    const stage = stageWith(t, {
      first: sh('touch ran'),
      use: [['cat'], 'env.AUTH = "{env.NOT_SET}"'],
    });
    const machine = 'doc -> first -> f  f -> use -> u';
    (await stage.run(machine, doc('x'))).failed(1, '{env.NOT_SET}, which stands for a variable');
    assert.ok(!existsSync(stage.path('ran')));
    (await stage.command(['check', 'm.machine'])).failed(0);
    (await stage.run('doc -> first -> f', doc('x'))).gave('');
  });

  it('each is in the resume key, with the files that they lead to', async (t) => {
    const stage = new Stage(t);
    const script = '. "./$CONF"; echo ran >> "$LOG"';
    stage.write({ 'a/job.sh': script, 'b/job.sh': script, 'a/conf': '', 'b/conf': '' });
    const settings = { cwd: '"a"', ok_exit: '[0]', env: '{ CONF = "conf", M = "{env.MODEL}" }' };
    const env = { LOG: stage.path('log'), MODEL: '1' };
    const changes = [
      () => {},
      () => (settings.cwd = '"b"'),
      () => (settings.ok_exit = '[0, 1]'),
      () => (settings.env = settings.env.replace('{ ', '{ N = 1, ')),
      () => (env.MODEL = '2'),
      () => stage.write({ 'b/job.sh': `${script} # edited` }),
      () => stage.write({ 'b/conf': '# edited' }),
      () => stage.write({ 'a/job.sh': 'no longer used' }),
    ];
    const counts = [];
    for (const change of changes) {
      change();
      const lines = Object.entries(settings).map((entry) => entry.join(' = '));
      stage.write({ 'capdag.toml': `[commands.job]\nrun = ["sh", "job.sh"]\n${lines.join('\n')}` });
      (await stage.run('doc -> job -> j', [...doc('x'), '--resume'], { env })).gave('');
      counts.push(stage.read('log').length / 'ran\n'.length);
    }
    assert.deepEqual(counts, [1, 2, 3, 4, 5, 6, 7, 7]);
  });
});
