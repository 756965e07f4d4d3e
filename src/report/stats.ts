import type { StatsRecord, StepEvent } from '../events/events.js';
import type { Verdict } from '../events/verdict.js';
import { systemClock } from '../async/clock.js';
import type { RunState } from './run-state.js';
import type { EventWriter } from './event-writer.js';
import type { RunInfo } from './summary.js';
import { table } from './table.js';
import type { StderrPrinter } from './stderr-printer.js';
import { counted, duration, withCommas, size } from './format.js';

const BOTTLENECK_SHARE = 0.8;
const HEADINGS = ['step', 'calls', 'items', 'bytes in', 'bytes out', 'busy', 'waiting', 'queue'];

/** `--stats`: what each step did, and which one held the run up. */
export class StatsReport {
  constructor(
    private readonly runState: RunState,
    private readonly printer: StderrPrinter,
    private readonly records: EventWriter,
  ) {}

  end({ silent }: Verdict, runInfo: RunInfo | undefined): void {
    if (runInfo === undefined || silent) return;
    const steps = this.runState.inOrder();
    const slowest = bottleneckOf(steps);
    this.printer.printAlways([
      ...table([HEADINGS, ...steps.map(rowOf)], 1),
      describeBottleneck(slowest, runInfo),
    ]);
    this.records.write({ type: 'stats', steps: steps.map(statsRecord), bottleneck: slowest?.step });
  }
}

/**
 * The step that was occupied for longest. Among near ties it prefers a step with a queue, since a
 * later step may be busy only because items keep reaching it, and then the one with most work.
 */
export function bottleneckOf(steps: readonly StepEvent[]): StepEvent | undefined {
  const occupied = ({ statistics }: StepEvent): number =>
    Math.max(statistics.busyMs, statistics.crowdedMs);
  const longestMs = steps.reduce((longest, step) => Math.max(longest, occupied(step)), 0);
  const near = steps.filter(
    (step) => longestMs > 0 && occupied(step) >= longestMs * BOTTLENECK_SHARE,
  );
  const crowded = near.filter(({ statistics }) => statistics.crowdedMs > longestMs / 2);
  const candidates = crowded.length > 0 ? crowded : near;
  return candidates.sort((a, b) => b.statistics.workMs - a.statistics.workMs)[0];
}

function rowOf({ step, runs, statistics }: StepEvent): string[] {
  const { itemsOut, bytesIn, bytesOut, busyMs, waitingMs, queueHighWater } = statistics;
  return [
    step,
    ...[runs.done, itemsOut].map(withCommas),
    ...[bytesIn, bytesOut].map(size),
    ...[busyMs, waitingMs].map((ms) => duration(ms / 1000, 2)),
    withCommas(queueHighWater),
  ];
}

export function statsRecord({ step, runs, statistics }: StepEvent): StatsRecord {
  const seconds = (ms: number): number => Math.round(ms) / 1000;
  return {
    step,
    runs: runs.done,
    items: statistics.itemsOut,
    bytes_in: statistics.bytesIn,
    bytes_out: statistics.bytesOut,
    busy_seconds: seconds(statistics.busyMs),
    waiting_seconds: seconds(statistics.waitingMs),
    queue_high_water: statistics.queueHighWater,
  };
}

function describeBottleneck(slowest: StepEvent | undefined, { began }: RunInfo): string {
  if (slowest === undefined) return 'bottleneck: none, as no step had work to do';
  const { step, runs, statistics } = slowest;
  const share = Math.min(1, statistics.busyMs / (systemClock.now() - began));
  const overlap = Math.round(statistics.workMs / statistics.busyMs);
  const width = overlap > 1 ? `with ${counted(overlap, 'call')} at once` : 'one call at a time';
  return (
    `bottleneck: ${step}, busy for ${Math.round(100 * share)}% of the run` +
    (runs.started > 1 ? `, ${width}` : '') +
    (share < 0.25 && statistics.crowdedMs < statistics.busyMs
      ? '; the rest went on start-up, input and output'
      : '')
  );
}
