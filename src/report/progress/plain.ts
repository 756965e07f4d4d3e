import type { CommandEvent } from '../../events/command-events.js';
import type { Listed, Subject } from '../summary.js';
import { counted } from '../words.js';
import type { ProgressSetting } from './progress.js';
import { Rows } from './rows.js';

const FIRST_INTERVAL_MS = 5000;
const MAX_INTERVAL_MS = 60_000;
const LINES_AT_ONCE = 5;

/** Progress for a log: a line when a step ends, and ever more rarely for those that have moved. */
export class PlainView {
  private readonly steps: readonly Listed[];
  private readonly rows: Rows;
  /** What was last said of each step's count. */
  private readonly said = new Map<Listed, string>();
  private readonly ended = new Set<Listed>();
  private timer: NodeJS.Timeout | undefined;

  constructor(
    subject: Subject,
    private readonly setting: ProgressSetting,
  ) {
    this.steps = subject.steps;
    this.rows = new Rows(subject, setting.board);
    this.tick(FIRST_INTERVAL_MS);
  }

  read(event: CommandEvent): void {
    if (event.type !== 'step' || ['waiting', 'running', 'not run'].includes(event.state)) return;
    const step = this.steps[event.index]!;
    if (!this.ended.has(step)) this.say(step);
    this.ended.add(step);
  }

  close(): void {
    clearTimeout(this.timer);
  }

  private tick(intervalMs: number): void {
    const { rows, said } = this;
    const moved = this.steps.filter(
      (step) => rows.stateOf(step) === 'running' && said.get(step) !== this.markOf(step),
    );
    for (const step of moved) said.set(step, this.markOf(step));
    for (const step of moved.slice(0, LINES_AT_ONCE)) this.say(step);
    if (moved.length > LINES_AT_ONCE) {
      this.setting.voice.say(`and ${counted(moved.length - LINES_AT_ONCE, 'more step')} running`);
    }
    const next = Math.min(intervalMs * 1.5, MAX_INTERVAL_MS);
    this.timer = setTimeout(() => this.tick(next), intervalMs).unref();
  }

  private markOf(step: Listed): string {
    const { count, fraction, remarks } = this.rows.ofStep(step);
    return `${count} ${fraction} ${remarks}`;
  }

  private say(step: Listed): void {
    const { name, state, fraction, count, rate, left, remarks } = this.rows.ofStep(step);
    const percent = state === 'running' && fraction && `${Math.floor(100 * fraction)}%`;
    const facts = [state, percent, count, rate, left, remarks].filter(Boolean).join(', ');
    this.setting.voice.say(`[${step.index + 1}/${this.steps.length}] ${name}  ${facts}`);
  }
}
