import { parentPort } from 'node:worker_threads';

import { systemClock } from '../../async/clock.js';
import { Scope } from '../../async/scope.js';
import { Partition } from '../engine/partition.js';
import { thrownBy } from '../errors.js';
import { reportWhenDrained } from '../event-loop-drained.js';
import { finishPendingWork } from '../pending-work.js';
import type { WiredGraph } from '../wiring/graph.js';
import { catalogOf } from './catalog.js';
import { LOADED_MARKER, serializeFailure, type Setup } from './messages.js';
import { loadModule } from './modules.js';
import { WorkerPort } from './port.js';
import { received } from './shipping.js';
import { Uplink } from './uplink.js';

/* One worker of a farm, as a thread or as a process. */

const channel = parentPort ?? process.channel!;
const send = process.send?.bind(process);
let sent: Promise<unknown> = Promise.resolve();
const port = new WorkerPort((bytes) => {
  if (parentPort) parentPort.postMessage(bytes);
  else sent = new Promise((resolve) => send!(bytes, resolve));
});
(parentPort ?? process).on('message', (bytes: Uint8Array) => port.receive(bytes));
process.on('disconnect', () => process.exit(1));

const setup = (await port.next()) as Setup;
process.argv = setup.argv;
// The module may replace `write`.
const writers = [process.stdout, process.stderr].map((stream) => stream.write.bind(stream));
try {
  // Lets the event loop drain, so that a module that never finishes loading is detected.
  channel.unref();
  const exports = await loadModule(setup.path, setup.path).finally(() => channel.ref());
  for (const write of writers) write(LOADED_MARKER);
  await work(received(setup.graph, setup.node, catalogOf(exports)));
} catch (thrown) {
  port.send({
    type: 'failed',
    serialized: serializeFailure(thrownBy(setup.graph.nodes[setup.node]!, thrown)),
  });
}
const written = writers.map((write) => new Promise((resolve) => write('', resolve)));
await Promise.all([sent, ...written]);
// The module may have left a server or a timer running.
process.exit(0);

async function work(graph: WiredGraph): Promise<void> {
  if (!parentPort) process.chdir(setup.cwd);
  const uplink = new Uplink(port, setup.spans);
  const partition = new Partition(graph, {
    clock: systemClock,
    scope: new Scope(),
    observer: uplink.observer,
    routeOf: (node) => (node === setup.node ? undefined : uplink),
    isWorker: true,
  });
  // An unhandled rejection comes here too. A module that listens itself keeps the decision.
  process.on('uncaughtException', (thrown) => {
    if (process.listenerCount('uncaughtException') > 1) return;
    partition.fail(thrownBy(graph.nodes[setup.node]!, thrown));
  });
  port.send({ type: 'ready' });
  // Waits for the parent's `ready`, since `onStart` must not run if another worker fails to load.
  await port.next();
  await partition.run().finally(reportWhenDrained(partition, port, channel));
  if (!partition.scope.reason) {
    channel.unref();
    await finishPendingWork().finally(() => channel.ref());
  }
  uplink.finish();
}
