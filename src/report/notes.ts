import type { CommandEvent } from '../events/command-events.js';
import type { Failure } from '../events/failure.js';
import { showDownload } from './download-bar.js';
import { describeFailure } from './failure-text.js';
import type { Voice } from './voice.js';

const HOW_TO_ABORT = 'Press Ctrl-C again to abort.';

/** Tells the user what happens, as it happens. */
export class Notes {
  constructor(private readonly voice: Voice) {}

  read(event: CommandEvent): void {
    const { voice } = this;
    switch (event.type) {
      case 'stderr':
        return voice.say(event.line);
      case 'note':
        return voice.say(`note: ${event.message}`);
      case 'download':
        return showDownload(event, voice);
      case 'argument':
        if (event.failure) return voice.insist(describeFailure(event.failure, 'refused'));
        return voice.say(`argument ${event.step}.${event.option}: ${event.outcome}`);
      case 'stopping':
        return this.afterKey(
          event.early
            ? `Nothing to stop yet: a feed will be closed as it opens. ${HOW_TO_ABORT}`
            : `Stopping the input, and finishing what has come in. ${HOW_TO_ABORT}`,
        );
      case 'stopped_input':
        return voice.say(
          `Input stopped: ${event.tapsClosed} host tap(s) closed, ` +
            `${event.feedsStopped} feed request(s) stopped, ${event.feedsEnded} ended`,
        );
      case 'stop_failed':
        return this.stopFailed(event.failure);
      case 'aborting':
        return this.afterKey(`Aborting: steps have ${event.graceSeconds} s to end.`);
      default:
    }
  }

  private stopFailed({ kind, message }: Failure): void {
    if (kind === 'NothingToStop') this.afterKey(`${message}, so the run goes on. ${HOW_TO_ABORT}`);
    else this.voice.say(`Not stopped: ${message}`);
  }

  /** A terminal has just echoed `^C`. */
  private afterKey(line: string): void {
    this.voice.say(...(this.voice.isTerminal ? [''] : []), line);
  }
}
