import type { SpanEvent } from '../../events/events.js';

/** Past this, adjacent spans are merged, so that the trace still opens quickly. */
const MAX_SPANS = 50_000;
const MAX_LANES = 64;

interface TimelineSpan {
  startMs: number;
  endMs: number;
  runs: number;
  requests: number;
}

/**
 * The requests of every step, in lanes within which none overlap. It covers the whole run however
 * long that is, and gets coarser as it goes.
 */
export class Timeline {
  /** By step index. */
  readonly lanes = new Map<number, TimelineSpan[][]>();
  private requestsPerSpan = 1;
  private count = 0;
  private limit: number;

  constructor(private readonly maxSpans = MAX_SPANS) {
    this.limit = maxSpans;
  }

  /** Requests come in the order of their ends. */
  add({
    index,
    startMs,
    endMs,
    runs,
  }: Pick<SpanEvent, 'index' | (keyof TimelineSpan & keyof SpanEvent)>): void {
    const lanes = this.lanes.get(index) ?? [];
    this.lanes.set(index, lanes);
    this.append(laneFor(lanes, startMs), { startMs, endMs, runs, requests: 1 });
    if (this.count > this.limit) this.coarsen();
  }

  private append(lane: TimelineSpan[], span: TimelineSpan): void {
    const last = lane.at(-1);
    const overlaps = last !== undefined && span.startMs < last.endMs;
    if (last && (overlaps || last.requests + span.requests <= this.requestsPerSpan)) {
      last.endMs = span.endMs;
      last.runs += span.runs;
      last.requests += span.requests;
    } else {
      lane.push(span);
      this.count++;
    }
  }

  private coarsen(): void {
    this.requestsPerSpan *= 2;
    this.count = 0;
    for (const lane of [...this.lanes.values()].flat()) {
      for (const span of lane.splice(0)) this.append(lane, span);
    }
    // Each lane keeps at least one span, so the limit must stay above the new count.
    this.limit = Math.max(this.maxSpans, this.count + this.maxSpans / 4);
  }
}

/** The free lane that was in use last; else a new one; else the last, which takes all the rest. */
function laneFor(lanes: TimelineSpan[][], startMs: number): TimelineSpan[] {
  let [best, bestEnd] = [undefined as TimelineSpan[] | undefined, -Infinity];
  for (const lane of lanes) {
    const { endMs } = lane.at(-1)!;
    if (endMs <= startMs && endMs > bestEnd) [best, bestEnd] = [lane, endMs];
  }
  if (best === undefined && lanes.length < MAX_LANES) lanes.push([]);
  return best ?? lanes.at(-1)!;
}
