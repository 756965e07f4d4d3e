import { randomBytes } from 'node:crypto';
import { inflateSync } from 'node:zlib';

import { parseManifest } from '../../caps/manifest.js';
import { toFailure } from '../../events/failure.js';
import type { Step } from '../../plan/machine.js';
import { aliasOf } from '../../relay/seat.js';
import type { FleetGroup } from '../groups.js';
import { keyFrom } from '../link/keyed-tls.js';
import type { Joining, Site } from '../site.js';
import { Broker } from './broker.js';
import { FleetCartridge } from './cartridge.js';
import { Driver } from './driver.js';
import { Run } from './run.js';
import { definitionOf, type LaneTerms } from './talk.js';

/** Reaches a fleet's broker, and learns the cartridges of a worker. */
export async function join(group: FleetGroup, joining: Joining): Promise<Site> {
  const { file, purpose } = joining;
  const key = await file.secret.linkKey(keyFrom);
  const broker = await Broker.open(group, joining, purpose === 'run' ? file.connectMs : 0);
  const driver = new Driver(new Run(broker, key, randomBytes(12).toString('hex')), joining);
  try {
    const cartridges = cartridgesIn(await driver.offer(), driver);
    const ownerOf = (step: Step): FleetCartridge =>
      cartridges.find(({ manifest }) => manifest.caps.includes(step.cap)) as FleetCartridge;
    return {
      cartridges,
      expect: (steps) => driver.enlist(openLanes(steps, ownerOf)),
      widen(step, workers) {
        const lane = ownerOf(step).lanes.get(step.cap.urn.toString());
        if (lane) lane.workers = Math.max(lane.workers, workers);
      },
      close: (verdict) => driver.close(verdict),
    };
  } catch (thrown) {
    await driver.close({ outcome: 'failed', exit: 1, failure: toFailure(thrown) });
    throw thrown;
  }
}

function cartridgesIn(offer: Uint8Array, driver: Driver): FleetCartridge[] {
  const offered = JSON.parse(inflateSync(offer).toString()) as {
    manifest: object;
    origin: string;
  }[];
  return offered.map(({ manifest, origin }) => {
    // One worker's pools must not bound the whole fleet.
    const unbounded = parseManifest({ ...manifest, pool_declarations: undefined });
    return new FleetCartridge(driver, unbounded, origin);
  });
}

/** Steps with the same cap share a lane. */
function openLanes(steps: readonly Step[], ownerOf: (step: Step) => FleetCartridge): LaneTerms[] {
  return [...new Set(steps.map(({ cap }) => cap))].map((cap, lane) => {
    const users = steps.filter((step) => step.cap === cap);
    const { manifest, lanes } = ownerOf(users[0] as Step);
    lanes.set(cap.urn.toString(), { lane, workers: 1 });
    const bindings = users.map((step) =>
      step.bindings.map(({ members }) => ({ members: members.map(({ kind }) => ({ kind })) })),
    );
    return {
      cartridge: manifest.name,
      alias: aliasOf(cap),
      definition: definitionOf(cap),
      bindings,
    };
  });
}
