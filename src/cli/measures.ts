import { closeSync, openSync, readSync } from 'node:fs';

import { toFailure, usage } from '../events/failure.js';
import { filesOf } from '../io/inputs/input.js';
import type { Outlet } from '../io/outlet.js';
import { lookAt, realPath } from '../io/paths.js';
import { InputFiles } from '../io/results/input-files.js';
import { Stats } from '../report/stats.js';
import { FRAMES_START, frameWriter } from '../report/trace/frames.js';
import { Trace, TRACE_START } from '../report/trace/trace.js';
import type { Prepared } from './prepare.js';
import type { Session } from './session.js';

/** Adds what `--stats`, `--trace` and `--trace-frames` ask for. */
export function addMeasures(inputs: Prepared['inputs'], session: Session): void {
  const { report, voice, records, context } = session;
  const { stats, trace, traceFrames, events } = context.flags;
  const paths = [trace, traceFrames, events].filter((path) => path !== undefined);
  if (new Set(paths.map(realPath)).size < paths.length) {
    throw usage('--events, --trace and --trace-frames each need a file of their own');
  }
  const read = new InputFiles(
    inputs.map(({ parts }) => [...filesOf(parts)].map(({ path }) => path)),
  );

  /** `--trace *.txt`, with its value forgotten, must not cost the first of those files. */
  function open(flag: string, path: string, start: string): Outlet {
    const existing = lookAt(path);
    const isOwnStream = /^\/dev\/(std(out|err)|fd\/\d+)$/.test(path);
    if (existing?.isFile() && existing.size > 0 && !isOwnStream) {
      const hint = `give ${flag} another name, or remove that file`;
      if (read.includes(existing)) throw usage(`${path} is an input of this run`, hint);
      if (!beginsWith(path, start)) throw usage(`${path} exists, and is no earlier trace`, hint);
    }
    return session.openFile(path, isOwnStream ? 'a' : 'w');
  }

  if (stats) report.add(new Stats(report.board, voice, records));
  if (trace) report.add(new Trace(report.board, open('--trace', trace, TRACE_START)));
  if (traceFrames) session.onFrame = frameWriter(open('--trace-frames', traceFrames, FRAMES_START));
}

function beginsWith(path: string, start: string): boolean {
  const head = Buffer.alloc(start.length);
  try {
    const descriptor = openSync(path, 'r');
    readSync(descriptor, head);
    closeSync(descriptor);
  } catch (thrown) {
    throw toFailure(thrown, `cannot read ${path}`);
  }
  return head.toString() === start;
}
