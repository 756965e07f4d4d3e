import * as v from 'valibot';

import { parseManifest } from '../../caps/manifest.js';
import { toFailure } from '../../events/failure.js';
import { COMPLETED, type Verdict } from '../../events/verdict.js';
import type { Step } from '../../plan/machine.js';
import { type FixedGroup, titleOf } from '../groups.js';
import { bindingsOf } from '../offers.js';
import { peerFailed } from '../peers.js';
import type { JoinOptions, DismissOptions, GroupConnection, GroupContext } from '../connection.js';
import { closeWith, linkTo } from './connect.js';
import { RemoteGroup, RemoteCartridge } from './remote.js';
import { announcementShape, type StepOnGroup } from './protocol.js';

/** Connects to a group, and learns its cartridges. */
export async function join(group: FixedGroup, options: JoinOptions): Promise<GroupConnection> {
  const { scope } = options;
  const link = await linkTo(group, options);
  const remote = new RemoteGroup(group, link);
  const close: GroupConnection['close'] = (verdict) => closeWith(link, verdict);
  try {
    const cartridges = cartridgesIn(await scope.race(remote.ask({ ask: 'announce' })), remote);
    const expect = async (steps: readonly Step[]): Promise<void> => {
      const asked = steps.map((step) => describe(step, cartridges));
      await scope.race(remote.ask({ ask: 'expect', steps: asked }));
    };
    return { cartridges, expect, close };
  } catch (thrown) {
    await link.fail(toFailure(thrown));
    throw thrown;
  }
}

function cartridgesIn(announcement: unknown, remote: RemoteGroup): RemoteCartridge[] {
  try {
    const { cartridges, offline } = v.parse(announcementShape, announcement);
    return cartridges.map(
      ({ manifest, origin }, at) =>
        new RemoteCartridge(remote, at, parseManifest(manifest), origin, offline),
    );
  } catch (thrown) {
    const { message } = toFailure(thrown, 'its caps cannot be read');
    throw peerFailed(titleOf(remote.group), { message });
  }
}

function describe(step: Step, cartridges: readonly RemoteCartridge[]): StepOnGroup {
  const cartridge = cartridges.findIndex(({ manifest }) => manifest.caps.includes(step.cap));
  const cap = (cartridges[cartridge] as RemoteCartridge).manifest.caps.indexOf(step.cap);
  return { cartridge, cap, bindings: bindingsOf(step) };
}

export async function dismiss(
  group: FixedGroup,
  options: DismissOptions,
  verdict: Verdict,
): Promise<void> {
  await closeWith(await linkTo(group, { ...options, purpose: 'run' }, options.connectMs), verdict);
}

/** Asks nothing over the link, since the group may run a part of a flow, and have no caps. */
export async function status(group: FixedGroup, context: GroupContext): Promise<[]> {
  await closeWith(await linkTo(group, { ...context, purpose: 'look' }), COMPLETED);
  return [];
}
