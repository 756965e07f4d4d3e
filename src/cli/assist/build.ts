import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isatty } from 'node:tty';

import { build, type BuildOptions, type Draft } from '../../assist/build/build.js';
import { writeChanges } from '../../assist/build/changes.js';
import { endpointOf } from '../../assist/models/endpoint.js';
import { quoted } from '../../events/escape.js';
import { toFailure, usage } from '../../events/failure.js';
import { EXIT } from '../../events/verdict.js';
import { statIfExists } from '../../io/paths.js';
import { counted } from '../../report/format.js';
import type { CommandContext } from '../commands/actions.js';
import type { Stdio } from '../../command-line/global-flags.js';
import { exitFor, onEndingSignals } from '../signals.js';
import { BuildReport } from './build-report.js';
import { Questions } from './questions.js';

type Flags = Pick<
  BuildOptions,
  'provider' | 'model' | 'baseUrl' | 'maxRounds' | 'maxTokens' | 'timeout' | 'record' | 'replay'
> & { readonly output?: string; readonly yes?: true };

const YES = /^y(es)?$/i;
const NO = /^no?$/i;
const FILE_NAME = /^[\w./~*-]*(\.\w+|\/[\w-]*)$/;
const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])$/;

/** `capdag build`. */
export async function buildCommand(context: CommandContext<Flags>, stdio: Stdio): Promise<number> {
  const { words, flags, printer } = context;
  const folder = flags.output ?? '.';
  const report = new BuildReport(stdio, printer, flags, folder);
  const stop = new AbortController();
  let stoppedBy: NodeJS.Signals | undefined;
  onEndingSignals((signal) => {
    // The reapers clear up after a second one.
    if (stoppedBy === 'SIGINT' && signal === 'SIGINT') process.exit(EXIT.interrupted);
    stoppedBy ??= signal;
    stop.abort();
  });
  const mayAsk = !flags.yes && isatty(0) && printer.isTerminal;
  const questions = mayAsk ? new Questions(stdio.stderr, stop.signal) : undefined;
  const confirm = async (question: string): Promise<boolean> => {
    if (questions) return YES.test(await questions.ask(`${question} [y/N]`));
    const answer = flags.yes ? 'Yes, by --yes.' : 'No: there is no terminal, and no --yes.';
    printer.printAlways([`${question} ${answer}`]);
    return flags.yes === true;
  };
  /** What the user said to the last draft, unless that was to change it. */
  let isAccepted: boolean | undefined;
  const askForChange = async (draft: Draft): Promise<string | undefined> => {
    report.draft(draft);
    await stdio.stdout.flushed();
    let answer = '';
    while (answer === '') answer = await questions!.ask('Write it? [y, n, or what to change]');
    if (!YES.test(answer) && !NO.test(answer)) return answer;
    isAccepted = YES.test(answer);
  };

  let written: string[] = [];
  const finish = (outcome: string, more: object = {}): void =>
    report.record({ type: 'finished', outcome, written, ...more });
  try {
    if (flags.offline && flags.replay === undefined) refuseRemote(endpointOf(flags).url);
    const { draft, failure, tokens } = await build({
      ...flags,
      ...jobIn(words, flags.replay !== undefined),
      folder,
      signal: stop.signal,
      onEvent: (event) => report.event(event),
      consentToSend: () => confirm('Send them?'),
      consent: (request) => {
        report.consent(request);
        return confirm('Run it?');
      },
      askForChange: questions && askForChange,
    });
    report.endReply();
    report.tokens(tokens);
    if (failure && (!draft || !questions || flags.replay !== undefined)) throw failure;
    if (failure) printer.error(failure);
    else if (isAccepted === undefined) report.draft(draft);
    await stdio.stdout.flushed();
    isAccepted ??= await confirm(failure ? 'Write it as it was before that change?' : 'Write it?');
    stop.signal.throwIfAborted();
    if (isAccepted && draft) {
      written = write(draft, folder);
      const config = folder === '.' ? '' : ` --config ${quoted(join(folder, 'capdag.toml'))}`;
      printer.print(
        `Wrote ${counted(written.length, 'file')}. Run the test with: capdag test${config}`,
      );
    } else printer.printAlways(['Nothing was written.']);
    finish(failure ? 'failed' : 'completed', { tokens, error: failure?.message });
    return failure ? EXIT.failed : EXIT.completed;
  } catch (thrown) {
    report.endReply();
    if (stoppedBy === undefined) {
      finish('failed', { error: toFailure(thrown).message });
      throw thrown;
    }
    printer.printAlways(['Stopped. Nothing was written.']);
    finish('aborted');
    return exitFor(stoppedBy);
  } finally {
    questions?.close();
  }
}

/** A replay needs no description, so there a first word that names a file is a sample. */
function jobIn(
  words: readonly string[],
  isReplay: boolean,
): Pick<BuildOptions, 'description' | 'samples'> {
  const [first = '', ...samples] = words;
  if (!FILE_NAME.test(first) && !statIfExists(first)) return { description: first, samples };
  if (isReplay) return { samples: words };
  const hint = `say first what the machine should do: capdag build 'count the errors' ${quoted(first)}`;
  throw usage(`${first} names a file, and there is no description of the machine`, hint);
}

function refuseRemote(url: string): void {
  const { hostname } = new URL(url);
  if (!LOOPBACK.test(hostname))
    throw usage(`--offline forbids asking ${hostname}`, 'give --base-url a local server');
}

/** A draft that cannot be written has been paid for, and so is kept. */
function write({ changes }: Draft, folder: string): string[] {
  try {
    writeChanges(changes, folder);
    return changes.map(({ path }) => join(folder, path));
  } catch (thrown) {
    const kept = mkdtempSync(join(tmpdir(), 'capdag-draft-'));
    const asNew = changes.map((change) => ({ ...change, before: undefined }));
    writeChanges(asNew, kept);
    throw toFailure(thrown).with({ hint: `the new files are in ${kept}` });
  }
}
