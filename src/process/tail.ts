import { masked, maskedPiece } from '../events/secrets.js';

const TAIL_BYTES = 4096;
const TAIL_LINES = 12;
/** A Node program's stack would push the line that names the cause out of the tail. */
const STACK_FRAME = /^\s+at .*(:\d+:\d+|<anonymous>)\)?( \{)?$/;

/** The end of what a program has written to one stream, for a report of its failure. */
export class Tail {
  private bytes: Buffer = Buffer.alloc(0);

  add(more: Buffer): void {
    const kept = more.length >= TAIL_BYTES ? more : Buffer.concat([this.bytes, more]);
    this.bytes = kept.subarray(-TAIL_BYTES);
  }

  /** Images and archives have control bytes that no text has. */
  get isText(): boolean {
    return !this.bytes.some((byte) => byte < 7);
  }

  lines(): string[] {
    const mask = this.bytes.length < TAIL_BYTES ? masked : maskedPiece;
    const lines = mask(this.bytes.toString()).split(/\r\n|\n|\r/);
    return lines.filter((line) => line.trim() !== '' && !STACK_FRAME.test(line)).slice(-TAIL_LINES);
  }
}
