import type { CommandEvent } from '../events/command-events.js';
import { escapeJson } from '../events/escape.js';
import type { StepEvent } from '../events/events.js';
import type { Failure } from '../events/failure.js';
import { type Position, positionOf } from '../events/position.js';
import { maskStrings } from '../events/secrets.js';
import type { Step } from '../plan/machine.js';
import type { MachinePlan, MapUnit } from '../plan/plan.js';
import { excerpt } from './failure-text.js';
import { iteratedBy, mapsOfSteps } from './plan-walk.js';

/** A command is one run. The field is there for readers of upstream's records. */
export const RUN = 1;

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

/** One line of JSON that shows no declared secret. A run's records have its id and the time. */
export function recordLine(record: EventRecord, runId: string | undefined): string {
  const whole = runId === undefined ? record : { ...record, time: new Date(), run_id: runId };
  return `${escapeJson(JSON.stringify(whole, (key, value) => maskStrings(key, value) ?? null))}\n`;
}

/** The JSON form of a run's events. */
export class EventRecords {
  readonly steps: readonly Step[];
  private readonly maps: ReadonlyMap<Step, MapUnit>;

  /** A flow has no plan. */
  constructor(plan?: MachinePlan) {
    this.steps = plan?.machine.steps ?? [];
    this.maps = plan ? mapsOfSteps(plan.root) : new Map();
  }

  of(event: CommandEvent): EventRecord | undefined {
    const { type } = event;
    switch (event.type) {
      case 'step':
        return this.stepRecord(event);
      case 'log': {
        const { step, index, level, message, item, source } = event;
        return {
          type,
          run: RUN,
          strand: this.steps[index ?? -1]?.strand,
          step,
          level,
          message,
          item,
          source,
        };
      }
      case 'retried':
      case 'tolerated':
      case 'dropped': {
        const { step, urn, item, source, failure } = event;
        const { code, message, context } = failure;
        const more = event.type === 'retried' ? { attempt: event.attempt } : { context };
        return { type, step, urn, item, source, class: failure.class, code, message, ...more };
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

export function errorEventRecord(failure: Failure, exit: number): EventRecord {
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
