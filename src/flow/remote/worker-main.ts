import { parentPort } from 'node:worker_threads';

import { systemClock } from '../../stream/clock.js';
import { Scope } from '../../stream/scope.js';
import { deferred, ignore } from '../../stream/waiting.js';
import type { Code, Shape } from '../blocks/shape.js';
import { Site } from '../engine/site.js';
import { misuse, thrownBy } from '../errors.js';
import { catalogOf, catalogOfRun, OFFER } from './catalog.js';
import { mishapOf, type Setup } from './messages.js';
import { importModule } from './modules.js';
import { Port } from './port.js';
import { received } from './shipping.js';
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
  await work(await load(setup));
} catch (thrown) {
  port.send({ type: 'failed', mishap: mishapOf(thrownBy(setup.graph.nodes[setup.node]!, thrown)) });
}
const written = [process.stdout, process.stderr].map(
  (stream) => new Promise((resolve) => stream.write('', resolve)),
);
await Promise.all([sent, ...written]);
// The module may have left a server or a timer running.
process.exit(0);

/** What the module prints as it loads, the parent has printed already. */
async function load({ path, from }: Setup): Promise<Map<string, Code>> {
  const found = deferred<Map<string, Code>>();
  const refuse = (message: string): void => {
    const hint = 'export the graph from a module that runs nothing, and pass that as `module`';
    found.reject(misuse('NoFlow', `${path} ${message} when a worker loads it`, hint));
  };
  const take = (shape: Shape): void =>
    from === 'run' ? found.resolve(catalogOfRun(shape)) : refuse('runs a graph');
  const giveUp = (): void => refuse('does not come to its graph');
  Object.assign(globalThis, { [OFFER]: take });
  for (const stream of [process.stdout, process.stderr]) stream.write = swallow;
  process.once('beforeExit', giveUp);
  channel.unref();
  importModule(path).then(
    (exports) => from === 'exports' && found.resolve(catalogOf(exports)),
    (thrown) => found.reject(thrown),
  );
  try {
    return await found.promise;
  } finally {
    channel.ref();
    process.off('beforeExit', giveUp);
    for (const stream of [process.stdout, process.stderr]) Reflect.deleteProperty(stream, 'write');
    Reflect.deleteProperty(globalThis, OFFER);
  }
}

function swallow(...args: unknown[]): boolean {
  const done = args.find((arg) => typeof arg === 'function') as (() => void) | undefined;
  process.nextTick(done ?? ignore);
  return true;
}

async function work(catalog: Map<string, Code>): Promise<void> {
  const uplink = new Uplink(port, setup.spans);
  const site = new Site(received(setup.graph, setup.node, catalog), {
    clock: systemClock,
    scope: new Scope(),
    observer: uplink.observer,
    routeOf: (node) => (node === setup.node ? undefined : uplink),
    isWorker: true,
  });
  port.send({ type: 'ready' });
  // Its `onStart` must not run if another worker fails to load.
  await port.next();
  await site.run();
  uplink.finish();
}
