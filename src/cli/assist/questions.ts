import { createInterface, type Interface } from 'node:readline';

import { escapeControls } from '../../events/escape.js';
import type { OutputStream } from '../../io/output-stream.js';

/** Questions to the user at a terminal. A line typed before its question is no answer. */
export class Questions {
  // The terminal's own line editing stays on, so that Ctrl-C is a signal at all times.
  private readonly lines: Interface = createInterface({ input: process.stdin, terminal: false });
  private answer: ((line: string) => void) | undefined;
  private isClosed = false;

  constructor(
    private readonly stderr: OutputStream,
    signal: AbortSignal,
  ) {
    this.lines.on('line', (line) => this.answer?.(line.trim()));
    this.lines.on('error', () => this.close());
    this.lines.on('close', () => {
      this.isClosed = true;
      if (this.answer) stderr.write('\n');
      this.answer?.('n');
    });
    signal.addEventListener('abort', () => this.close());
  }

  /** The end of input answers `n`. */
  async ask(question: string): Promise<string> {
    if (this.isClosed) return 'n';
    this.stderr.write(`${escapeControls(question)} `);
    const line = await new Promise<string>((resolve) => (this.answer = resolve));
    this.answer = undefined;
    return line;
  }

  close(): void {
    this.lines.close();
  }
}
