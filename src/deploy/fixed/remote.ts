import * as v from 'valibot';

import type { Cap } from '../../caps/cap.js';
import type { Manifest } from '../../caps/manifest.js';
import { type Failure, toFailure } from '../../events/failure.js';
import type { Code, CartridgeProvider } from '../../project/provider.js';
import type { ExitInfo, Transport, TransportEvents } from '../../relay/provider.js';
import type { Clock } from '../../async/clock.js';
import type { NetworkPolicy } from '../../wire/protocol-options.js';
import { type Group, titleOf } from '../groups.js';
import type { LinkChannel } from '../link/channel.js';
import type { PeerLink } from '../link/peer-link.js';
import { peerFailed, peerLost } from '../peers.js';
import { type GroupRequest, END_OF_INPUT, exitInfoShape, replyShape } from './protocol.js';

/** A group at the other end of a link. */
export class RemoteGroup {
  constructor(
    readonly group: Group,
    readonly link: PeerLink,
  ) {}

  ask(question: GroupRequest): Promise<unknown> {
    return this.answerOn(this.link.open(question));
  }

  async answerOn(channel: LinkChannel): Promise<unknown> {
    const { payload, failure } = await channel.ended;
    const reply = v.safeParse(replyShape, payload);
    if (!reply.success) throw failure ?? peerLost(`${titleOf(this.group)} has left the run`);
    if (reply.output.reason) throw peerFailed(titleOf(this.group), reply.output.reason);
    return reply.output.answer;
  }
}

/** A cartridge that a group has announced. Each launch opens a channel of the link. */
export class RemoteCartridge implements CartridgeProvider {
  readonly kind = 'group';
  readonly origin: string;
  readonly clock: Clock;
  readonly network: NetworkPolicy | undefined;

  constructor(
    private readonly remote: RemoteGroup,
    private readonly index: number,
    readonly manifest: Manifest,
    origin: string,
    offline: boolean,
  ) {
    this.origin = `${origin}, on ${titleOf(remote.group)}`;
    this.clock = remote.link.clock;
    this.network = offline ? 'offline' : undefined;
  }

  get lost(): Failure | undefined {
    return this.remote.link.ending?.failure;
  }

  launch(events: TransportEvents): Promise<Transport> {
    const { link, group } = this.remote;
    const channel = link.open({ ask: 'launch', cartridge: this.index } satisfies GroupRequest);
    channel.onData = (bytes) => events.data(bytes);
    channel.onDrain = () => events.drain();
    channel.onNote = (line) =>
      typeof line === 'string' ? events.stderr(`[${group.name}] ${line}`) : events.end();
    const killed: ExitInfo = { how: 'was ended by SIGKILL', stderrTail: [] };
    const gone = this.remote
      .answerOn(channel)
      .then((answer) => v.parse(exitInfoShape, answer))
      .then(
        ({ how, stderrTail }) => ({ how: `${how} on ${titleOf(group)}`, stderrTail }),
        (thrown): ExitInfo => ({ ...killed, failure: toFailure(thrown) }),
      );
    return Promise.resolve({
      write: (bytes) => channel.write(bytes),
      end: () => channel.sendNote(END_OF_INPUT),
      // Does not wait for the process to exit, since the link may be down.
      kill: () => channel.close({ answer: killed }),
      gone,
    });
  }

  async codeOf({ urn }: Cap, args: Readonly<Record<string, string>>): Promise<Code> {
    const cap = this.manifest.caps.findIndex((each) => each.urn.equivalentTo(urn));
    const text = await this.remote.ask({ ask: 'code', cartridge: this.index, cap, args });
    // A lost group makes no more results, and must not stop the other groups' from being stored.
    const holds = (): Promise<boolean> =>
      this.remote.ask({ ask: 'holds' }).then(Boolean, () => this.lost !== undefined);
    return { files: [], text: v.parse(v.string(), text), holds };
  }
}
