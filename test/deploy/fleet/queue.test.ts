import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout } from 'node:timers/promises';

import { jetstream } from '@nats-io/jetstream';

import { BrokerNames } from '../../../src/deploy/fleet/names.js';
import { JobQueue } from '../../../src/deploy/fleet/queue.js';
import { deferred } from '../../../src/async/waiting.js';
import { Nats } from '../../support/nats.js';
import { needs } from '../../support/needs.js';

test(
  'a renewal that is held up neither delays a removal nor undoes it',
  needs('nats-server'),
  async (t) => {
    const nats = await new Nats(t).start();
    const connection = await nats.connect();
    t.after(() => connection.close());
    const queue = new JobQueue(
      { js: jetstream(connection), reconnectMs: 6000 },
      new BrokerNames('F', 'run'),
    );
    await queue.renew(1);
    assert.equal((await nats.streams()).length, 1);

    const [held, released, deleted] = [deferred(), deferred(), deferred()];
    const request = connection.request.bind(connection);
    connection.request = async (subject, ...rest) => {
      if (subject.includes('STREAM.INFO')) await (held.resolve(), released.promise);
      const answer = await request(subject, ...rest);
      if (subject.includes('STREAM.DELETE')) deleted.resolve();
      return answer;
    };
    const renewal = queue.renew(1);
    await held.promise;
    const removal = queue.remove();
    await deleted.promise;
    assert.deepEqual(await nats.streams(), []);

    released.resolve();
    await Promise.all([renewal, removal]);
    assert.deepEqual(await nats.streams(), []);
  },
);

test('the stream of a killed run does not use up max_streams', needs('nats-server'), async (t) => {
  const config = 'accounts { A { jetstream { max_streams: 1 }, users: [{ user: me }] } }';
  const nats = await new Nats(t, ['-js'], `${config}\nno_auth_user: me`).start();
  const connection = await nats.connect();
  t.after(() => connection.close());
  const js = jetstream(connection);
  const begin = (run: string, reconnectMs: number) =>
    new JobQueue({ js, reconnectMs }, new BrokerNames('F', run)).renew(1);
  await begin('killed', 50);
  // Its lease is four times to reconnect, and its end is no event.
  await setTimeout(300);
  await begin('next', 60_000);
  await assert.rejects(begin('third', 60_000), /maximum number of streams/);
});
