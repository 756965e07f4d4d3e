import { isLiveSource } from '../../caps/cap.js';
import type { StepState } from '../../events/events.js';
import { OutputStream } from '../../io/output-stream.js';
import { duration, withCommas } from '../format.js';
import { RunState } from '../run-state.js';
import { StderrPrinter } from '../stderr-printer.js';
import type { RunInfo, StepInfo } from '../summary.js';
import { symbols } from '../symbols.js';
import { clip, widthOf } from '../width.js';
import { layOut } from './layout.js';
import { Panel } from './panel.js';
import { RowBuilder } from './rows.js';

const MAX_ROWS = 20;
/** Where there is no room for every step, these are shown first. */
const RANKS: readonly StepState[] = ['failed', 'running', 'failed (tolerated)', 'waiting'];

export interface LiveViewOptions {
  readonly runState: RunState;
  readonly printer: StderrPrinter;
  readonly stdout: OutputStream;
  readonly stderr: OutputStream;
}

/** Progress on a terminal: a row for each feed and step, and what Ctrl-C will do. */
export class LiveView {
  private readonly rows: RowBuilder;
  private readonly panel: Panel;
  private readonly marks = symbols();
  private readonly sources: readonly StepInfo[];

  constructor(
    private readonly runInfo: RunInfo,
    private readonly options: LiveViewOptions,
  ) {
    this.rows = new RowBuilder(runInfo, options.runState);
    this.sources = runInfo.steps.filter(({ cap, isSource }) =>
      cap ? isLiveSource(cap) : isSource,
    );
    this.panel = new Panel(options, (width, height) => this.lines(width, height));
  }

  close(): void {
    this.panel.close();
  }

  private lines(width: number, height: number): string[] {
    const { rows, marks, runInfo } = this;
    const { paint } = this.options.printer;
    const room = Math.max(0, Math.min(height - 1, MAX_ROWS));
    const feeds = runInfo.feeds.slice(0, room >> 1);
    const [steps, hidden] = this.choose(room - feeds.length);
    const shown = [...feeds.map((name) => rows.ofFeed(name)), ...steps.map((s) => rows.ofStep(s))];
    const notes = [...(room > 0 && hidden ? [`  ${hidden}`] : []), this.footer(width)];
    return [
      ...layOut(shown, width, marks, paint),
      ...notes.map((note) => paint('dim', clip(note, width, marks.more))),
    ];
  }

  /** The steps that fit, and a line that counts the others. */
  private choose(room: number): [readonly StepInfo[], string?] {
    const { steps } = this.runInfo;
    if (steps.length <= room) return [steps];
    const byState = new Map<StepState, StepInfo[]>(RANKS.map((state) => [state, []]));
    for (const step of steps) {
      const state = this.rows.stateOf(step);
      if (byState.get(state)?.push(step) === undefined) byState.set(state, [step]);
    }
    const chosen: StepInfo[] = [];
    for (const alike of byState.values()) chosen.push(...alike.splice(0, room - 1 - chosen.length));
    const rest = [...byState].filter(([, alike]) => alike.length > 0);
    const counts = rest.map(([state, alike]) => `${withCommas(alike.length)} ${state}`);
    return [chosen.sort((a, b) => a.index - b.index), `and ${counts.join(', ')}`];
  }

  private footer(width: number): string {
    const [doing, key] = this.phaseText();
    const percent = this.isFed() ? 0 : Math.floor(100 * this.rows.ofRun());
    const parts = [duration(process.uptime()), percent && `${percent}%`, doing, key].filter(
      Boolean,
    );
    const joined = (): string => parts.join(` ${this.marks.dot} `);
    while (parts.length > 1 && widthOf(joined()) > width) parts.shift();
    return joined();
  }

  private isFed(): boolean {
    const { received } = this.options.runState;
    return (
      this.sources.some((step) => this.rows.stateOf(step) === 'running') ||
      this.runInfo.feeds.some((name) => !received.get(name)?.ended)
    );
  }

  private phaseText(): [doing: string, key: string] {
    switch (this.options.runState.phase) {
      case 'aborting':
        return ['aborting', 'Ctrl-C kills at once'];
      case 'stopping':
        return ['finishing what has come in', 'Ctrl-C aborts'];
      case 'warned':
        return ['', 'Ctrl-C aborts'];
      case 'going':
        return ['', this.isFed() ? 'Ctrl-C stops the input' : 'Ctrl-C twice aborts'];
    }
  }
}
