import * as v from 'valibot';

import { parseManifest } from '../../caps/manifest.js';
import type { Verdict } from '../../events/command-events.js';
import { toFailure } from '../../events/failure.js';
import type { Step } from '../../plan/machine.js';
import { systemClock } from '../../stream/clock.js';
import { ignore } from '../../stream/waiting.js';
import { type FixedGroup, titleOf } from '../groups.js';
import { dialLink } from '../link/dial.js';
import type { PeerLink } from '../link/peer-link.js';
import { bindingsOf } from '../offers.js';
import { peerFailed, rulingOf } from '../peers.js';
import type { Joining, Parting, Site } from '../site.js';
import { Remote, RemoteCartridge } from './remote.js';
import { announcementShape, type Expected } from './talk.js';

/** A group that is starting beside its driver is not worth a note. */
const QUIET_WAIT_MS = 3000;

export async function linkTo(
  group: FixedGroup,
  joining: Pick<Joining, 'file' | 'scope' | 'tell' | 'purpose' | 'deathOf'>,
  connectMs = joining.purpose === 'run' ? joining.file.connectMs : 0,
): Promise<PeerLink> {
  const { file, scope, tell, purpose } = joining;
  const peer = titleOf(group);
  const note = (message: string): void => tell({ type: 'note', message });
  const key = await file.secret.key();
  const terms = { peer, clock: systemClock, reconnectMs: file.reconnectMs, connectMs };
  const callOff = systemClock.after(QUIET_WAIT_MS, () => note(`waiting for ${peer}`));
  const dialling = { ...terms, address: group, key, greeting: { purpose } };
  const link = await dialLink(dialling, scope).finally(callOff);
  link.onChange = (isUp) => note(`the link to ${peer} is ${isUp ? 'up again' : 'down'}`);
  joining.deathOf?.(group)?.then((failure) => link.abandon(failure), ignore);
  return link;
}

export function closeWith(link: PeerLink, verdict: Verdict): Promise<void> {
  return link.close(rulingOf(verdict));
}

export async function dismiss(
  group: FixedGroup,
  parting: Parting,
  verdict: Verdict,
): Promise<void> {
  await closeWith(await linkTo(group, { ...parting, purpose: 'run' }, parting.connectMs), verdict);
}

/** Links up with a group, and learns its cartridges. */
export async function join(group: FixedGroup, joining: Joining): Promise<Site> {
  const { scope } = joining;
  const link = await linkTo(group, joining);
  const remote = new Remote(group, link);
  const close: Site['close'] = (verdict) => closeWith(link, verdict);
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

function cartridgesIn(announcement: unknown, remote: Remote): RemoteCartridge[] {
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

function describe(step: Step, cartridges: readonly RemoteCartridge[]): Expected {
  const cartridge = cartridges.findIndex(({ manifest }) => manifest.caps.includes(step.cap));
  const cap = (cartridges[cartridge] as RemoteCartridge).manifest.caps.indexOf(step.cap);
  return { cartridge, cap, bindings: bindingsOf(step) };
}
