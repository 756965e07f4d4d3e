import { systemClock } from '../../async/clock.js';
import { ignore } from '../../async/waiting.js';
import type { Verdict } from '../../events/verdict.js';
import { type FixedGroup, titleOf } from '../groups.js';
import { dialLink } from '../link/dial.js';
import type { PeerLink } from '../link/peer-link.js';
import { serializeVerdict } from '../peers.js';
import type { JoinOptions } from '../connection.js';

/* A driver's link to a group, whether that serves caps or runs a part of a flow. */

/** Long enough that a group started together with its driver causes no note. */
const QUIET_WAIT_MS = 3000;

export async function linkTo(
  group: FixedGroup,
  options: Pick<JoinOptions, 'file' | 'scope' | 'emit' | 'purpose' | 'deathOf'>,
  connectMs = options.purpose === 'run' ? options.file.connectMs : 0,
): Promise<PeerLink> {
  const { file, scope, emit, purpose } = options;
  const peer = titleOf(group);
  const note = (message: string): void => emit({ type: 'note', message });
  const key = await file.secret.key();
  const terms = { peer, clock: systemClock, reconnectMs: file.reconnectMs, connectMs };
  const cancelTimer = systemClock.after(QUIET_WAIT_MS, () => note(`waiting for ${peer}`));
  const dialling = { ...terms, address: group, key, greeting: { purpose } };
  const link = await dialLink(dialling, scope).finally(cancelTimer);
  link.onChange = (isUp) => note(`the link to ${peer} is ${isUp ? 'up again' : 'down'}`);
  options.deathOf?.(group)?.then((failure) => link.abandon(failure), ignore);
  return link;
}

export function closeWith(link: PeerLink, verdict: Verdict): Promise<void> {
  return link.close(serializeVerdict(verdict));
}
