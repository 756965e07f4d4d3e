import { isAbsolute, join } from 'node:path';

import { commandLine } from '../../../events/escape.js';
import { Failure } from '../../../events/failure.js';
import { below } from '../../../io/paths.js';
import { FORMAT, isRunId, type Series } from '../../../run/history/format.js';
import { readRun, type RecordedRun, runIds, SeriesReader } from '../../../run/history/reader.js';
import type { Page, RunSummary } from '../../api/runs.js';

/** The series of a few runs are kept in memory, so that each look reads only what is new. */
const SERIES_KEPT = 12;

export interface Lines<Line> {
  readonly lines: readonly Line[];
  readonly hasGap: boolean;
}

/** The part of the history that belongs to one project. Nothing else can be read through it. */
export class ProjectRuns {
  /** Runs that cannot change any more. Null for one of another project. */
  private settled = new Map<string, RunSummary | null>();
  private readonly series = new Map<string, { reader: SeriesReader<unknown>; lines: unknown[] }>();

  constructor(readonly folder: string) {}

  /** Newest first. */
  all(): RunSummary[] {
    const [known, summaries] = [this.settled, [] as RunSummary[]];
    this.settled = new Map();
    for (const id of runIds()) {
      let summary = known.get(id);
      if (summary === undefined) {
        const run = readRun(id);
        if (run === undefined) continue;
        summary = this.owns(run) ? this.summaryOf(run) : null;
      }
      if (summary) summaries.push(summary);
      // A run on another host may only seem lost.
      if (summary?.outcome !== 'running' && summary?.outcome !== 'lost')
        this.settled.set(id, summary);
    }
    return summaries;
  }

  find(id: string): RecordedRun {
    const run = isRunId(id) ? readRun(id) : undefined;
    if (run && this.owns(run)) return run;
    const hint = 'the history keeps the latest 2,000 runs';
    throw new Failure({ kind: 'NotFound', message: `this project has no run ${id}`, hint });
  }

  linesOf<Line>({ id }: RecordedRun, series: Series): Lines<Line> {
    const key = `${id} ${series}`;
    let kept = this.series.get(key);
    const [part, more] = [kept?.reader.part, kept?.reader.next() ?? []];
    if (kept && kept.reader.part === part) {
      kept.lines = more.length > 0 ? kept.lines.concat(more) : kept.lines;
    } else {
      // A new file means that the history may have removed an old one, and so does this.
      const reader = new SeriesReader<unknown>(id, series);
      kept = { reader, lines: reader.next() };
    }
    this.series.delete(key);
    this.series.set(key, kept);
    if (this.series.size > SERIES_KEPT) this.series.delete(this.series.keys().next().value!);
    return { lines: kept.lines as Line[], hasGap: kept.reader.hasGap };
  }

  summaryOf(run: RecordedRun): RunSummary {
    const { id, started, started_by, failed_of, outcome, seconds } = run;
    return { id, started, started_by, failed_of, outcome, seconds, machine: this.machineOf(run) };
  }

  private machineOf({ folder, command = [], machine }: RecordedRun): string {
    // A run that failed early has only its command.
    const word = machine ?? (command[0] === 'run' ? command[1] : undefined);
    if (word === undefined || word.startsWith('-') || command[0] === 'each')
      return command.length > 0 ? commandLine(command).slice(0, 200) : '';
    if (!/\.\w+$/.test(word)) return word.slice(0, 200);
    return below(this.folder, isAbsolute(word) ? word : join(folder, word)) ?? word;
  }

  private owns({ format, folder }: RecordedRun): boolean {
    return format === FORMAT && below(this.folder, `${folder}/`) !== undefined;
  }
}

/** An offset past the end gives the last page. */
export function pageOf<Line, Row>(
  { lines, hasGap }: Lines<Line>,
  size: number,
  wanted: number | undefined,
  rowOf: (line: Line) => Row,
): Page<Row> {
  const total = lines.length;
  const offset = (wanted ?? 0) < total ? (wanted ?? 0) : Math.max(0, total - size);
  return { rows: lines.slice(offset, offset + size).map(rowOf), offset, total, hasGap };
}

/** Whether any of the texts has what was typed, in any letter case. */
export function matcher(typed = ''): (...texts: unknown[]) => boolean {
  const wanted = typed.trim().toLowerCase();
  return (...texts) =>
    wanted === '' ||
    texts.some((text) => typeof text === 'string' && text.toLowerCase().includes(wanted));
}
