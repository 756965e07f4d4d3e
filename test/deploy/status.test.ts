import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { needs } from '../support/needs.js';
import { Fleet } from './fleet/fleet.js';
import { Hosts, KEYED } from './hosts.js';

const STATUS = ['status', '--deploy', 'd.toml'];
const OTHER = { env: { CAPDAG_SECRET: 'another secret, as long' } };

describe('status', { concurrency: 2 }, () => {
  it('names a fixed group that is missing, and does not use up one that serves one run', async (t) => {
    const hosts = new Hosts(t);
    await hosts.deploy({ A: {}, B: { nodes: ['upper'] } });
    const follower = hosts.drive('a -> upper -> b', ['--group', 'B']);
    await follower.stderrShows('Serving');
    const run = await hosts.command(STATUS, KEYED);
    run.failed(1, 'the group A');
    assert.match(run.stdout, /^A +127\S+ +missing\nB +127\S+ +up\n$/);

    await hosts.deploy({ B: { nodes: ['upper'] } });
    const [{ up }] = JSON.parse((await hosts.command([...STATUS, '--json'], KEYED)).stdout);
    assert.equal(up, true);
    (await hosts.command(STATUS, OTHER)).failed(1, 'secret');
    (await hosts.drive('a -> upper -> b', ['--input', 'a=x']).ended()).gave('X');
    (await follower.ended()).failed(0);
  });

  it(
    "lists a fleet's workers, and a fleet with none is missing",
    needs('nats-server'),
    async (t) => {
      const fleet = await Fleet.open(t, { nodes: ['hold'] });
      (await fleet.command(STATUS)).failed(1, 'has no worker');
      const workers = await Promise.all([fleet.worker(), fleet.worker()]);
      const [listed, refused] = await Promise.all([
        fleet.command(STATUS),
        fleet.command(STATUS, OTHER),
      ]);
      listed.failed(0);
      assert.match(listed.stdout, /^F +nats:\S+ +up +2 workers\n/);
      for (const { child } of workers)
        assert.match(listed.stdout, new RegExp(`pid ${child.pid} +up +idle`));
      refused.failed(1, 'another secret');
    },
  );
});
