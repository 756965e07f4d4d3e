import type { OutputStream } from '../io/output-stream.js';
import { Stats } from '../report/stats.js';
import { frameWriter } from '../report/trace/frames.js';
import { Trace } from '../report/trace/trace.js';
import { isOwnStream } from './record-files.js';
import type { CommandSession } from './session.js';

/** Adds what `--stats`, `--trace` and `--trace-frames` ask for. */
export function addMeasures(session: CommandSession): void {
  const { report, voice, records, flags } = session;
  const { stats, trace, traceFrames } = flags;
  const open = (path: string): OutputStream =>
    session.openFile(path, isOwnStream(path) ? 'a' : 'w');
  if (stats) report.add(new Stats(report.board, voice, records));
  if (trace) report.add(new Trace(report.board, open(trace)));
  if (traceFrames) session.onFrame = frameWriter(open(traceFrames));
}
