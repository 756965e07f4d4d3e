import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';

import { createInbox, type Msg } from '@nats-io/transport-node';

import { systemClock } from '../../async/clock.js';
import { compareText } from '../../caps/tag.js';
import type { GroupContext, WorkerStatus } from '../connection.js';
import type { FleetGroup } from '../groups.js';
import { peerFailure, peerLost } from '../peers.js';
import { Broker } from './broker.js';
import { MessageCipher } from './cipher.js';
import { BrokerNames } from './names.js';
import { FLEET_VERSION } from './protocol.js';

/* Nobody has a list of a fleet's workers, so `capdag status` asks all that listen to answer. */

/** How long the workers have to answer. */
const ANSWER_MS = 1500;
/** Stands where a run's id would, in the key of the answers. */
const NO_RUN = 'status';

interface Answer extends Omit<WorkerStatus, 'problem'> {
  readonly version: number;
}

/** The workers that answer. Rejects if none of them could serve a run. */
export async function status(group: FleetGroup, context: GroupContext): Promise<WorkerStatus[]> {
  const cipher = new MessageCipher(await context.file.secret.key(), NO_RUN);
  const broker = await Broker.open(group, context, 0);
  const [nonce, reply] = [randomUUID(), createInbox()];
  const answers: (Answer | undefined)[] = [];
  try {
    broker.listen(reply, broker.scope, ({ data }) => {
      // The broker's own answer, that nobody listens, is empty.
      if (data.length > 0) answers.push(cipher.decrypt(nonce, data) as Answer | undefined);
    });
    broker.connection.publish(new BrokerNames(group.name, NO_RUN).status, nonce, { reply });
    await broker.scope.sleep(systemClock, ANSWER_MS);
  } catch (thrown) {
    throw broker.scope.failure ?? thrown;
  } finally {
    await broker.close();
  }
  const workers = answers
    .filter((answer) => answer !== undefined)
    .sort((a, b) => compareText(a.host, b.host) || a.pid - b.pid)
    .map(({ version, ...worker }) =>
      version === FLEET_VERSION ? worker : { ...worker, problem: 'another version of capdag' },
    );
  if (workers.some((worker) => !('problem' in worker))) return workers;
  if (answers.length === 0) {
    const hint = `start one with \`capdag serve --deploy ${context.file.path} --group ${group.name}\``;
    throw peerLost(`${broker.title} has no worker`, hint);
  }
  const what = workers.length > 0 ? 'version of capdag' : 'secret';
  throw peerFailure(
    `the workers of ${broker.title} have another ${what}`,
    'give all hosts the same',
  );
}

/** A worker's side. The answer is bound to the question, so that an old one cannot be replayed. */
export function answerStatus(question: Msg, broker: Broker, key: Buffer, runs: number): void {
  const answer: Answer = { version: FLEET_VERSION, host: hostname(), pid: process.pid, runs };
  broker.reply(question, new MessageCipher(key, NO_RUN).encrypt(question.string(), answer));
}
