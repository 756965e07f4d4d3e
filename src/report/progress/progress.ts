import type { CommandEvent } from '../../events/command-events.js';
import type { OutputStream } from '../../io/output-stream.js';
import type { Board } from '../board.js';
import type { Subject } from '../summary.js';
import type { Voice } from '../voice.js';
import type { View } from './views.js';

export const PROGRESS_CHOICES = ['auto', 'live', 'plain', 'none'] as const;

export type ProgressChoice = (typeof PROGRESS_CHOICES)[number];

/** Under `auto`, a run that is over by then shows nothing, and loads none of the code. */
const DELAY_MS = { live: 300, plain: 5000 };

export interface ProgressSetting {
  readonly choice: ProgressChoice;
  readonly board: Board;
  readonly voice: Voice;
  readonly stdout: OutputStream;
  readonly stderr: OutputStream;
  /** An input is being typed at the terminal. */
  readonly isTyped: boolean;
}

/** Chooses how progress is shown, and starts that when the run has lasted long enough. */
export class Progress {
  private view: View | undefined;
  private timer: NodeJS.Timeout | undefined;
  private isOver = false;
  private wasPiped = false;

  constructor(private readonly setting: ProgressSetting) {}

  async start(subject: Subject): Promise<void> {
    const { choice, voice, stdout, isTyped } = this.setting;
    if (choice === 'none' || voice.verbosity < 0) return;
    if (choice !== 'auto') return this.show(choice, subject);
    if (isTyped) return;
    if (!voice.isTerminal || process.env.TERM === 'dumb') return this.showLater('plain', subject);
    this.showLater('live', subject);
    if (!stdout.isPipe) return;
    // The pipe's reader may print to this terminal, at moments that nobody here can know.
    stdout.watchers.add(() => {
      if (this.wasPiped || this.isOver) return;
      this.wasPiped = true;
      this.hide();
      this.showLater('plain', subject);
    });
  }

  read(event: CommandEvent): void {
    this.view?.read?.(event);
  }

  end(): void {
    this.isOver = true;
    this.hide();
  }

  private hide(): void {
    clearTimeout(this.timer);
    this.view?.close();
    this.view = undefined;
  }

  private showLater(kind: keyof typeof DELAY_MS, subject: Subject): void {
    const show = (): unknown => this.show(kind, subject).catch(() => this.end());
    this.timer = setTimeout(show, DELAY_MS[kind]).unref();
  }

  private async show(kind: keyof typeof DELAY_MS, subject: Subject): Promise<void> {
    const { VIEWS } = await import('./views.js');
    if (this.isOver || (kind === 'live' && this.wasPiped)) return;
    this.view = new VIEWS[kind](subject, this.setting);
  }
}
