import assert from 'node:assert/strict';
import { test } from 'node:test';

import { jetstream } from '@nats-io/jetstream';

import { Names } from '../../../src/deploy/fleet/names.js';
import { Queue } from '../../../src/deploy/fleet/queue.js';
import { deferred } from '../../../src/stream/waiting.js';
import { Nats } from '../../support/nats.js';
import { needs } from '../../support/needs.js';

test(
  'a renewal that is held up neither delays a removal nor undoes it',
  needs('nats-server'),
  async (t) => {
    const nats = await new Nats(t).start();
    const connection = await nats.connect();
    t.after(() => connection.close());
    const queue = new Queue(
      { js: jetstream(connection), reconnectMs: 6000 },
      new Names('F', 'run'),
    );
    await queue.renew(1);
    assert.equal((await nats.streams()).length, 2);

    const [held, released, deleted] = [deferred(), deferred(), deferred()];
    const request = connection.request.bind(connection);
    let deletions = 0;
    connection.request = async (subject, ...rest) => {
      if (subject.includes('STREAM.INFO')) await (held.resolve(), released.promise);
      const answer = await request(subject, ...rest);
      if (subject.includes('STREAM.DELETE') && ++deletions === 2) deleted.resolve();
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
