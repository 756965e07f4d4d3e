import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { describe, it } from 'node:test';

import { Hosts } from '../deploy/hosts.js';
import { NEEDS_SSH, startSshd } from '../deploy/sshd.js';
import { IMPORT } from './support.js';

const LAUNCH = ['launch', 'app.mjs', '--deploy', 'd.toml'];

/** No group is given up for its silence. */
async function staged(t, app, groups) {
  const stage = new Hosts(t);
  stage.write({ 'app.mjs': IMPORT + app });
  await stage.deploy(groups, 'reconnect_timeout = 600');
  return stage;
}

describe('a launched flow', { concurrency: 2 }, () => {
  it('prints and changes files once, though each group loads the module', async (t) => {
    const app = `import fs from 'node:fs';
      console.log('title');
      const work = (n) => n + '\\n';
      export default pipeline(source([1, 2]), work, sink(factory(() => fs.createWriteStream('out.txt')), { name: 'sink' }));`;
    for (const nodes of [['work'], ['sink']]) {
      const stage = await staged(t, app, { B: { nodes } });
      stage.write({ 'out.txt': 'of an earlier run' });
      (await stage.command(LAUNCH)).gave('title\n');
      assert.equal(readFileSync(stage.path('out.txt'), 'utf8'), '1\n2\n');
    }
  });

  it('starts no group if the module writes as it loads', async (t) => {
    const app = `import fs from 'node:fs';
      export default pipeline(source(['new']), sink(fs.createWriteStream('out.txt')));`;
    const stage = await staged(t, app, { B: { nodes: ['sink'] } });
    stage.write({ 'out.txt': 'old' });
    (await stage.command(LAUNCH)).failed(1, 'writes to out.txt as it loads');
    assert.equal(stage.read('out.txt'), 'old');
  });

  it('refuses to read stdin in a group', async (t) => {
    const app = 'export default pipeline(source(process.stdin), toList());';
    const stage = await staged(t, app, { B: { nodes: ['source'] } });
    (await stage.command(LAUNCH)).failed(1, 'a launched group has no stdin');
  });

  it('fails on a promise that nothing can settle, wherever that is, but waits for a timer', async (t) => {
    const app = `const wait = (ms) => new Promise((resolve) => ms && setTimeout(resolve, ms, ms));
      const pass = (ms) => ms;
      export default pipeline(source([300, 0]), pass, farm(wait, 1), sink(console.log));`;
    for (const [nodes, runtime] of [
      [['wait'], 'async'],
      [['wait'], 'threads'],
      [['pass'], 'async'],
    ]) {
      const stage = await staged(t, app, { B: { nodes } });
      const run = await stage.command([...LAUNCH, '--runtime', runtime]);
      run.failed(1, 'nothing is left to settle', 'step wait.0');
      assert.equal(run.stdout, '300\n');
    }
  });

  it('lets a node in a group keep a session open between items', async (t) => {
    const app = `class Double {
        onStart() { this.inner = session((n) => n * 2); }
        async onItem(n) { await this.inner.put(n); return this.inner.get(); }
        async onEnd() { await this.inner.close(); }
      }
      async function* slow() { yield 1; await new Promise((woken) => setTimeout(woken, 300)); yield 2; }
      export default pipeline(source(slow), Double, sink(console.log));`;
    const stage = await staged(t, app, { B: { nodes: ['Double'] } });
    (await stage.command(LAUNCH)).gave('2\n4\n');
  });

  it('says at once how a group died', async (t) => {
    const app = `const work = () => new Promise(() => setTimeout(() => {
        if (process.argv[2] === 'throw') throw new Error('out of the blue');
        process.kill(process.pid, 'SIGKILL');
      }));
      export default pipeline(source([1]), work, toList());`;
    const stage = await staged(t, app, { B: { nodes: ['work'] } });
    (await stage.command([...LAUNCH, '-q'])).failed(1, 'the group B', 'was ended by SIGKILL');
    (await stage.command([...LAUNCH, '-q', 'throw'])).failed(1, 'failed: out of the blue');
  });

  it('runs over ssh, where a node that spins does not outlive the driver', NEEDS_SSH, async (t) => {
    const app = `function work(n) {
        console.log(n, 'SSH_CONNECTION' in process.env);
        while (process.argv[2] === 'spin');
      }
      export default pipeline(source([1]), farm(sink(work), 1));`;
    const stage = await staged(t, app, { B: { nodes: ['work'], ssh: 'far' } });
    const env = await startSshd(stage);
    (await stage.command([...LAUNCH, '--runtime', 'processes'], { env })).gave('1 true\n');

    const run = stage.spawn([...LAUNCH, 'spin'], { env });
    await run.line();
    run.signal('SIGKILL');
    assert.ok(await stage.eventually(() => stage.survivors().length === 0));
  });
});
