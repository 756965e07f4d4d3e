import { readFileSync } from 'node:fs';

import type { OutputStream } from '../../io/output-stream.js';

const FRAME_MS = 200;
/** How soon the panel is redrawn after other output. */
const REDRAW_MS = 15;

const ERASE_BELOW = '\r\x1b[J';
const ERASE_REST = '\x1b[K';
const [WRAP_OFF, WRAP_ON] = ['\x1b[?7l', '\x1b[?7h'];

/**
 * Lines that are drawn again and again below all else that the command prints.
 *
 * The cursor rests on a blank line above them, so taking them away is erasing from there down.
 * Libraries for this count lines upwards, which goes wrong once a resize has wrapped them anew or
 * a key has been echoed. Nor is the cursor hidden, so a kill leaves the terminal as it was.
 */
export class Panel {
  private readonly watched: readonly OutputStream[];
  private readonly frameTimer = setInterval(() => this.render(), FRAME_MS).unref();
  private readonly redrawTimer = setTimeout(() => this.draw(), REDRAW_MS).unref();
  private frame = '';
  private shown = '';
  private isDrawing = false;

  constructor(
    private readonly streams: { readonly stdout: OutputStream; readonly stderr: OutputStream },
    private readonly lines: (width: number, height: number) => readonly string[],
  ) {
    const { stdout, stderr } = streams;
    this.watched = stdout.isTerminal ? [stdout, stderr] : [stderr];
    for (const { watchers } of this.watched) watchers.add(this.hideForWrite);
    process.on('SIGWINCH', this.resized).on('SIGTSTP', this.hideForWrite);
    this.render();
  }

  close(): void {
    clearInterval(this.frameTimer);
    clearTimeout(this.redrawTimer);
    process.off('SIGWINCH', this.resized).off('SIGTSTP', this.hideForWrite);
    for (const { watchers } of this.watched) watchers.delete(this.hideForWrite);
    this.erase();
  }

  private readonly hideForWrite = (): void => {
    if (this.isDrawing) return;
    this.erase();
    this.redrawTimer.refresh();
  };

  private readonly resized = (): void => {
    this.erase();
    this.render();
  };

  private render(): void {
    const { columns, rows } = this.streams.stderr.windowSize;
    const lines = rows > 1 ? this.lines(columns - 1, rows - 1) : [];
    const body = lines.map((line) => `\r\n${line}${ERASE_REST}`).join('');
    this.frame = body && `${WRAP_OFF}\r${ERASE_REST}${body}\x1b[J\x1b[${lines.length}A\r${WRAP_ON}`;
    this.draw();
  }

  private draw(): void {
    const isBehind = this.watched.some(({ backlog, isMidLine }) => backlog > 0 || isMidLine);
    if (this.frame === this.shown || isBehind || isInBackground()) return;
    this.write((this.shown = this.frame));
  }

  private erase(): void {
    if (this.shown !== '') this.write(ERASE_BELOW);
    this.shown = '';
  }

  private write(text: string): void {
    const { stderr } = this.streams;
    this.isDrawing = true;
    stderr.write(text);
    stderr.isMidLine = this.isDrawing = false;
  }
}

/** A job in the background must not draw over the prompt. Only Linux says whether it is one. */
function isInBackground(): boolean {
  if (process.platform !== 'linux') return false;
  try {
    const stat = readFileSync('/proc/self/stat', 'latin1');
    const [, , group, , , foreground] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    return Number(foreground) > 0 && foreground !== group;
  } catch {
    return false;
  }
}
