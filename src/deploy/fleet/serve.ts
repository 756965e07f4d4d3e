import type { Msg } from '@nats-io/transport-node';

import type { Verdict } from '../../events/verdict.js';
import { ServerLifetime } from '../server-lifetime.js';
import type { FleetGroup } from '../groups.js';
import type { ServeOptions } from '../connection.js';
import { Broker } from './broker.js';
import { BrokerNames, runIn } from './names.js';
import { FleetRun } from './run.js';
import { MessageCipher } from './cipher.js';
import { answerStatus } from './status.js';
import { WorkerSession } from './worker-session.js';
import type { DriverHeartbeat } from './protocol.js';

/** Serves as one worker of a fleet, for each run whose heartbeat it can decrypt. */
export async function serve(
  group: FleetGroup,
  options: ServeOptions,
): Promise<Verdict | undefined> {
  const key = await options.file.secret.key();
  // Each run loads the caps anew, but a mistake in them should show now.
  await (await options.openHost()).close();
  let broker: Broker;
  try {
    broker = await Broker.open(group, options, options.file.connectMs);
  } catch (thrown) {
    if (options.scope.reason) return undefined;
    throw thrown;
  }
  return new FleetWorker(broker, key, options).work();
}

class FleetWorker {
  private readonly lifetime: ServerLifetime;
  private readonly sessions = new Map<string, WorkerSession>();
  private lastRefused: string | undefined;

  constructor(
    private readonly broker: Broker,
    private readonly key: Buffer,
    private readonly options: ServeOptions,
  ) {
    this.lifetime = new ServerLifetime(broker.group, options);
    broker.scope.onCancel((reason) => this.lifetime.scope.fail(broker.scope.failure ?? reason));
  }

  work(): Promise<Verdict | undefined> {
    const { broker, lifetime, options } = this;
    const { scope } = lifetime;
    const everyRun = new BrokerNames(broker.group.name, '*');
    broker.listen(everyRun.heartbeat, scope, (message) => this.receive(message));
    broker.listen(everyRun.status, scope, (message) =>
      answerStatus(message, broker, this.key, this.sessions.size),
    );
    broker.onReconnect = () => broker.publish(everyRun.hello);
    broker.publish(everyRun.hello);
    scope.spawn(broker.retry(scope, () => broker.connection.flush()).then(options.onReady));
    return lifetime.serve().finally(() => broker.close());
  }

  private receive({ subject, data }: Msg): void {
    const id = runIn(subject);
    const known = this.sessions.get(id);
    const cipher = known?.run.cipher ?? new MessageCipher(this.key, id);
    const heartbeat = cipher.decrypt(subject, data) as DriverHeartbeat | undefined;
    if (known) return heartbeat && known.receive(heartbeat);
    if (heartbeat === undefined) return this.refuse(id);
    const isRun = heartbeat.purpose === 'run';
    if (isRun && !this.lifetime.admit()) return;
    const session = new WorkerSession(new FleetRun(this.broker, this.key, id), this.options);
    this.sessions.set(id, session);
    this.lifetime.scope.spawn(this.runSession(session, isRun));
    session.receive(heartbeat);
  }

  private async runSession(session: WorkerSession, isRun: boolean): Promise<void> {
    const forget = this.lifetime.scope.onCancel((reason) => session.run.scope.cancel(reason));
    const verdict = await session.finish();
    forget();
    this.sessions.delete(session.run.names.run);
    if (isRun && verdict) this.lifetime.runEnded('a run', verdict);
  }

  private refuse(id: string): void {
    this.broker.publish(new BrokerNames(this.broker.group.name, id).refusals);
    if (id !== this.lastRefused) this.lifetime.noteWrongSecret();
    this.lastRefused = id;
  }
}
