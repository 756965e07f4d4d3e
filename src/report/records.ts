import { resolve } from 'node:path';

import type { CommandEvent } from '../events/command-events.js';
import { escapeJson } from '../events/escape.js';
import type { StepEvent } from '../events/events.js';
import type { Failure } from '../events/failure.js';
import { type Position, positionOf } from '../events/position.js';
import { maskStrings } from '../events/secrets.js';
import type { Verdict } from '../events/verdict.js';
import type { OutputStream } from '../io/output-stream.js';
import type { Step } from '../plan/machine.js';
import type { MapUnit } from '../plan/plan.js';
import { excerpt } from './failure-text.js';
import { iteratedBy, mapsOfSteps } from './plan-walk.js';
import type { RunInfo } from './summary.js';

/** A command is one run. The field is there for readers of upstream's records. */
const RUN = 1;
/** An endless feed may make files without end. */
const MAX_LISTED_OUTPUTS = 100_000;

const BACKLOG_BYTES = 1 << 20;

const NO_POSITION: Record<keyof Position, null> = {
  file: null,
  line: null,
  column: null,
  offset: null,
  end_line: null,
  end_column: null,
  end_offset: null,
};

export type EventRecord = { readonly type: string } & Record<string, unknown>;

/** Events as JSON Lines, for `--events` and `--json`. */
export class Records {
  private steps: readonly Step[] = [];
  private maps = new Map<Step, MapUnit>();
  private strandOfNode = new Map<string, number>();
  private readonly outputs: { readonly strand: number | undefined; readonly path: string }[] = [];
  private readonly tolerantStrands = new Set<number | undefined>();

  readonly streams: OutputStream[] = [];

  begin({ plan }: RunInfo): void {
    if (plan === undefined) return;
    this.steps = plan.machine.steps;
    this.maps = mapsOfSteps(plan.root);
    this.strandOfNode = new Map(
      this.steps.flatMap(({ targets, strand }) => targets.map(({ node }) => [node, strand])),
    );
  }

  onEvent(event: CommandEvent): void {
    if (this.streams.length === 0) return;
    if (event.type === 'published' && this.outputs.length < MAX_LISTED_OUTPUTS) {
      this.outputs.push({ strand: this.strandOfNode.get(event.output), path: resolve(event.path) });
    }
    if (event.type === 'tolerated' || event.type === 'dropped') {
      this.tolerantStrands.add(this.steps[event.index]?.strand);
    }
    // A slow reader can miss this event, since the next one supersedes it.
    if (event.type === 'step' && event.state === 'running' && this.streams.some(isBehind)) return;
    const record = this.recordOf(event);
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
    for (const each of [failure, ...failure.others]) this.write(errorRecord(each, exit));
  }

  /** Returns a promise if some reader is far behind. It resolves when that reader has caught up. */
  backlog(): Promise<void> | undefined {
    return this.streams.find(isBehind)?.flushed();
  }

  write(record: EventRecord): void {
    const line = `${escapeJson(JSON.stringify(record, (key, value) => maskStrings(key, value) ?? null))}\n`;
    for (const stream of this.streams) stream.write(line);
  }

  private recordOf(event: CommandEvent): EventRecord | undefined {
    const { type } = event;
    switch (event.type) {
      case 'step':
        return this.stepRecord(event);
      case 'log': {
        const { step, index, level, message } = event;
        return { type, run: RUN, strand: this.steps[index ?? -1]?.strand, step, level, message };
      }
      case 'retried':
      case 'tolerated':
      case 'dropped': {
        const { step, urn, item, source, failure } = event;
        const attempt = event.type === 'retried' && { attempt: event.attempt };
        const { code, message } = failure;
        return { type, step, urn, item, source, class: failure.class, code, message, ...attempt };
      }
      case 'skipped': {
        const { step, urn, item, source, absent } = event;
        return { type, step, urn, item, source, absent };
      }
      case 'not_produced':
        return { type, output: event.output, urn: event.urn };
      case 'argument': {
        const { step, option, outcome, failure } = event;
        return { type, step, option, outcome, ...(failure && { message: failure.message }) };
      }
      case 'stopping':
        return { type };
      case 'stopped_input': {
        const { tapsClosed, feedsStopped, feedsEnded } = event;
        return {
          type,
          taps_closed: tapsClosed,
          feeds_stopped: feedsStopped,
          feeds_ended: feedsEnded,
        };
      }
      case 'stop_failed':
        return { type, kind: event.failure.kind, message: event.failure.message };
      case 'aborting':
        return { type, grace_seconds: event.graceSeconds };
      default:
        return undefined;
    }
  }

  private stepRecord(event: StepEvent): EventRecord {
    const { type, index, step, state, progress, runs } = event;
    const planned = this.steps[index];
    const map = planned && this.maps.get(planned);
    const { started, done, failed, total } = runs;
    const items = map && { of: iteratedBy(map).join(', '), started, done, failed, total };
    const token = `${step}#${index}`;
    const ofRun = { run_progress: event.runProgress, aborted_by: event.abortedBy };
    return {
      type,
      run: RUN,
      strand: planned?.strand,
      index,
      step,
      token,
      state,
      progress,
      items,
      ...ofRun,
    };
  }
}

function isBehind({ backlog }: OutputStream): boolean {
  return backlog > BACKLOG_BYTES;
}

function errorRecord(failure: Failure, exit: number): EventRecord {
  const { message: problem, hint, kind, step, item, source, code, at } = failure;
  const context = [...(at ? excerpt(at) : []), ...failure.context];
  return {
    type: 'error',
    problem,
    context,
    hint,
    exit,
    kind,
    cause: failure.finerKind,
    step,
    item,
    source,
    class: failure.class,
    code,
    ...(at ? positionOf(at) : NO_POSITION),
  };
}
