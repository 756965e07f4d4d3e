import type { Failure } from '../../events/failure.js';
import { cancellation } from '../../async/scope.js';
import { ignore } from '../../async/waiting.js';
import type { Observer } from '../engine/observer.js';
import type { Span, Tally } from '../engine/tally.js';
import { Bridge } from './bridge.js';
import { type Message, mishapOf, type Traffic } from './messages.js';
import type { Port } from './port.js';

/** The bridge to whoever set this site to work, who is also told all that happens here. */
export class Uplink extends Bridge {
  readonly isAwaited = false;
  readonly isFar = false;
  readonly observer: Observer;
  private readonly tallies = new Map<number, Tally>();
  private readonly spans: Span[] = [];
  private isUrgent = false;

  constructor(port: Port, wantsSpans: boolean) {
    super(port);
    const tell = (type: 'failed' | 'warning') => (failure: Failure) =>
      port.send({ type, mishap: mishapOf(failure) });
    this.observer = {
      changed: (node, tally, now) => {
        this.tallies.set(node, tally);
        if (now) this.hurry();
      },
      failed: tell('failed'),
      warn: tell('warning'),
      rested: (waits) => {
        this.report();
        port.send({ type: 'waits', seen: port.seen, waits });
      },
      ...(wantsSpans && { span: (span: Span) => void this.spans.push(span) }),
    };
  }

  /** Its last words. */
  finish(): void {
    this.report();
    this.port.send({ type: 'done' });
    this.port.listen(ignore);
  }

  protected hear(message: Message): void {
    const { site } = this;
    if (message.type === 'stop') site.stopSources();
    else if (message.type === 'lost') site.fail(message.failure);
    else if (message.type === 'cancel') {
      site.scope.cancel(cancellation('ABORTED', 'environment', 'the run was cancelled'));
    }
  }

  protected override news(anyway: boolean): Pick<Traffic, 'tallies' | 'spans'> {
    if (!anyway && !this.isUrgent) return super.news(anyway);
    const tallies = [...this.tallies];
    this.tallies.clear();
    this.isUrgent = false;
    return { tallies, spans: this.spans.splice(0) };
  }

  private hurry(): void {
    this.isUrgent = true;
    this.wake();
  }

  private report(): void {
    this.isUrgent = true;
    this.flush();
  }
}
