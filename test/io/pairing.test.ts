import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { Stage } from '../support/stage.js';

const MACHINE = 'a -> lower -> l\n(l, other=b) -> pair -> p';

function staged(t, names: string) {
  const stage = new Stage(t);
  stage.write(Object.fromEntries(names.split(' ').map((name) => [name, name])));
  stage.write({
    'caps.mjs':
      "export const pair = { args: { other: '' }, run: (a, { other }) => `${a}+${other}` };",
    'm.machine': MACHINE,
  });
  const flags = (a, b) => [
    '--module',
    'caps.mjs',
    ...[...[a].flat().map((it) => `a=@${it}`), ...[b].flat().map((it) => `b=@${it}`)].flatMap(
      (it) => ['--input', it],
    ),
  ];
  return { stage, flags, zip: (a, b, ...more) => stage.run(MACHINE, [...flags(a, b), ...more]) };
}

describe('zipped files', { concurrency: 2 }, () => {
  it('pair by name, from folders and from globs', async (t) => {
    const { zip } = staged(t, 'i/cat.txt i/cat.k.txt j/cat.json j/cat.k.json');
    for (const [a, b] of [
      ['i', 'j'],
      ['i/*.txt', 'j'],
      ['i/*', 'j/*'],
    ]) {
      (await zip(a, b)).gave('i/cat.k.txt+j/cat.k.json\ni/cat.txt+j/cat.json\n');
    }
  });

  it('pair by what the wildcards matched, and by folder where that is not enough', async (t) => {
    const { zip } = staged(
      t,
      'x/s1_r1.txt x/s10_r1.txt x/r2-s1.txt x/r2-s10.txt y/s1_r1.txt y/r2-s1.txt',
    );
    const pairs = 'x/s10_r1.txt+x/r2-s10.txt\nx/s1_r1.txt+x/r2-s1.txt\n';
    (await zip('x/*_r1.txt', 'x/r2-*.txt')).gave(pairs);
    (await zip('{x,y}/*_r1.txt', '{x,y}/r2-*.txt')).gave(`${pairs}y/s1_r1.txt+y/r2-s1.txt\n`);
  });

  it('with no partner are refused, or dropped, and `check` shows the rest', async (t) => {
    const { stage, flags, zip } = staged(t, 'i/ann.txt i/bob.txt j/bob.md j/cyd.md');
    const refused = await zip('i', 'j');
    refused.gave('', 1);
    refused.failed(1, 'i/ann.txt has no partner in `b`', 'j/cyd.md has no partner in `a`');
    const run = await zip('i', 'j', '--keep-going');
    run.gave('i/bob.txt+j/bob.md\n', 3);
    assert.deepEqual(
      run.events('dropped').map(({ source }) => source),
      ['i/ann.txt', 'j/cyd.md'],
    );
    const { stdout } = await stage.command([
      'check',
      'm.machine',
      ...flags('i', 'j'),
      '--keep-going',
    ]);
    assert.match(
      stdout,
      /pair by name, without 2 files with no partner:\n {2}i\/bob.txt {2}j\/bob.md/,
    );
  });

  it('that share a name are refused', async (t) => {
    const { zip } = staged(t, 'i/a.txt i/a.md j/a.json j/b.json');
    (await zip('i', 'j')).failed(2, 'i/a.md and i/a.txt');
  });

  it('pair by position if no name is shared, or if they are listed', async (t) => {
    const { zip } = staged(t, 'i/a.txt i/b.txt j/c.txt j/d.txt');
    (await zip('i', 'j')).gave('i/a.txt+j/c.txt\ni/b.txt+j/d.txt\n');
    (await zip('i', ['i/b.txt', 'i/a.txt'])).gave('i/a.txt+i/b.txt\ni/b.txt+i/a.txt\n');
  });
});
