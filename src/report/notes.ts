import type { CommandEvent } from '../events/command-events.js';
import type { StopCounts } from '../events/events.js';
import { EXIT } from '../events/verdict.js';
import { describeFailure } from './failure-text.js';
import { size } from './format.js';
import type { StderrPrinter } from './stderr-printer.js';

const HOW_TO_ABORT = 'Press Ctrl-C again to abort.';
const BAR_WIDTH = 24;

/** Prints the events that the user should see as they happen. */
export function printNote(event: CommandEvent, printer: StderrPrinter): void {
  switch (event.type) {
    case 'stderr':
      return printer.print(event.line);
    case 'note':
      return printer.print(`note: ${event.message}`);
    case 'download':
      return showDownload(event, printer);
    case 'argument':
      if (event.failure) return printer.printAlways(describeFailure(event.failure, 'refused'));
      return printer.print(`argument ${event.step}.${event.option}: ${event.outcome}`);
    case 'stopping': {
      const doing = event.early
        ? 'Nothing to stop yet: a feed will be closed as it opens.'
        : 'Stopping the input, and finishing what has come in.';
      return printAfterCtrlC(
        printer,
        event.exit === EXIT.interrupted ? `${doing} ${HOW_TO_ABORT}` : doing,
      );
    }
    case 'stopped_input':
      return printer.print(describeStop(event));
    case 'stop_failed':
      return event.failure.kind === 'NothingToStop'
        ? printAfterCtrlC(printer, `${event.failure.message}, so the run goes on. ${HOW_TO_ABORT}`)
        : printer.print(`Not stopped: ${event.failure.message}`);
    case 'aborting':
      return printAfterCtrlC(printer, `Aborting: steps have ${event.graceSeconds} s to end.`);
    default:
  }
}

export function describeStop({ tapsClosed, feedsStopped, feedsEnded }: StopCounts): string {
  return `Input stopped: ${tapsClosed} host tap(s) closed, ${feedsStopped} feed request(s) stopped, ${feedsEnded} ended`;
}

/** Starts on a new line, since a terminal has just echoed `^C`. */
function printAfterCtrlC(printer: StderrPrinter, line: string): void {
  printer.print(...(printer.isTerminal ? [''] : []), line);
}

/** A line for each download, and on a terminal a bar below it until it is over. */
function showDownload(
  event: Extract<CommandEvent, { type: 'download' }>,
  printer: StderrPrinter,
): void {
  const { cartridge, received, flaw } = event;
  if (received === 0) {
    if (flaw) printer.print(`note: the installed copy of ${cartridge} is replaced, as ${flaw}`);
    printer.print(`Downloading ${cartridge} (${size(event.size)})`);
  }
  const share = (whole: number): number => Math.floor((whole * received) / event.size);
  const bar = '#'.repeat(share(BAR_WIDTH)).padEnd(BAR_WIDTH, '-');
  printer.showStatus(received < event.size ? `[${bar}] ${share(100)}%` : '');
}
