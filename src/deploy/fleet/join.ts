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
import type { JoinOptions, DismissOptions, GroupContext, GroupConnection } from '../connection.js';
import { Broker } from './broker.js';
import { FleetCartridge } from './cartridge.js';
import { FleetDriver } from './driver.js';
import { FleetRun } from './run.js';
import { definitionDigestOf, type RequiredCap } from './protocol.js';

/** Connects to a fleet's broker, and learns the cartridges of a worker. */
export async function join(group: FleetGroup, options: JoinOptions): Promise<GroupConnection> {
  const { file, purpose } = options;
  const run = await openRun(group, options, purpose === 'run' ? file.connectMs : 0);
  const driver = new FleetDriver(run, options);
  try {
    const cartridges = cartridgesIn(await driver.offer(), driver);
    const ownerOf = (step: Step): FleetCartridge =>
      cartridges.find(({ manifest }) => manifest.caps.includes(step.cap)) as FleetCartridge;
    return {
      cartridges,
      expect: (steps) => driver.requireCaps(requiredCaps(steps, ownerOf)),
      setWorkers(step, workers) {
        const route = ownerOf(step).routes.get(step.cap.urn.toString());
        if (route) route.workers = Math.max(route.workers, workers);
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
  options: DismissOptions,
  verdict: Verdict,
): Promise<void> {
  const run = await openRun(group, options, options.connectMs);
  run.sendVerdict('run', verdict);
  await run.broker.close();
}

async function openRun(
  group: FleetGroup,
  context: GroupContext,
  connectMs: number,
): Promise<FleetRun> {
  const key = await context.file.secret.key();
  const broker = await Broker.open(group, context, connectMs);
  return new FleetRun(broker, key, randomBytes(12).toString('hex'));
}

function cartridgesIn(offer: Uint8Array, driver: FleetDriver): FleetCartridge[] {
  const offered = v.parse(offerShape, JSON.parse(inflateSync(offer).toString()));
  return offered.map(({ manifest, origin }) => {
    // One worker's pools must not bound the whole fleet.
    const unbounded = parseManifest({ ...manifest, pool_declarations: undefined });
    return new FleetCartridge(driver, unbounded, origin);
  });
}

/** Numbers the caps that the steps use. Steps with the same cap share a consumer. */
function requiredCaps(
  steps: readonly Step[],
  ownerOf: (step: Step) => FleetCartridge,
): RequiredCap[] {
  return [...new Set(steps.map(({ cap }) => cap))].map((cap, capIndex) => {
    const users = steps.filter((step) => step.cap === cap);
    const { manifest, routes } = ownerOf(users[0] as Step);
    routes.set(cap.urn.toString(), { capIndex, workers: 1 });
    return {
      cartridge: manifest.name,
      alias: aliasOf(cap),
      definition: definitionDigestOf(cap),
      bindings: users.map(bindingsOf),
    };
  });
}
