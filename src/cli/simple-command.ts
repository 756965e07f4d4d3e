import { toFailure } from '../events/failure.js';
import { EXIT, failedWith } from '../events/verdict.js';
import { StderrPrinter } from '../report/stderr-printer.js';
import { type GlobalFlags, type Stdio, verbosityOf } from '../command-line/global-flags.js';

/** Runs a command that needs no machine, prints its error if any, and returns its exit status. */
export async function runSimpleCommand(
  flags: GlobalFlags,
  { stdout, stderr }: Stdio,
  work: (printer: StderrPrinter) => Promise<number | void> | void,
): Promise<number> {
  const printer = new StderrPrinter(stderr, verbosityOf(flags), flags.color);
  let status: number;
  try {
    status = (await work(printer)) ?? EXIT.completed;
  } catch (thrown) {
    const failure = toFailure(thrown);
    printer.error(failure);
    status = failedWith(failure).exit;
  }
  await Promise.all([stdout.flushed(), stderr.flushed()]);
  return status;
}
