import { isLiveSource } from '../../caps/cap.js';
import type { StepState } from '../../events/events.js';
import type { Listed, Subject } from '../summary.js';
import { symbols } from '../symbols.js';
import { clip, widthOf } from '../width.js';
import { duration, grouped } from '../words.js';
import { layOut } from './layout.js';
import { Panel } from './panel.js';
import type { ProgressSetting } from './progress.js';
import { Rows } from './rows.js';

const MAX_ROWS = 20;
/** Where there is no room for every step, these are shown first. */
const RANKS: readonly StepState[] = ['failed', 'running', 'failed (tolerated)', 'waiting'];

/** Progress on a terminal: a row for each feed and step, and what Ctrl-C will do. */
export class LiveView {
  private readonly rows: Rows;
  private readonly panel: Panel;
  private readonly marks = symbols();
  private readonly sources: readonly Listed[];

  constructor(
    private readonly subject: Subject,
    private readonly setting: ProgressSetting,
  ) {
    this.rows = new Rows(subject, setting.board);
    this.sources = subject.steps.filter(({ cap, isSource }) =>
      cap ? isLiveSource(cap) : isSource,
    );
    this.panel = new Panel(setting, (width, height) => this.lines(width, height));
  }

  close(): void {
    this.panel.close();
  }

  private lines(width: number, height: number): string[] {
    const { rows, marks, subject } = this;
    const { paint } = this.setting.voice;
    const room = Math.max(0, Math.min(height - 1, MAX_ROWS));
    const feeds = subject.feeds.slice(0, room >> 1);
    const [steps, hidden] = this.choose(room - feeds.length);
    const shown = [...feeds.map((name) => rows.ofFeed(name)), ...steps.map((s) => rows.ofStep(s))];
    const notes = [...(room > 0 && hidden ? [`  ${hidden}`] : []), this.footer(width)];
    return [
      ...layOut(shown, width, marks, paint),
      ...notes.map((note) => paint('dim', clip(note, width, marks.more))),
    ];
  }

  /** The steps that there is room for, and a word on the others. */
  private choose(room: number): [readonly Listed[], string?] {
    const { steps } = this.subject;
    if (steps.length <= room) return [steps];
    const byState = new Map<StepState, Listed[]>(RANKS.map((state) => [state, []]));
    for (const step of steps) {
      const state = this.rows.stateOf(step);
      if (byState.get(state)?.push(step) === undefined) byState.set(state, [step]);
    }
    const chosen: Listed[] = [];
    for (const alike of byState.values()) chosen.push(...alike.splice(0, room - 1 - chosen.length));
    const rest = [...byState].filter(([, alike]) => alike.length > 0);
    const counts = rest.map(([state, alike]) => `${grouped(alike.length)} ${state}`);
    return [chosen.sort((a, b) => a.index - b.index), `and ${counts.join(', ')}`];
  }

  private footer(width: number): string {
    const [doing, key] = this.outlook();
    const parts = [duration(process.uptime()), doing, key].filter(Boolean);
    const joined = (): string => parts.join(` ${this.marks.dot} `);
    while (parts.length > 1 && widthOf(joined()) > width) parts.shift();
    return joined();
  }

  private outlook(): [doing: string, key: string] {
    const { subject, rows } = this;
    const { board } = this.setting;
    switch (board.phase) {
      case 'aborting':
        return ['aborting', 'Ctrl-C kills at once'];
      case 'stopping':
        return ['finishing what has come in', 'Ctrl-C aborts'];
      case 'warned':
        return ['', 'Ctrl-C aborts'];
      case 'going': {
        const isFed = this.sources.some((step) => rows.stateOf(step) === 'running');
        const stops = isFed || subject.feeds.some((name) => !board.received.get(name)?.ended);
        return ['', stops ? 'Ctrl-C stops the input' : 'Ctrl-C twice aborts'];
      }
    }
  }
}
