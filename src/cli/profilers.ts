import type { OutputStream } from '../io/output-stream.js';
import { StatsReport } from '../report/stats.js';
import { frameWriter } from '../report/trace/frames.js';
import { TraceWriter } from '../report/trace/trace.js';
import { isOwnStream } from './record-files.js';
import type { CommandSession } from './session.js';

/** Adds what `--stats`, `--trace` and `--trace-frames` ask for. */
export function addProfilers(session: CommandSession): void {
  const { report, printer, records, flags } = session;
  const { stats, trace, traceFrames } = flags;
  const open = (path: string): OutputStream =>
    session.openFile(path, isOwnStream(path) ? 'a' : 'w');
  if (stats) report.add(new StatsReport(report.runState, printer, records));
  if (trace) report.add(new TraceWriter(report.runState, open(trace)));
  if (traceFrames) session.onFrame = frameWriter(open(traceFrames));
}
