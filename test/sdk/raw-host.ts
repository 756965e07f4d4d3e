import type { TestContext } from 'node:test';

import { Cartridge } from '../../src/sdk/cartridge.js';
import { Server } from '../../src/sdk/server.js';
import type { CartridgeSpec } from '../../src/sdk/spec.js';
import { SpoolFolder } from '../../src/values/spool-folder.js';
import { scratchFolder } from '../relay/rig.js';
import { ManualClock } from '../async/manual-clock.js';
import { fromJson, LIMITS, type Raw, RawPeer } from '../wire/raw-peer.js';

/** The test as the host of the SDK's server. A frame that is fatal to the link throws in `send`. */
export function rawHost(t: TestContext, caps: CartridgeSpec['caps'], pools = {}) {
  const cartridge = new Cartridge({ name: 'test', caps, pools });
  const clock = new ManualClock();
  const host = new RawPeer((bytes) => server.session.receive(bytes));
  let isHeld = false;
  const outlet = { write: (bytes: Buffer) => (host.receive(bytes), !isHeld) };
  /** While it is on, the outlet says that it is behind. */
  const hold = (on: boolean) => (isHeld = on) || server.session.link.drained();
  const server: Server = new Server(
    cartridge,
    outlet,
    clock,
    new SpoolFolder(undefined, 1000, scratchFolder(t)),
  );
  const urnOf = (alias: string) =>
    cartridge.caps.find((cap) => cap.alias === alias)!.urn.toString();
  const policy = (network: string) => host.send({ type: 'POLICY', id: 0, meta: { network } });
  const hello = (meta: Raw = {}) =>
    host.send({ type: 'HELLO', id: 0, meta: { ...LIMITS, ...meta } });
  const call = (alias: string, more?: Raw) => host.request(urnOf(alias), more);
  async function probe(meta?: Raw) {
    host.send({ type: 'HEARTBEAT', id: 9, meta });
    const answer = await host.next('HEARTBEAT ERR', ({ id }) => id === 9);
    return answer.type === 'ERR'
      ? answer.meta
      : { ...answer.meta, pools: fromJson(answer.meta.pools) };
  }
  return { host, clock, urnOf, hello, policy, call, probe, hold };
}

/** The same, past the start-up. */
export function greeted(t: TestContext, caps: CartridgeSpec['caps'], limits?: Raw, pools = {}) {
  const rig = rawHost(t, caps, pools);
  rig.hello(limits);
  rig.policy('full');
  return rig;
}

export const argument = (name: string) => ({ streamId: name, mediaUrn: `media:arg=${name}` });
