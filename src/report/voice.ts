import { escapeControls } from '../events/escape.js';
import type { Failure } from '../events/failure.js';
import type { OutputStream } from '../io/output-stream.js';
import { type ColorChoice, highlighted, type Paint, painter } from './colors.js';
import { describeFailure, stackOf } from './failure-text.js';

/** From `-q` to `-vv`. */
export type Verbosity = -1 | 0 | 1 | 2;

/** What may pile up for a reader of stderr that has stopped reading. */
const BACKLOG_BYTES = 1 << 23;

/** Everything that reaches stderr goes through here, and is escaped here. */
export class Voice {
  readonly paint: Paint;
  private lost = 0;
  private drawn = '';

  constructor(
    private readonly stderr: OutputStream,
    readonly verbosity: Verbosity,
    color: ColorChoice = 'auto',
  ) {
    this.paint = painter(color, stderr.isTerminal);
  }

  get isTerminal(): boolean {
    return this.stderr.isTerminal;
  }

  /** Says what even `-q` lets through. */
  insist(lines: readonly string[]): void {
    const gap = this.lost > 0 ? [`(${this.lost} lines were left out, as stderr was not read)`] : [];
    this.lost = 0;
    const text = [...gap, ...lines]
      .map((line) => `${highlighted(escapeControls(line), this.paint)}\n`)
      .join('');
    if (text === '') return;
    this.draw('');
    this.stderr.write(text);
  }

  /** On a terminal, shows a line until the next is drawn, or anything is said. */
  draw(line: string): void {
    if (!this.isTerminal || this.verbosity < 0 || line === this.drawn) return;
    this.stderr.write(`\r${escapeControls((this.drawn = line))}\x1b[K`);
    this.stderr.isMidLine = line !== '';
  }

  say(...lines: string[]): void {
    if (this.verbosity < 0) return;
    if (this.stderr.backlog > BACKLOG_BYTES) this.lost += lines.length;
    else this.insist(lines);
  }

  error(failure: Failure): void {
    for (const each of [failure, ...failure.others]) {
      this.insist([...describeFailure(each), ...(this.verbosity > 1 ? stackOf(each) : [])]);
    }
  }
}
