import type { Level, Logger, pino } from 'pino';

import type { CommandEvent } from '../events/command-events.js';
import type { StderrPrinter } from './stderr-printer.js';

/** Each level, with the verbosity from which it is shown. */
const SHOWN_FROM = { error: 0, warn: 0, info: 1, debug: 2 } satisfies Partial<
  Record<Level, number>
>;

type LogLevel = keyof typeof SHOWN_FROM;

/** What steps log: as text on a terminal, and as pino's JSON Lines anywhere else. */
export class StepLogs {
  private logger: Logger | undefined;
  private readonly states = new Map<number, string>();

  constructor(private readonly printer: StderrPrinter) {}

  onEvent(event: CommandEvent): void {
    if (event.type === 'log') this.log(levelOf(event.level), event.step, event.message);
    if (event.type !== 'step' || this.states.get(event.index) === event.state) return;
    this.states.set(event.index, event.state);
    this.log(event.state === 'waiting' ? 'debug' : 'info', event.step, event.state);
  }

  private log(level: LogLevel, step: string | undefined, message: string): void {
    if (this.printer.verbosity < SHOWN_FROM[level]) return;
    (this.logger ??= this.load())[level]({ step }, '%s', message);
  }

  /** Loading pino takes as long as starting Node, and most runs log nothing. */
  private load(): Logger {
    const create = process.getBuiltinModule('node:module').createRequire(import.meta.url)(
      'pino',
    ) as typeof pino;
    const options = {
      level: 'debug',
      base: null,
      formatters: { level: (level: string) => ({ level }) },
    };
    return create(options, { write: (record) => this.show(record) });
  }

  private show(record: string): void {
    if (!this.printer.isTerminal) return this.printer.print(record.trimEnd());
    const { level, step, msg } = JSON.parse(record) as Record<string, string | undefined>;
    this.printer.print([level, step, msg].filter(Boolean).join(': '));
  }
}

/** Cartridges name their levels freely. */
function levelOf(named: string): LogLevel {
  const name = named.toLowerCase();
  if (name === 'error' || name === 'fatal') return 'error';
  if (name === 'warn' || name === 'warning') return 'warn';
  return name === 'debug' || name === 'trace' || name === 'progress' ? 'debug' : 'info';
}
