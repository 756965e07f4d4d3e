import type { TerminalOutput } from '../../execute/terminal-output.js';
import { TimeSlicer } from '../../async/time-slicer.js';
import type { OutputStream } from '../output-stream.js';

/** Past this much unread output, the run waits. */
const BACKLOG_BYTES = 1 << 18;

/** Keeps a writer to the pace of stdout's reader, and lets signals in between its writes. */
export class WriteThrottle {
  private readonly slicer = new TimeSlicer();

  constructor(private readonly stdout: OutputStream) {}

  /** Whether the writer should await `wait`. */
  get due(): boolean {
    return this.stdout.backlog > BACKLOG_BYTES || this.slicer.due;
  }

  /**
   * After a failure elsewhere in the run, items that had arrived are still written unless that
   * blocks.
   */
  async wait({ scope }: TerminalOutput): Promise<void> {
    if (this.stdout.backlog > BACKLOG_BYTES) await scope.race(this.stdout.flushed());
    await this.slicer.rest();
    if (scope.reason?.code !== 'ABORTED_COLLATERAL') scope.throwIfCancelled();
  }
}
