import type { CommandEvent } from '../../events/command-events.js';
import { escapeJson } from '../../events/escape.js';
import { maskStrings } from '../../events/secrets.js';
import type { StepEvent } from '../../events/events.js';
import type { OutputStream } from '../../io/output-stream.js';
import { systemClock } from '../../async/clock.js';
import type { RunState } from '../run-state.js';
import { Timeline } from './timeline.js';

const MAX_MARKS = 1000;
const MARKED = new Set(['retried', 'tolerated', 'dropped']);

/** `--trace`: the run in Chrome's trace format. Each step is a process, with a thread for a lane. */
export class TraceWriter {
  private readonly timeline = new Timeline();
  private readonly ended = new Map<number, number>();
  private readonly fused = new Set<number>();
  private readonly marks: object[] = [];

  constructor(
    private readonly runState: RunState,
    private readonly file: OutputStream,
  ) {}

  onEvent(event: CommandEvent): void {
    const mark = (where: object): unknown =>
      this.marks.push({ ph: 'i', name: event.type, ts: micro(systemClock.now()), ...where });
    if (event.type === 'span') {
      this.timeline.add(event);
      if (event.fused) this.fused.add(event.index);
    } else if (event.type === 'step') {
      this.ended.set(event.index, systemClock.now());
    } else if (event.type === 'stopping' || event.type === 'aborting') {
      mark({ s: 'g', pid: 1, tid: 1 });
    } else if (
      'item' in event &&
      event.type !== 'log' &&
      MARKED.has(event.type) &&
      this.marks.length < MAX_MARKS
    ) {
      const { index, item, source } = event;
      mark({ s: 't', pid: index + 1, tid: index + 1, args: { item, source } });
    }
  }

  end(): void {
    const steps = this.runState.inOrder();
    let lastThread = steps.length;
    const events = steps.flatMap((step) => this.eventsOf(step, () => ++lastThread));
    const lines = [...events, ...this.marks].map((event) =>
      escapeJson(JSON.stringify(event, maskStrings)),
    );
    this.file.write(`{"traceEvents":[\n${lines.join(',\n')}\n]}\n`);
  }

  private eventsOf(step: StepEvent, newThread: () => number): object[] {
    const { index, step: name, urn, state, runs, statistics } = step;
    const pid = index + 1;
    const named = (what: string, tid: number, args: object): object => ({
      ph: 'M',
      name: what,
      pid,
      tid,
      args,
    });
    const span = (tid: number, startMs: number, endMs: number, args: object): object => {
      const [ts, end] = [micro(startMs), micro(endMs)];
      return { ph: 'X', name, pid, tid, ts, dur: end - ts, args };
    };
    const fused = this.fused.has(index);
    const lanes = (this.timeline.lanes.get(index) ?? []).flatMap((lane, at) => {
      const tid = newThread();
      return [
        named('thread_name', tid, { name: `requests ${at + 1}` }),
        ...lane.map(({ startMs, endMs, ...counts }) => span(tid, startMs, endMs, counts)),
      ];
    });
    const whole = { urn, state, fused, ...runs, ...statistics };
    return [
      named('process_name', pid, { name }),
      named('process_sort_index', pid, { sort_index: index }),
      named('thread_name', pid, { name: 'step' }),
      span(pid, this.runState.began.get(index) ?? 0, this.ended.get(index) ?? 0, whole),
      ...lanes,
    ];
  }
}

function micro(ms: number): number {
  return Math.round(ms * 1000);
}
