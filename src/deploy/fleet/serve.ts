import type { Msg } from '@nats-io/transport-node';

import type { Verdict } from '../../events/verdict.js';
import { Duty } from '../duty.js';
import type { FleetGroup } from '../groups.js';
import type { Serving } from '../site.js';
import { Broker } from './broker.js';
import { Names, runIn } from './names.js';
import { Run } from './run.js';
import { Seal } from './seal.js';
import { Shift } from './shift.js';
import type { Beacon } from './talk.js';

/** Serves as one worker of a fleet, for each run whose heartbeat it can decrypt. */
export async function serve(group: FleetGroup, serving: Serving): Promise<Verdict | undefined> {
  const key = await serving.file.secret.key();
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
  private readonly duty: Duty;
  private readonly shifts = new Map<string, Shift>();
  private lastRefused: string | undefined;

  constructor(
    private readonly broker: Broker,
    private readonly key: Buffer,
    private readonly serving: Serving,
  ) {
    this.duty = new Duty(broker.group, serving);
    broker.scope.onCancel((reason) => this.duty.scope.fail(broker.scope.failure ?? reason));
  }

  work(): Promise<Verdict | undefined> {
    const { broker, duty, serving } = this;
    const { scope } = duty;
    const everyRun = new Names(broker.group.name, '*');
    broker.listen(everyRun.beacon, scope, (message) => this.hear(message));
    broker.onReturn = () => broker.publish(everyRun.hello);
    broker.publish(everyRun.hello);
    scope.spawn(broker.persist(scope, () => broker.connection.flush()).then(serving.onReady));
    return duty.serve().finally(() => broker.leave());
  }

  private hear({ subject, data }: Msg): void {
    const id = runIn(subject);
    const known = this.shifts.get(id);
    const beacon = (known?.run.seal ?? new Seal(this.key, id)).open(subject, data) as
      Beacon | undefined;
    if (known) return beacon && known.hear(beacon);
    if (beacon === undefined) return this.refuse(id);
    const isRun = beacon.purpose === 'run';
    if (isRun && !this.duty.admit()) return;
    const shift = new Shift(new Run(this.broker, this.key, id), this.serving);
    this.shifts.set(id, shift);
    this.duty.scope.spawn(this.attend(shift, isRun));
    shift.hear(beacon);
  }

  private async attend(shift: Shift, isRun: boolean): Promise<void> {
    const forget = this.duty.scope.onCancel((reason) => shift.run.scope.cancel(reason));
    const verdict = await shift.finish();
    forget();
    this.shifts.delete(shift.run.names.run);
    if (isRun && verdict) this.duty.conclude('a run', verdict);
  }

  private refuse(id: string): void {
    this.broker.publish(new Names(this.broker.group.name, id).refusals);
    if (id !== this.lastRefused) this.duty.noteWrongSecret();
    this.lastRefused = id;
  }
}
