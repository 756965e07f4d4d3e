import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { filesOf } from '../../src/io/inputs/input.js';
import { pairFiles } from '../../src/io/inputs/pairing.js';
import { partAt } from '../../src/io/inputs/parts.js';
import { Scope } from '../../src/async/scope.js';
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

  it('pair by what braces chose, as sidecars, and without what all names share', async (t) => {
    // The words, the pairs that they give, and the files with no partner.
    const cases = [
      [
        'x/s{1..10}_R1.txt x/s{1..10}_R2.txt',
        'x/s10_R1.txt+x/s10_R2.txt',
        'x/s1_R1.txt x/s2_R2.txt',
      ],
      ['g/{a,b}/*.txt h/{a,b}/*.md', 'g/a/1.txt+h/a/1.md', 'g/b/2.txt h/a/2.md'],
      ['{a,b}/*.{jpg,png} {a,b}/*-n.md', 'a/1.png+a/1-n.md b/1.jpg+b/1-n.md', ''],
      ['{a,b}/*.txt l/*.md', 'a/2.txt+l/2.md b/1.txt+l/1.md', ''],
      ['d s', 'd/x.csv+s/x.csv.sha256 d/x.csv.gz+s/x.csv.gz.sha256', 'd/a.csv s/z.csv.sha256'],
      ['n/*.json i', 'n/cat.jpg.json+i/cat.jpg n/dog.png.json+i/dog.png', 'i/ant.jpg'],
      ['a b', 'a/s2_R1.fq.gz+b/s2_R2.fq.gz', 'a/s1_R1.fq.gz b/s3_R2.fq.gz'],
      ['a b', 'a/s1_L1_R1.fq+b/s1_L1_R2.fq', 'a/s2_L1_R1.fq b/s2_L2_R2.fq'],
      ['a b', 'a/img12.png+b/mask_12.png', 'a/img11.png b/mask_13.png'],
      ['a b c', 'a/y.txt+b/y.txt.sig+c/y.md', 'a/x.txt b/x.txt.sig c/z.md'],
    ];
    for (const [words, pairs, unpaired] of cases) {
      const { stage } = staged(t, `${pairs} ${unpaired}`.trim().replaceAll('+', ' '));
      const rules = { own: new Set(), scope: new Scope() };
      const inputs = words.split(' ').map(async (name) => {
        return { name, parts: [await partAt(`${stage.dir}/${name}`, rules)] };
      });
      const pairing = pairFiles(await Promise.all(inputs));
      const short = ({ path }) => path.slice(stage.dir.length + 1);
      const columns = pairing.inputs.map(({ parts }) => [...filesOf(parts)].map(short));
      const rows = columns[0].map((_, row) => columns.map((files) => files[row]).join('+'));
      const left = pairing.unpaired.map(({ file }) => short(file));
      assert.deepEqual(
        [rows.join(' '), left.join(' '), pairing.note],
        [pairs, unpaired, undefined],
      );
    }
  });

  it('that share a name are refused', async (t) => {
    const { zip } = staged(t, 'i/a.txt i/a.md j/a.json j/b.json');
    (await zip('i', 'j')).failed(2, 'i/a.md and i/a.txt');
  });

  it('pair by position if no name is shared, or if they are listed', async (t) => {
    const { zip } = staged(t, 'i/a.txt i/b.txt j/c.txt j/d.txt');
    const run = await zip('i', 'j');
    run.gave('i/a.txt+j/c.txt\ni/b.txt+j/d.txt\n');
    assert.equal(
      run.stderr.match(/`a` and `b` share no name, so they pair by position/g).length,
      1,
    );
    (await zip('i', ['i/b.txt', 'i/a.txt'])).gave('i/a.txt+i/b.txt\ni/b.txt+i/a.txt\n');
  });
});
