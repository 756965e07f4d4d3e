import { resolve } from 'node:path';

import type { CommandEvent } from '../events/command-events.js';
import type { Failure } from '../events/failure.js';
import type { Verdict } from '../events/verdict.js';
import type { OutputStream } from '../io/output-stream.js';
import {
  errorEventRecord,
  type EventRecord,
  EventRecords,
  recordLine,
  RUN,
} from './event-records.js';
import type { RunInfo } from './summary.js';

/** An endless feed may make files without end. */
const MAX_LISTED_OUTPUTS = 100_000;

const BACKLOG_BYTES = 1 << 20;

/** Events as JSON Lines, for `--events` and `--json`. */
export class EventWriter {
  /** Unset for a command that runs nothing. */
  runId: string | undefined;
  private records = new EventRecords();
  private strandOfNode = new Map<string, number>();
  private readonly outputs: { readonly strand: number | undefined; readonly path: string }[] = [];
  private readonly tolerantStrands = new Set<number | undefined>();

  readonly streams: OutputStream[] = [];

  /** Under `-v`, notes and what cartridges print are records too. */
  constructor(private readonly isVerbose = false) {}

  begin({ plan }: RunInfo): void {
    if (plan === undefined) return;
    this.records = new EventRecords(plan);
    this.strandOfNode = new Map(
      plan.machine.steps.flatMap(({ targets, strand }) =>
        targets.map(({ node }) => [node, strand]),
      ),
    );
  }

  onEvent(event: CommandEvent): void {
    if (this.streams.length === 0) return;
    if (event.type === 'published' && this.outputs.length < MAX_LISTED_OUTPUTS) {
      this.outputs.push({ strand: this.strandOfNode.get(event.output), path: resolve(event.path) });
    }
    if (event.type === 'tolerated' || event.type === 'dropped') {
      this.tolerantStrands.add(this.records.steps[event.index]?.strand);
    }
    if (this.isVerbose) {
      if (event.type === 'note') this.write({ type: 'note', message: event.message });
      if (event.type === 'crashed') this.write({ type: 'note', message: event.failure.message });
      if (event.type === 'stderr') this.write({ type: 'stderr', message: event.line });
    }
    // A slow reader can miss this event, since the next one supersedes it.
    if (event.type === 'step' && event.state === 'running' && this.streams.some(isBehind)) return;
    const record = this.records.of(event);
    if (record) this.write(record);
  }

  end({ outcome, exit, failure }: Verdict, runInfo: RunInfo | undefined): void {
    if (outcome === 'aborted') this.write({ type: 'aborted' });
    for (let strand = 0; runInfo && strand < (runInfo.plan?.machine.strands ?? 1); strand++) {
      const isClean = outcome === 'tolerated' && !this.tolerantStrands.has(strand);
      this.write({
        type: 'run_finished',
        run: RUN,
        strand,
        label: runInfo.label,
        outcome: isClean ? 'completed' : outcome,
        seconds: Number(process.uptime().toFixed(3)),
        outputs: this.outputs.filter((each) => each.strand === strand).map(({ path }) => path),
      });
    }
    if (failure) this.error(failure, exit);
    this.write({ type: 'finished', outcome, exit });
  }

  error(failure: Failure, exit: number): void {
    for (const each of [failure, ...failure.others]) this.write(errorEventRecord(each, exit));
  }

  /** Returns a promise if some reader is far behind. It resolves when that reader has caught up. */
  backlog(): Promise<void> | undefined {
    return this.streams.find(isBehind)?.flushed();
  }

  write(record: EventRecord): void {
    if (this.streams.length === 0) return;
    const line = recordLine(record, this.runId);
    for (const stream of this.streams) stream.write(line);
  }
}

function isBehind({ backlog }: OutputStream): boolean {
  return backlog > BACKLOG_BYTES;
}
