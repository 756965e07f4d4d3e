import { escapeControls } from '../events/escape.js';
import type { Failure } from '../events/failure.js';
import type { Outlet } from '../io/outlet.js';
import { describeFailure, stackOf } from './failure-text.js';

/** From `-q` to `-vv`. */
export type Verbosity = -1 | 0 | 1 | 2;

/** What may pile up for a reader of stderr that has stopped reading. */
const BACKLOG_BYTES = 1 << 23;

/** Everything that reaches stderr goes through here, and is escaped here. */
export class Voice {
  private lost = 0;
  private drawn = '';

  constructor(
    private readonly stderr: Outlet,
    readonly verbosity: Verbosity,
  ) {}

  get isTerminal(): boolean {
    return this.stderr.isTerminal;
  }

  /** Says what even `-q` lets through. */
  insist(lines: readonly string[]): void {
    const gap = this.lost > 0 ? [`(${this.lost} lines were left out, as stderr was not read)`] : [];
    this.lost = 0;
    const text = [...gap, ...lines].map((line) => `${escapeControls(line)}\n`).join('');
    if (text === '') return;
    this.draw('');
    this.stderr.write(text);
  }

  /** On a terminal, shows a line until the next is drawn, or anything is said. */
  draw(line: string): void {
    if (!this.isTerminal || this.verbosity < 0 || line === this.drawn) return;
    this.stderr.write(`\r${escapeControls((this.drawn = line))}\x1b[K`);
  }

  say(...lines: string[]): void {
    if (this.verbosity < 0) return;
    if (this.stderr.backlog > BACKLOG_BYTES) this.lost += lines.length;
    else this.insist(lines);
  }

  error(failure: Failure): void {
    this.insist([...describeFailure(failure), ...(this.verbosity > 1 ? stackOf(failure) : [])]);
  }
}
