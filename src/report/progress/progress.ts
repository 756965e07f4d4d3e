import type { CommandEvent } from '../../events/command-events.js';
import type { Emit } from '../../events/events.js';
import type { RunInfo } from '../summary.js';
import type { LiveViewOptions } from './live.js';

export const PROGRESS_CHOICES = ['auto', 'live', 'plain', 'none'] as const;

export type ProgressChoice = (typeof PROGRESS_CHOICES)[number];

/** Under `auto`, a run that ends sooner shows no progress, and never loads the views. */
const DELAY_MS = { live: 300, plain: 5000 };

interface ProgressOptions extends LiveViewOptions {
  readonly choice: ProgressChoice;
  /** An input is being typed at the terminal. */
  readonly isStdinTyped: boolean;
}

/** Chooses how progress is shown, and starts that when the run has lasted long enough. */
export class Progress {
  private view: { onEvent?: Emit<CommandEvent>; close(): void } | undefined;
  private timer: NodeJS.Timeout | undefined;
  private isOver = false;
  private wasPiped = false;

  constructor(private readonly options: ProgressOptions) {}

  async start(runInfo: RunInfo): Promise<void> {
    const { choice, printer, stdout, isStdinTyped } = this.options;
    if (choice === 'none' || printer.verbosity < 0) return;
    if (choice !== 'auto') return this.show(choice, runInfo);
    if (isStdinTyped) return;
    if (!printer.isTerminal || process.env.TERM === 'dumb') return this.showLater('plain', runInfo);
    this.showLater('live', runInfo);
    if (!stdout.isPipe) return;
    // The pipe's reader may print to the same terminal at any time, which would corrupt the panel.
    stdout.watchers.add(() => {
      if (this.wasPiped || this.isOver) return;
      this.wasPiped = true;
      this.hide();
      this.showLater('plain', runInfo);
    });
  }

  onEvent(event: CommandEvent): void {
    this.view?.onEvent?.(event);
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

  private showLater(kind: keyof typeof DELAY_MS, runInfo: RunInfo): void {
    const show = (): unknown => this.show(kind, runInfo).catch(() => this.end());
    this.timer = setTimeout(show, DELAY_MS[kind]).unref();
  }

  private async show(kind: keyof typeof DELAY_MS, runInfo: RunInfo): Promise<void> {
    const View =
      kind === 'live'
        ? (await import('./live.js')).LiveView
        : (await import('./plain.js')).PlainView;
    if (this.isOver || (kind === 'live' && this.wasPiped)) return;
    this.view = new View(runInfo, this.options);
  }
}
