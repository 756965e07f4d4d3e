import * as v from 'valibot';

import { Failure } from '../../events/failure.js';
import { failedWith, type Verdict } from '../../events/verdict.js';
import { systemClock } from '../../async/clock.js';
import { Duty } from '../duty.js';
import { type FixedGroup, titleOf } from '../groups.js';
import type { ChannelEnding } from '../link/channel.js';
import { LinkListener } from '../link/listener.js';
import type { PeerLink } from '../link/peer-link.js';
import { peerLost, rulingShape, verdictOf } from '../peers.js';
import type { Serving } from '../site.js';
import { greetingShape } from './talk.js';

/** Serves one driver. Resolves with how the link ended, after cleaning up. */
export type Visitor = (link: PeerLink, isRun: boolean) => Promise<ChannelEnding>;

/** Listens on the group's port, and passes each driver's link to `handle`. */
export async function listen(
  group: FixedGroup,
  serving: Omit<Serving, 'openHost'>,
  visit: Visitor,
): Promise<Verdict | undefined> {
  const duty = new Duty(group, serving);
  const { scope } = duty;

  async function receive(link: PeerLink, greeting: unknown, peer: string): Promise<void> {
    const isRun = v.is(greetingShape, greeting) && greeting.purpose === 'run';
    if (isRun && !duty.admit()) {
      const message = 'it serves one run, and has that already';
      return link.fail(new Failure({ kind: 'PeerFailed', message }));
    }
    const visited = visit(link, isRun);
    const forget = scope.onCancel((reason) =>
      scope.spawn(link.fail(reason.cause instanceof Failure ? reason.cause : reason)),
    );
    const verdict = verdictIn(await visited, peer);
    forget();
    if (isRun) duty.conclude(`a run of ${peer}`, verdict);
  }

  const listener = await LinkListener.open({
    title: titleOf(group),
    address: group,
    key: await serving.file.secret.key(),
    clock: systemClock,
    reconnectMs: serving.file.reconnectMs,
    peerOf: (address) => `the driver at ${address}`,
    onLink: (link, greeting, peer) => scope.spawn(receive(link, greeting, peer)),
    onWrongKey: () => duty.noteWrongSecret(),
  });
  // The timer for `connect_timeout` keeps the process alive until the run arrives.
  if (serving.once) listener.unref();
  serving.onReady();
  return duty.serve().finally(() => listener.close());
}

function verdictIn({ word, failure }: ChannelEnding, peer: string): Verdict {
  if (v.is(rulingShape, word)) return verdictOf(word, peer);
  return failedWith(failure ?? peerLost(`${peer} left no verdict`));
}
