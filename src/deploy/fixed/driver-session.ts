import * as v from 'valibot';

import { systemClock } from '../../async/clock.js';
import { cancellation, Scope } from '../../async/scope.js';
import { ignore } from '../../async/waiting.js';
import { toFailure } from '../../events/failure.js';
import { CodeDigests } from '../../execute/resume/fingerprints.js';
import type { Host } from '../../project/host.js';
import { codeTextOf } from '../digest.js';
import type { ChannelEnding, LinkChannel } from '../link/channel.js';
import type { PeerLink } from '../link/peer-link.js';
import { expectSteps, offerOf, type OfferedCap } from '../offers.js';
import { reasonOf } from '../peers.js';
import { type GroupRequest, requestShape } from './protocol.js';
import { Tunnel } from './tunnel.js';

const OVER = cancellation('ABORTED', 'internal', 'the run has ended');

/** What a group does for one driver, with processes that serve no other. */
export class DriverSession {
  private readonly scope = new Scope();
  private readonly digests = new CodeDigests(this.scope);

  constructor(
    private readonly link: PeerLink,
    private readonly host: Promise<Host>,
    private readonly offline: boolean,
  ) {
    host.catch(ignore);
    link.onChannel = (channel, header) => this.scope.spawn(this.reply(channel, header));
  }

  /** Resolves with how the link ended, after cleaning up. */
  async finish(): Promise<ChannelEnding> {
    const ending = await this.link.ended;
    this.scope.cancel(OVER);
    await this.scope.settle();
    await this.host.then((host) => host.close(), ignore);
    return ending;
  }

  private async reply(channel: LinkChannel, header: unknown): Promise<void> {
    try {
      channel.close({ answer: await this.answer(v.parse(requestShape, header), channel) });
    } catch (thrown) {
      channel.close({ reason: reasonOf(toFailure(thrown)) });
    }
  }

  private async answer(request: GroupRequest, channel: LinkChannel): Promise<unknown> {
    const tunnel = request.ask === 'launch' ? new Tunnel(channel, systemClock) : undefined;
    const { providers } = await this.host;
    const capAt = (at: { cartridge: number; cap: number }): OfferedCap => {
      const provider = announced(providers, at.cartridge);
      return { provider, cap: announced(provider.manifest.caps, at.cap) };
    };
    switch (request.ask) {
      case 'announce':
        return { cartridges: offerOf(providers), offline: this.offline };
      case 'expect':
        return expectSteps(request.steps.map((step) => ({ ...step, ...capAt(step) })));
      case 'code': {
        const { provider, cap } = capAt(request);
        return codeTextOf(provider, cap, request.args, this.digests);
      }
      case 'holds':
        return this.digests.hold();
      case 'launch':
        return tunnel?.run(announced(providers, request.cartridge));
    }
  }
}

function announced<T>(all: readonly T[], index: number): T {
  const found = all[index];
  if (found === undefined) throw new Error(`it has announced nothing with the number ${index}`);
  return found;
}
