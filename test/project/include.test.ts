import assert from 'node:assert/strict';
import { cpSync } from 'node:fs';
import { describe, it } from 'node:test';

import { Hosts, KEYED } from '../deploy/hosts.js';
import { Stage } from '../support/stage.js';
import { doc } from './commands-rig.js';

const adds = (name: string, word: string) => `commands.${name}.run = ["sed", "s/$/ ${word}/"]\n`;
const USES_LIB = 'lib machine "lib/l.machine"\n(x=doc) -> lib -> a\n';

describe('include', { concurrency: 2 }, () => {
  it("adds another file's caps, which keep their own folder and secrets", async (t) => {
    const stage = new Stage(t);
    stage.write({
      'capdag.toml': `include = ["ops/capdag.toml", "base.toml"]\n${adds('who', 'project')}`,
      'ops/capdag.toml': `include = ["../base.toml"]\nmodules = ["m.mjs"]\nsecrets = ["TOKEN"]
        commands.local.run = ["cat", "-", "note"]
        commands.leak.run = ["sh", "-c", "echo $TOKEN >&2; exit 1"]\n${adds('who', 'ops')}`,
      'ops/note': ' note',
      'ops/m.mjs': 'export const mark = (text) => `${text} module`;',
      'base.toml': adds('base', 'base') + adds('local', 'overridden'),
    });
    const machine = 'doc -> who -> a  a -> local -> b  b -> mark -> c  c -> base -> d';
    (await stage.run(machine, doc('x'))).gave('x project note module base');
    const leak = await stage.run('doc -> leak -> l', doc('x'), { env: { TOKEN: 'hunter2' } });
    leak.failed(1, '***');
    assert.doesNotMatch(leak.stderr, /hunter2/);
  });

  it('refuses a circle, a missing file, and the use of a name that two files define', async (t) => {
    const stage = new Stage(t);
    stage.write({
      'capdag.toml': 'include = ["a.toml", "b.toml"]',
      'a.toml': adds('who', 'a') + adds('one', 'one'),
      'b.toml': adds('who', 'b'),
    });
    const run = (cap: string) => stage.run(`doc -> ${cap} -> w`, doc('x'));
    (await run('one')).gave('x one');
    (await run('who')).failed(1, 'both by a.toml and by b.toml', 'm.machine:1:8');
    stage.write({ 'b.toml': 'include = ["capdag.toml"]' });
    (await run('one')).failed(1, 'capdag.toml includes b.toml includes capdag.toml', 'b.toml:1:1');
    stage.write({ 'b.toml': 'include = ["gone.toml"]' });
    (await run('one')).failed(1, 'gone.toml, which is not a file');
  });

  it('an included machine has its own caps first, and takes no name from the one outside', async (t) => {
    const stage = new Stage(t);
    stage.write({
      'capdag.toml': adds('who', 'project') + adds('shared', 'shared'),
      'lib/capdag.toml': adds('who', 'lib') + adds('upper', 'lib-upper') + adds('extra', 'extra'),
      'lib/l.machine': 'deep machine "sub/d.machine"  x -> upper -> y  (x=y) -> deep -> z',
      'lib/sub/d.machine': 'x -> who -> y  y -> shared -> z',
    });
    const machine = `${USES_LIB}a -> upper -> b  b -> who -> c  c -> extra -> d`;
    (await stage.run(machine, doc('x'))).gave('X LIB-UPPER LIB SHARED project extra');
  });

  it('groups get the caps that a machine brings, unless a name has two meanings', async (t) => {
    const hosts = new Hosts(t);
    hosts.write({
      'lib/capdag.toml': 'commands.host.run = ["sh", "-c", "echo $HOST"]',
      'lib/l.machine': 'x -> host -> y',
      'm.machine': USES_LIB,
    });
    await hosts.deploy({ G: { nodes: ['host'] } });
    (await hosts.command(['launch', 'm.machine', '--deploy', 'd.toml', ...doc('x')], KEYED)).gave(
      '\n',
    );
    await hosts.serve('G', '--machine', 'm.machine');
    (await hosts.drive(USES_LIB, doc('x')).ended()).gave('G\n');
    hosts.write({ 'capdag.toml': adds('host', 'project') });
    (await hosts.drive(USES_LIB, doc('x')).ended()).failed(1, 'means another cap in lib/l.machine');
  });

  it('stored results are reused in another checkout, until an included script changes', async (t) => {
    const stage = new Stage(t);
    stage.write({
      'one/app/capdag.toml': 'include = ["../ops/capdag.toml"]',
      'one/app/m.machine': `${USES_LIB}a -> job -> b  b -> mark -> c  c -> upper -> d`,
      'one/app/lib/l.machine': 'x -> first -> y',
      'one/app/lib/capdag.toml': 'commands.first.run = ["cat", "{source.path}"]',
      'one/app/in/a.txt': 'a',
      'one/ops/capdag.toml':
        'modules = ["m.mjs"]\ncommands.job = { run = ["sh", "job.sh"], cwd = "svc", env.A = "b" }',
      'one/ops/m.mjs': 'export const mark = (text) => `${text}!`;',
      'one/ops/svc/job.sh': 'cat',
    });
    const reusedIn = async (checkout: string) => {
      const run = await stage.shell(`cd ${checkout}/app; capdag run m.machine in --resume`).ended();
      run.gave('A!\n');
      return [...run.stderr.matchAll(/^ +(\w): .*reused/gm)].map(([, step]) => step).sort();
    };
    assert.deepEqual(await reusedIn('one'), []);
    cpSync(stage.path('one'), stage.path('deeper/two'), { recursive: true });
    assert.deepEqual(await reusedIn('deeper/two'), ['a', 'b', 'c', 'd']);
    stage.write({ 'deeper/two/ops/svc/job.sh': 'cat -' });
    assert.deepEqual(await reusedIn('deeper/two'), ['a', 'c', 'd']);
  });
});
