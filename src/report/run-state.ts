import type { CommandEvent } from '../events/command-events.js';
import type { StepEvent } from '../events/events.js';
import { systemClock } from '../async/clock.js';
import { withCommas } from './format.js';

interface InputProgress {
  readonly items: number;
  readonly bytes: number;
  readonly ended: boolean;
}

/** The current state of a run, for display. Its size does not grow with the number of items. */
export class RunState {
  /** The latest event of each step that has had one, by its index. */
  readonly steps = new Map<number, StepEvent>();
  /** When each step began, on `systemClock.now()`. */
  readonly began = new Map<number, number>();
  readonly dropped = new Map<number, number>();
  /** How much each streamed input has delivered. */
  readonly received = new Map<string, InputProgress>();
  /** `warned` follows a Ctrl-C that found nothing to stop. */
  phase: 'going' | 'warned' | 'stopping' | 'aborting' = 'going';

  onEvent(event: CommandEvent): void {
    switch (event.type) {
      case 'step':
        if (!this.began.has(event.index) && event.state !== 'waiting') {
          this.began.set(event.index, systemClock.now());
        }
        return void this.steps.set(event.index, event);
      case 'dropped':
        return void this.dropped.set(event.index, (this.dropped.get(event.index) ?? 0) + 1);
      case 'received':
        return this.receive(event.input, event);
      case 'feed_items':
        return this.receive(event.input, { items: event.items.length, bytes: 0, ended: false });
      case 'stopping':
      case 'aborting':
        return void (this.phase = event.type);
      case 'stop_failed':
        if (event.failure.kind === 'NothingToStop') this.phase = 'warned';
        return;
      default:
    }
  }

  inOrder(): StepEvent[] {
    return [...this.steps.values()].sort((a, b) => a.index - b.index);
  }

  /** Counts of a step's calls that did not simply succeed, as in "2 dropped". */
  remarksOn({ index, runs }: StepEvent): string[] {
    const dropped = this.dropped.get(index) ?? 0;
    const isMany = runs.started + runs.skipped > 1;
    const counts = {
      dropped,
      failed: isMany ? Math.max(0, runs.failed - dropped) : 0,
      skipped: isMany ? runs.skipped : 0,
      retried: runs.retried,
      reused: runs.reused,
    };
    return Object.entries(counts)
      .filter(([, count]) => count > 0)
      .map(([what, count]) => `${withCommas(count)} ${what}`);
  }

  private receive(input: string, { items, bytes, ended }: InputProgress): void {
    const before = this.received.get(input) ?? { items: 0, bytes: 0 };
    this.received.set(input, { items: before.items + items, bytes: before.bytes + bytes, ended });
  }
}
