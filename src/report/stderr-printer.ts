import { escapeControls } from '../events/escape.js';
import type { Failure } from '../events/failure.js';
import type { OutputStream } from '../io/output-stream.js';
import { type ColorChoice, highlighted, type Paint, painter } from './colors.js';
import { describeFailure, stackOf } from './failure-text.js';

/** From `-q` to `-vv`. */
export type Verbosity = -1 | 0 | 1 | 2;

/** Past this much unread stderr, `print` drops its lines. */
const BACKLOG_BYTES = 1 << 23;

/** Everything that reaches stderr goes through here, and is escaped here. */
export class StderrPrinter {
  readonly paint: Paint;
  private droppedLines = 0;
  private statusLine = '';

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

  /** Prints even under `-q`. */
  printAlways(lines: readonly string[]): void {
    const gap =
      this.droppedLines > 0
        ? [`(${this.droppedLines} lines were left out, as stderr was not read)`]
        : [];
    this.droppedLines = 0;
    const text = [...gap, ...lines]
      .map((line) => `${highlighted(escapeControls(line), this.paint)}\n`)
      .join('');
    if (text === '') return;
    this.showStatus('');
    this.stderr.write(text);
  }

  /** On a terminal, shows a temporary line, which the next status or message replaces. */
  showStatus(line: string): void {
    if (!this.isTerminal || this.verbosity < 0 || line === this.statusLine) return;
    this.stderr.write(`\r${escapeControls((this.statusLine = line))}\x1b[K`);
    this.stderr.isMidLine = line !== '';
  }

  print(...lines: string[]): void {
    if (this.verbosity < 0) return;
    if (this.stderr.backlog > BACKLOG_BYTES) this.droppedLines += lines.length;
    else this.printAlways(lines);
  }

  error(failure: Failure): void {
    for (const each of [failure, ...failure.others]) {
      this.printAlways([...describeFailure(each), ...(this.verbosity > 1 ? stackOf(each) : [])]);
    }
  }
}
