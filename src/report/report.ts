import type { CommandEvent } from '../events/command-events.js';
import type { Emit } from '../events/events.js';
import type { Verdict } from '../events/verdict.js';
import { Board } from './board.js';
import { Logs } from './logs.js';
import { Mishaps } from './mishaps.js';
import { Notes } from './notes.js';
import type { Records } from './records.js';
import { type Subject, Summary } from './summary.js';
import type { Voice } from './voice.js';

/** One way of showing a run. It reads the plan and the events, and nothing else. */
interface Reader {
  begin?(subject: Subject): void;
  read?: Emit<CommandEvent>;
  /** There is no subject if the run never began. */
  end?(verdict: Verdict, subject: Subject | undefined): void;
}

/** Hands one run's events to all of its readers. */
export class Report {
  readonly board = new Board();
  private readonly readers: Reader[];
  private subject: Subject | undefined;

  constructor(voice: Voice, pathsShown: boolean, records: Records) {
    this.readers = [
      this.board,
      new Notes(voice),
      new Logs(voice),
      new Mishaps(voice),
      new Summary(this.board, voice, pathsShown),
      records,
    ];
  }

  /** The records stay last, since their `finished` must be. */
  add(reader: Reader): void {
    this.readers.splice(-1, 0, reader);
  }

  begin(subject: Subject): void {
    this.subject = subject;
    for (const reader of this.readers) reader.begin?.(subject);
  }

  readonly emit: Emit<CommandEvent> = (event) => {
    for (const reader of this.readers) reader.read?.(event);
  };

  /** The verdict is the last word: whatever is told afterwards is not shown. */
  end(verdict: Verdict): void {
    for (const reader of this.readers.splice(0)) reader.end?.(verdict, this.subject);
  }
}
