import { EXIT_GRACE_MS } from '../../project/host.js';
import type { ExitInfo, Provider, Transport } from '../../relay/provider.js';
import type { Clock } from '../../async/clock.js';
import { ignore } from '../../async/waiting.js';
import type { LinkChannel } from '../link/channel.js';
import { END_OF_OUTPUT } from './protocol.js';

/** Connects a channel to a cartridge process, and buffers what arrives before that has started. */
export class Tunnel {
  private transport: Transport | undefined;
  private readonly early: Buffer[] = [];
  private inputEnded = false;

  constructor(
    private readonly channel: LinkChannel,
    private readonly clock: Clock,
  ) {
    channel.hold(true);
    channel.onData = (bytes) => this.feed(bytes);
    channel.onNote = () => {
      this.inputEnded = true;
      this.transport?.end();
    };
    channel.onDrain = () => this.transport?.hold?.(false);
  }

  /** Launches the cartridge, and resolves when it has exited. */
  async run(provider: Provider): Promise<ExitInfo> {
    const { channel } = this;
    let isRead = true;
    const pace = (hasRoom: boolean): void => {
      if (!hasRoom && isRead) this.transport?.hold?.(true);
    };
    const transport = await provider.launch({
      data: (bytes) => pace(channel.write(bytes)),
      stderr: (line) => pace(channel.sendNote(line)),
      end: () => channel.sendNote(END_OF_OUTPUT),
      drain: () => channel.hold(false),
    });
    this.transport = transport;
    channel.hold(false);
    for (const bytes of this.early.splice(0)) this.feed(bytes);
    if (this.inputEnded) transport.end();

    const ending = await Promise.race([channel.ended, transport.gone.then(ignore)]);
    if (ending === undefined) return transport.gone;
    isRead = false;
    transport.hold?.(false);
    transport.end();
    const isKilled = ending.payload !== undefined;
    const cancelTimer = this.clock.after(isKilled ? 0 : EXIT_GRACE_MS, () => transport.kill());
    return transport.gone.finally(cancelTimer);
  }

  private feed(bytes: Buffer): void {
    if (this.transport === undefined) this.early.push(bytes);
    else if (!this.transport.write(bytes)) this.channel.hold(true);
  }
}
