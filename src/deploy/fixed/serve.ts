import * as v from 'valibot';

import type { Verdict } from '../../events/command-events.js';
import { Failure } from '../../events/failure.js';
import { systemClock } from '../../stream/clock.js';
import { cancellation, Scope } from '../../stream/scope.js';
import { deferred, ignore } from '../../stream/waiting.js';
import { type FixedGroup, titleOf } from '../groups.js';
import type { ChannelEnding } from '../link/channel.js';
import { peerFailed, peerLost } from '../link/greeting.js';
import { keyFrom } from '../link/keyed-tls.js';
import { LinkListener } from '../link/listener.js';
import type { PeerLink } from '../link/peer-link.js';
import type { Serving } from '../site.js';
import { greetingShape, verdictShape } from './talk.js';
import { Visit } from './visit.js';

const DONE = cancellation('ABORTED', 'environment', 'it has served its one run');

/** Listens on the group's port, and serves each driver that comes. */
export async function serve(group: FixedGroup, serving: Serving): Promise<Verdict | undefined> {
  const [key, host] = await Promise.all([serving.file.secret.linkKey(keyFrom), serving.openHost()]);
  // Each run otherwise loads the caps anew, and so gets them as they are on disk then.
  if (!serving.once) await host.close();
  let reserved = serving.once ? host : undefined;
  const visit: Visitor = (link, isRun) => {
    const own = isRun && reserved ? Promise.resolve(reserved) : serving.openHost();
    if (isRun) reserved = undefined;
    return new Visit(link, own, serving.offline ?? false).finish();
  };
  try {
    return await new Server(group, serving, visit).run(key);
  } finally {
    await reserved?.close();
  }
}

/** Serves one driver, and answers with how its link ended once nothing of that is left. */
type Visitor = (link: PeerLink, isRun: boolean) => Promise<ChannelEnding>;

export class Server {
  private readonly scope: Scope;
  private verdict: Verdict | undefined;
  private callOffWait = ignore;
  private hasRun = false;

  constructor(
    private readonly group: FixedGroup,
    private readonly serving: Omit<Serving, 'openHost'>,
    private readonly visit: Visitor,
  ) {
    this.scope = new Scope(serving.scope);
  }

  async run(key: Buffer): Promise<Verdict | undefined> {
    const { scope, group, serving } = this;
    let listener: LinkListener | undefined;
    try {
      listener = await LinkListener.open({
        title: titleOf(group),
        address: group,
        key,
        clock: systemClock,
        reconnectMs: serving.file.reconnectMs,
        peerOf: (address) => `the driver at ${address}`,
        onLink: (link, greeting, peer) => scope.spawn(this.receive(link, greeting, peer)),
        onWrongKey: () => this.note('a driver with another secret was refused'),
      });
      if (serving.once) this.awaitDriver();
      serving.onReady();
      await scope.race(deferred().promise).catch(ignore);
      await scope.settle();
    } finally {
      this.callOffWait();
      listener?.close();
    }
    if (scope.failure) throw scope.failure;
    return this.verdict;
  }

  private awaitDriver(): void {
    const { connectMs } = this.serving.file;
    const message = `no driver came to ${titleOf(this.group)} within ${connectMs / 1000} s`;
    this.callOffWait = systemClock.after(connectMs, () => this.scope.fail(peerLost(message)));
  }

  private async receive(link: PeerLink, greeting: unknown, peer: string): Promise<void> {
    const { once } = this.serving;
    const isRun = v.is(greetingShape, greeting) && greeting.purpose === 'run';
    if (once && isRun && this.hasRun) {
      const message = 'it serves one run, and has that already';
      return link.fail(new Failure({ kind: 'PeerFailed', message }));
    }
    if (isRun) {
      this.hasRun = true;
      this.callOffWait();
    }
    const visit = this.visit(link, isRun);
    const forget = this.scope.onCancel((reason) => this.scope.spawn(link.fail(reason)));
    const verdict = verdictIn(await visit, peer);
    forget();
    if (!isRun || this.scope.reason) return;
    if (!once)
      return this.note(verdict.failure?.message ?? `a run of ${peer} was ${verdict.outcome}`);
    this.verdict = verdict;
    this.scope.cancel(DONE);
  }

  private note(message: string): void {
    this.serving.tell({ type: 'note', message });
  }
}

function verdictIn({ word, failure }: ChannelEnding, peer: string): Verdict {
  if (!v.is(verdictShape, word)) {
    return { outcome: 'failed', exit: 1, failure: failure ?? peerLost(`${peer} left no verdict`) };
  }
  const { outcome, exit, reason } = word;
  return { outcome, exit, ...(reason && { failure: peerFailed(peer, reason) }) };
}
