import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { test } from 'node:test';

import { PUPPET, Stage } from '../support/stage.js';

test('an update reaches the items of a short list that are still far from their turn', async (t) => {
  const stage = new Stage(t);
  const control = stage.fifo('control');
  const items = [...'abcd'].flatMap((item) => ['--input', `each=${item}`]);
  const flags = [...items, '-j', '1', '--control', 'control', ...PUPPET];
  const run = stage.start('each -> hold -> h\nh -> tag -> t', flags);
  await run.stderrShows('holding a');
  writeFileSync(control, 't.label=new\n');
  assert.equal((await run.event('argument')).outcome, 'applied-to-remaining-bodies(2)');
  for (const item of 'abcd') stage.release(item);
  (await run.ended()).gave('none:a\nnone:b\nnew:c\nnew:d\n');
});

test('a map begins no run while its events pile up', async (t) => {
  const stage = new Stage(t);
  stage.write({
    'run.mjs': `import * as capdag from 'capdag';
      const host = await capdag.Host.open();
      const loaded = capdag.loadMachine({ name: 'm', text: 'doc -> words -> w  w -> upper{retry=1} -> u' });
      const plan = capdag.planMachine(capdag.resolveMachine(loaded, await host.definitionsFor(loaded)));
      const pause = () => new Promise((go) => setImmediate(() => go(console.log('caught up'))));
      let backlog;
      await capdag.executePlan(plan, host.runtime, {
        inputs: new Map([['doc', new capdag.Item('a b')]]),
        eventBacklog: () => (backlog ??= pause()),
        onEvent: ({ step, state }) => step === 'u' && state === 'running' && console.log('running'),
      });
      await host.close();`,
  });
  assert.match((await stage.shell('"$NODE" run.mjs').ended()).stdout, /^caught up\nrunning\n/);
});
