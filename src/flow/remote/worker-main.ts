import { parentPort } from 'node:worker_threads';

import { systemClock } from '../../stream/clock.js';
import { Scope } from '../../stream/scope.js';
import { Site } from '../engine/site.js';
import { thrownBy } from '../errors.js';
import { pendingWrites } from '../pending-writes.js';
import { mishapOf, type Setup } from './messages.js';
import { Port } from './port.js';
import { rehearse } from './rehearsal.js';
import { statesOf } from './shipping.js';
import { Uplink } from './uplink.js';

/* One worker of a farm, as a thread or as a process. */

const channel = parentPort ?? process.channel!;
const send = process.send?.bind(process);
let sent: Promise<unknown> = Promise.resolve();
const port = new Port((bytes) => {
  if (parentPort) parentPort.postMessage(bytes);
  else sent = new Promise((resolve) => send!(bytes, resolve));
});
(parentPort ?? process).on('message', (bytes: Uint8Array) => port.receive(bytes));
process.on('disconnect', () => process.exit(1));

const setup = (await port.next()) as Setup;
process.argv = setup.argv;
try {
  // Or else a script that never comes to its graph would wait for ever.
  channel.unref();
  await work(await rehearse(setup).finally(() => channel.ref()));
} catch (thrown) {
  port.send({ type: 'failed', mishap: mishapOf(thrownBy(setup.graph.nodes[setup.node]!, thrown)) });
}
const written = [process.stdout, process.stderr].map(
  (stream) => new Promise((resolve) => stream.write('', resolve)),
);
await Promise.all([sent, ...written]);
// The module may have left a server or a timer running.
process.exit(0);

async function work({ graph, hasReadStdin }: Awaited<ReturnType<typeof rehearse>>): Promise<void> {
  if (!parentPort) process.chdir(setup.cwd);
  const uplink = new Uplink(port, setup.spans);
  const site = new Site(graph, {
    clock: systemClock,
    scope: new Scope(),
    observer: uplink.observer,
    routeOf: (node) => (node === setup.node ? undefined : uplink),
    isWorker: true,
  });
  port.send({
    type: 'ready',
    states: hasReadStdin ? statesOf(graph.nodes[setup.node]!) : undefined,
  });
  // Its `onStart` must not run if another worker fails to load.
  await port.next();
  await site.run().finally(tellIfForsaken(site));
  if (!site.scope.reason) {
    channel.unref();
    await pendingWrites();
    channel.ref();
  }
  uplink.finish();
}

/** Listening would keep Node from finding that it has nothing left to do. Returns the undoing. */
function tellIfForsaken({ actors }: Site): () => void {
  const letGo = (): void => channel.unref();
  const tell = (): void => {
    channel.ref();
    (parentPort ?? process).once('message', letGo);
    if (actors.some(({ wait }) => wait === 'work' || wait === 'outside')) {
      port.send({ type: 'forsaken', seen: port.seen });
    }
  };
  process.on('beforeExit', tell);
  letGo();
  return () => {
    process.off('beforeExit', tell);
    channel.ref();
  };
}
