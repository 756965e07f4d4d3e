import type { CommandEvent } from '../events/command-events.js';
import type { Failure } from '../events/failure.js';
import { showDownload } from './download-bar.js';
import { describeFailure, whereIn } from './failure-text.js';
import type { Voice } from './voice.js';
import { indented } from './words.js';

/** How many failures of one kind are told for each step. The verdict counts the rest. */
const TOLD = { dropped: 100, tolerated: 100, retried: 10 };
/** The first few are told with all of their context, and the rest with its last line. */
const TOLD_IN_FULL = 3;
const LEADS = { dropped: 'dropped', tolerated: 'failed, and tolerated', retried: 'retried' };
const HOW_TO_ABORT = 'Press Ctrl-C again to abort.';

type Mishap = Extract<CommandEvent, { type: keyof typeof TOLD }>;

/** Tells the user what happens, as it happens. */
export class Notes {
  private readonly told = new Map<string, number>();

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
      case 'dropped':
      case 'tolerated':
      case 'retried':
        return this.mishap(event);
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

  private mishap(event: Mishap): void {
    const { type, failure, index } = event;
    const count = (this.told.get(`${type} ${index}`) ?? 0) + 1;
    this.told.set(`${type} ${index}`, count);
    if (count > TOLD[type] + 1) return;
    const attempt = event.type === 'retried' ? `, after attempt ${event.attempt}` : '';
    const lines =
      count > TOLD[type]
        ? [`${LEADS[type]}: more in step ${event.step}; --events FILE records each`]
        : [
            `${LEADS[type]}: ${whereIn(event)}${attempt}: ${failure.message}`,
            ...indented(count > TOLD_IN_FULL ? failure.context.slice(-1) : failure.context),
          ];
    if (type === 'retried') this.voice.say(...lines);
    else this.voice.insist(lines);
  }
}
