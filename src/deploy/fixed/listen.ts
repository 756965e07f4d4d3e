import * as v from 'valibot';

import { Failure } from '../../events/failure.js';
import { failedWith, type Verdict } from '../../events/verdict.js';
import { systemClock } from '../../async/clock.js';
import { ServerLifetime } from '../server-lifetime.js';
import { type FixedGroup, titleOf } from '../groups.js';
import type { ChannelEnding } from '../link/channel.js';
import { LinkListener } from '../link/listener.js';
import type { PeerLink } from '../link/peer-link.js';
import { peerLost, verdictShape, verdictOf } from '../peers.js';
import type { ServeOptions } from '../connection.js';
import { greetingShape } from './protocol.js';

/** Serves one driver. Resolves with how the link ended, after cleaning up. */
export type LinkHandler = (link: PeerLink, isRun: boolean) => Promise<ChannelEnding>;

/** Listens on the group's port, and passes each driver's link to `handle`. */
export async function listen(
  group: FixedGroup,
  options: Omit<ServeOptions, 'openHost'>,
  handle: LinkHandler,
): Promise<Verdict | undefined> {
  const lifetime = new ServerLifetime(group, options);
  const { scope } = lifetime;

  async function receive(link: PeerLink, greeting: unknown, peer: string): Promise<void> {
    const isRun = v.is(greetingShape, greeting) && greeting.purpose === 'run';
    if (isRun && !lifetime.admit()) {
      const message = 'it serves one run, and has that already';
      return link.fail(new Failure({ kind: 'PeerFailed', message }));
    }
    const handled = handle(link, isRun);
    const forget = scope.onCancel((reason) =>
      scope.spawn(link.fail(reason.cause instanceof Failure ? reason.cause : reason)),
    );
    const verdict = verdictIn(await handled, peer);
    forget();
    if (isRun) lifetime.runEnded(`a run of ${peer}`, verdict);
  }

  const listener = await LinkListener.open({
    title: titleOf(group),
    address: group,
    key: await options.file.secret.key(),
    clock: systemClock,
    reconnectMs: options.file.reconnectMs,
    peerOf: (address) => `the driver at ${address}`,
    onLink: (link, greeting, peer) => scope.spawn(receive(link, greeting, peer)),
    onWrongKey: () => lifetime.noteWrongSecret(),
  });
  // The timer for `connect_timeout` keeps the process alive until the run arrives.
  if (options.once) listener.unref();
  options.onReady();
  return lifetime.serve().finally(() => listener.close());
}

function verdictIn({ payload, failure }: ChannelEnding, peer: string): Verdict {
  if (v.is(verdictShape, payload)) return verdictOf(payload, peer);
  return failedWith(failure ?? peerLost(`${peer} left no verdict`));
}
