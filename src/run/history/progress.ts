import { systemClock } from '../../async/clock.js';
import type { CommandEvent } from '../../events/command-events.js';
import type { StepState } from '../../events/events.js';
import { describeStop } from '../../report/notes.js';
import { RowBuilder } from '../../report/progress/rows.js';
import { RunState } from '../../report/run-state.js';
import { bottleneckOf, statsRecord } from '../../report/stats.js';
import type { RunInfo } from '../../report/summary.js';
import type { RunProgress } from './format.js';
import { QUIET_MS } from './ticker.js';

/** Keeps what a run's `progress.json` says. It has the figures that a terminal would show. */
export class ProgressTracker {
  private readonly state = new RunState();
  private readonly rows: RowBuilder;
  private stop: string | undefined;
  private hasNews = true;
  private lastNews = 0;

  constructor(private readonly runInfo: Pick<RunInfo, 'plan' | 'steps' | 'began'>) {
    this.rows = new RowBuilder(runInfo, this.state);
  }

  onEvent(event: CommandEvent): void {
    this.hasNews = true;
    this.state.onEvent(event);
    if (event.type === 'stopped_input') this.stop = describeStop(event);
    if (event.type === 'stop_failed') this.stop = `Not stopped: ${event.failure.message}`;
  }

  read(hasFeed: boolean): RunProgress {
    const { state, rows, stop } = this;
    if (this.hasNews) this.lastNews = systemClock.now();
    this.hasNews = false;
    // The last figures that an idle run writes must not look live.
    const isIdle = systemClock.now() - this.lastNews > QUIET_MS / 2;
    const steps = this.runInfo.steps.map((step) => {
      const [event, row] = [state.steps.get(step.index), rows.ofStep(step)];
      return {
        ...row,
        ...(isIdle && { rate: '', left: '' }),
        state: row.state as StepState,
        queue: event?.statistics.queued ?? 0,
        stats: event && statsRecord(event),
      };
    });
    const bottleneck = bottleneckOf(state.inOrder())?.step;
    return { phase: state.phase, has_feed: hasFeed, stop, bottleneck, steps };
  }
}
