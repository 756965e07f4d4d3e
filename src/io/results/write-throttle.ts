import type { TerminalOutput } from '../../execute/terminal-output.js';
import { TimeSlicer } from '../../async/time-slicer.js';
import type { OutputStream } from '../output-stream.js';

/** What may wait for a slow reader before the run does. */
const BACKLOG_BYTES = 1 << 18;

/** Keeps a writer to the pace of stdout's reader, and lets signals in between its writes. */
export class WriteThrottle {
  private readonly slicer = new TimeSlicer();

  constructor(private readonly stdout: OutputStream) {}

  /** While this holds, await `wait`. */
  get due(): boolean {
    return this.stdout.backlog > BACKLOG_BYTES || this.slicer.due;
  }

  /** When another part of the run has failed, what had arrived is written as long as that is quick. */
  async wait({ scope }: TerminalOutput): Promise<void> {
    if (this.stdout.backlog > BACKLOG_BYTES) await scope.race(this.stdout.flushed());
    await this.slicer.rest();
    if (scope.reason?.code !== 'ABORTED_COLLATERAL') scope.throwIfCancelled();
  }
}
