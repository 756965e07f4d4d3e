import type { Msg } from '@nats-io/transport-node';

import type { Verdict } from '../../events/command-events.js';
import { systemClock } from '../../stream/clock.js';
import { cancellation, Scope } from '../../stream/scope.js';
import { deferred, ignore } from '../../stream/waiting.js';
import type { FleetGroup } from '../groups.js';
import { peerLost } from '../link/greeting.js';
import { keyFrom } from '../link/keyed-tls.js';
import type { Serving } from '../site.js';
import { Broker } from './broker.js';
import { Names, runIn } from './names.js';
import { Run } from './run.js';
import { Seal } from './seal.js';
import { Shift } from './shift.js';
import type { Beacon } from './talk.js';

const DONE = cancellation('ABORTED', 'environment', 'it has served its one run');

/** Is one worker of a fleet, for each run whose beacon it can open. */
export async function serve(group: FleetGroup, serving: Serving): Promise<Verdict | undefined> {
  const key = await serving.file.secret.linkKey(keyFrom);
  // Each run loads the caps anew, but a mistake in them should show now.
  await (await serving.openHost()).close();
  let broker: Broker;
  try {
    broker = await Broker.open(group, serving, serving.file.connectMs);
  } catch (thrown) {
    if (serving.scope.reason) return undefined;
    throw thrown;
  }
  return new Worker(broker, key, serving).work();
}

class Worker {
  private readonly scope: Scope;
  private readonly shifts = new Map<string, Shift>();
  private hasHadRun = false;
  private lastRefused: string | undefined;
  private verdict: Verdict | undefined;
  private callOffWait = ignore;

  constructor(
    private readonly broker: Broker,
    private readonly key: Buffer,
    private readonly serving: Serving,
  ) {
    this.scope = new Scope(serving.scope);
    broker.scope.onCancel((reason) => this.scope.fail(broker.scope.failure ?? reason));
  }

  async work(): Promise<Verdict | undefined> {
    const { broker, scope, serving } = this;
    const everyRun = new Names(broker.group.name, '*');
    broker.listen(everyRun.beacon, scope, (message) => this.hear(message));
    (broker.onReturn = () => broker.publish(everyRun.hello))();
    if (serving.once) this.awaitDriver();
    scope.spawn(broker.persist(scope, () => broker.connection.flush()).then(serving.onReady));
    await scope.race(deferred().promise).catch(ignore);
    await scope.settle();
    this.callOffWait();
    await broker.leave(() => Promise.resolve());
    if (scope.failure) throw scope.failure;
    return this.verdict;
  }

  private awaitDriver(): void {
    const { connectMs } = this.serving.file;
    const message = `no driver came to ${this.broker.title} within ${connectMs / 1000} s`;
    this.callOffWait = systemClock.after(connectMs, () => this.scope.fail(peerLost(message)));
  }

  private hear({ subject, data }: Msg): void {
    const id = runIn(subject);
    const known = this.shifts.get(id);
    const beacon = (known?.run.seal ?? new Seal(this.key, id)).open(subject, data) as
      Beacon | undefined;
    if (known) return beacon && known.hear(beacon);
    if (beacon === undefined) return this.refuse(id);
    const isRun = beacon.purpose === 'run';
    if (isRun && this.serving.once && this.hasHadRun) return;
    this.hasHadRun ||= isRun;
    if (isRun) this.callOffWait();
    const shift = new Shift(new Run(this.broker, this.key, id), this.serving);
    this.shifts.set(id, shift);
    this.scope.spawn(this.attend(shift, isRun));
    shift.hear(beacon);
  }

  private async attend(shift: Shift, isRun: boolean): Promise<void> {
    const forget = this.scope.onCancel((reason) => shift.run.scope.cancel(reason));
    const verdict = await shift.finish();
    forget();
    this.shifts.delete(shift.run.names.run);
    if (!isRun || verdict === undefined) return;
    if (!this.serving.once) {
      return this.broker.note(verdict.failure?.message ?? `a run was ${verdict.outcome}`);
    }
    this.verdict = verdict;
    this.scope.cancel(DONE);
  }

  private refuse(id: string): void {
    this.broker.publish(new Names(this.broker.group.name, id).refusals);
    if (id !== this.lastRefused) this.broker.note('a driver with another secret was refused');
    this.lastRefused = id;
  }
}
