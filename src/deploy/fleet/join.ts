import { randomBytes } from 'node:crypto';
import { inflateSync } from 'node:zlib';

import * as v from 'valibot';

import { parseManifest } from '../../caps/manifest.js';
import { toFailure } from '../../events/failure.js';
import { failedWith, type Verdict } from '../../events/verdict.js';
import type { Step } from '../../plan/machine.js';
import { aliasOf } from '../../relay/lease.js';
import type { FleetGroup } from '../groups.js';
import { bindingsOf, offerShape } from '../offers.js';
import type { Joining, Parting, GroupContext, Site } from '../site.js';
import { Broker } from './broker.js';
import { FleetCartridge } from './cartridge.js';
import { Driver } from './driver.js';
import { Run } from './run.js';
import { definitionOf, type LaneTerms } from './talk.js';

/** Connects to a fleet's broker, and learns the cartridges of a worker. */
export async function join(group: FleetGroup, joining: Joining): Promise<Site> {
  const { file, purpose } = joining;
  const run = await openRun(group, joining, purpose === 'run' ? file.connectMs : 0);
  const driver = new Driver(run, joining);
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
    await driver.close(failedWith(toFailure(thrown)));
    throw thrown;
  }
}

export async function dismiss(
  group: FleetGroup,
  parting: Parting,
  verdict: Verdict,
): Promise<void> {
  const run = await openRun(group, parting, parting.connectMs);
  run.signalVerdict('run', verdict);
  await run.broker.leave();
}

async function openRun(group: FleetGroup, setting: GroupContext, connectMs: number): Promise<Run> {
  const key = await setting.file.secret.key();
  const broker = await Broker.open(group, setting, connectMs);
  return new Run(broker, key, randomBytes(12).toString('hex'));
}

function cartridgesIn(offer: Uint8Array, driver: Driver): FleetCartridge[] {
  const offered = v.parse(offerShape, JSON.parse(inflateSync(offer).toString()));
  return offered.map(({ manifest, origin }) => {
    // One worker's pools must not bound the whole fleet.
    const unbounded = parseManifest({ ...manifest, pool_declarations: undefined });
    return new FleetCartridge(driver, unbounded, origin);
  });
}

/** Numbers the caps that the steps use. Steps with the same cap share a consumer. */
function openLanes(steps: readonly Step[], ownerOf: (step: Step) => FleetCartridge): LaneTerms[] {
  return [...new Set(steps.map(({ cap }) => cap))].map((cap, lane) => {
    const users = steps.filter((step) => step.cap === cap);
    const { manifest, lanes } = ownerOf(users[0] as Step);
    lanes.set(cap.urn.toString(), { lane, workers: 1 });
    return {
      cartridge: manifest.name,
      alias: aliasOf(cap),
      definition: definitionOf(cap),
      bindings: users.map(bindingsOf),
    };
  });
}
