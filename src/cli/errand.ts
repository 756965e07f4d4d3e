import { toFailure } from '../events/failure.js';
import { EXIT, failedWith } from '../events/verdict.js';
import { Voice } from '../report/voice.js';
import { type GlobalFlags, type Stdio, verbosityOf } from './global-flags.js';

/** Surrounds a command that runs no machine, and answers with its exit status. */
export async function runErrand(
  flags: GlobalFlags,
  { stdout, stderr }: Stdio,
  work: (voice: Voice) => Promise<void> | void,
): Promise<number> {
  const voice = new Voice(stderr, verbosityOf(flags), flags.color);
  let status: number = EXIT.completed;
  try {
    await work(voice);
  } catch (thrown) {
    const failure = toFailure(thrown);
    voice.error(failure);
    status = failedWith(failure).exit;
  }
  await Promise.all([stdout.flushed(), stderr.flushed()]);
  return status;
}
