import type { Reaper } from '../../process/reaper.js';
import type { ExitInfo, Transport, TransportEvents } from '../../relay/provider.js';
import { Cartridge } from '../../sdk/cartridge.js';
import { MEMORY_LIMIT, Server } from '../../sdk/server.js';
import type { CartridgeSpec } from '../../sdk/spec.js';
import { systemClock } from '../../async/clock.js';
import { cancellation } from '../../async/scope.js';
import { SpoolFolder } from '../../values/spool-folder.js';
import { deferred } from '../../async/waiting.js';

const CODE: Record<string, () => Promise<{ cartridge: CartridgeSpec }>> = {
  bytes: () => import('../../../cartridges/bytes/cartridge.js'),
  data: () => import('../../../cartridges/data/cartridge.js'),
  sequence: () => import('../../../cartridges/sequence/cartridge.js'),
  text: () => import('../../../cartridges/text/cartridge.js'),
};

export async function launchInHost(
  name: string,
  reaper: Reaper,
  events: TransportEvents,
): Promise<Transport> {
  const { cartridge } = await CODE[name]!();
  return serveInHost(new Cartridge(cartridge), new SpoolFolder(reaper, MEMORY_LIMIT), events);
}

/**
 * Runs the SDK's server on this thread, behind the same frames as in a process. It takes over
 * `folder`. Credit bounds the data in flight, and a cap that may run here needs no time to exit.
 */
export function serveInHost(
  cartridge: Cartridge,
  folder: SpoolFolder,
  events: TransportEvents,
): Transport {
  const exitInfo = deferred<ExitInfo>();
  let isGone = false;
  // As through a pipe: the reader gets a copy, and signals have their turn first.
  const pipeTo = (read: (bytes: Buffer) => void) => (bytes: Buffer) => {
    const copy = Buffer.from(bytes);
    systemClock.soon(() => isGone || read(copy));
    return true;
  };
  const writer = { write: pipeTo((bytes) => events.data(bytes)) };
  const { session } = new Server(cartridge, writer, systemClock, folder);
  const end = (): void => {
    isGone = true;
    session.abandon(cancellation('ABORTED', 'environment', 'the engine has gone'));
    folder.remove();
    exitInfo.resolve({ how: 'was shut down', stderrTail: [] });
  };
  return {
    write: pipeTo((bytes) => session.receive(bytes)),
    end,
    kill: end,
    gone: exitInfo.promise,
  };
}
