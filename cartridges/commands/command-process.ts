import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import {
  type Call,
  CapError,
  describeEnding,
  type Ending,
  type Finished,
  LineSplitter,
  type Running,
  Tail,
  withoutSecrets,
} from 'capdag/sdk';

import { CallTimer } from '../common/call-timer.js';
import type { CommandInput } from './command-input.js';
import type { CommandStarter } from './command-starter.js';
import type { CommandDefinition } from './definition.js';
import type { Output } from './output.js';
import { PLACEHOLDERS } from './command-line.js';

/** Between SIGTERM and SIGKILL. It is well inside the time that the host gives a feed to end. */
const GRACE_MS = 2000;
/** A SIGTERM sent to all of a run's processes may reach a command before the host's stop does. */
const HOST_DELAY_MS = 500;
/** Logs have no flow control, so a program that never stops printing must not fill the memory. */
const MAX_LOGGED_BYTES = 1 << 20;

/** One process of a command, from its start to the end of its whole group. */
export class CommandProcess {
  wasStopped = false;
  /** The process was stopped, and died of the signal. */
  wasCutOff = false;
  /** Gives the error to throw, if the process was ended here because of one. */
  private fault: (() => unknown) | undefined;
  private readonly stdoutTail = new Tail();
  private stderrTail: () => string[] = () => [];
  /** The start of a result on stdout. It is logged if the command fails, since it may say why. */
  private readonly printed: Buffer[] = [];
  private printedBytes = 0;
  private readonly isFeed: boolean;

  constructor(
    private readonly definition: CommandDefinition,
    private readonly call: Call,
    /** Where stdout goes. Without one it is logged. */
    private readonly output: Output | undefined,
  ) {
    this.isFeed = definition.live && definition.in.type === 'void';
  }

  /** Resolves if the command succeeds. */
  async run(starter: CommandStarter, words: string[], input: CommandInput): Promise<void> {
    const { call, definition } = this;
    // Making `call.signal` takes time, so a call asks for it only where it has waited.
    if (!input.isAllReady) call.signal.throwIfAborted();
    const timeout = call.timeout ?? definition.timeout;
    const isWatched = this.isFeed || (timeout ?? Infinity) < 1;
    const started = await starter.start(words, input, isWatched, () => call.started());
    const ending = await ('group' in started
      ? this.follow(started, input, timeout)
      : this.replay(started));
    const status = ending.how === 'exited' ? ending.status : undefined;
    const wasTerminated = ending.how === 'signalled' ? ending.signal === 'SIGTERM' : status === 143;
    if (wasTerminated && !this.wasStopped && !this.fault) {
      await sleep(HOST_DELAY_MS, undefined, { signal: call.signal }).catch(() => undefined);
      this.wasStopped = this.isFeed && call.stop.aborted;
    }
    if (this.fault) throw this.fault();
    this.wasCutOff = this.wasStopped && (wasTerminated || ending.how === 'signalled');
    const { okExit = [0] } = definition;
    if (this.wasStopped || (status !== undefined && okExit.includes(status))) return;
    const hint = failureHint(definition, status, this.stderrTail());
    throw this.failure(describeEnding(ending), 'COMMAND_FAILED', hint);
  }

  failure(what: string, code: string, hint?: string): CapError {
    const { run } = this.definition;
    const stdout = this.stdoutTail.isText ? this.stdoutTail.lines() : [];
    if (stdout.length > 0) {
      const lines = Buffer.concat(this.printed.splice(0)).toString().split(/\r?\n/);
      for (const line of lines) if (line !== '') this.call.log('info', `stdout: ${line}`);
    }
    const context = [
      `command: ${shown(run)}`,
      ...stdout.map((line) => `stdout: ${line}`),
      ...this.stderrTail(),
    ];
    return new CapError(`${run[0]} ${what}`, { class: 'environment', code, context, hint });
  }

  /** Passes on what a program printed that has already ended. */
  private async replay({ ending, stdout, stderr }: Finished): Promise<Ending> {
    if (stderr.length > 0) {
      const tail = new Tail();
      tail.add(stderr);
      this.stderrTail = () => tail.lines();
      new LineLog(this.call).add(stderr).end();
    }
    if (stdout.length === 0) return ending;
    if (!this.output) new LineLog(this.call).add(stdout).end();
    await this.pass(stdout);
    return ending;
  }

  /** Feeds and reads a program until its group has ended, and ends it at a timeout, stop or cancel. */
  private async follow(
    { group, written }: Running,
    input: CommandInput,
    timeout: number | undefined,
  ): Promise<Ending> {
    const { call, output, isFeed } = this;
    const { stdin, stdout, stderr } = group.child;
    this.stderrTail = () => group.stderrTail();
    let killer: NodeJS.Timeout | undefined;
    const terminate = (): void => {
      if (killer !== undefined) return;
      group.signal('SIGTERM');
      killer = setTimeout(() => group.signal('SIGKILL'), GRACE_MS);
    };
    /** Kills the process, and discards the rest of its output. */
    const abandon = (reason: unknown): void => {
      this.fault ??= () => reason;
      group.signal('SIGKILL');
      stdout.destroy();
    };
    const timer = new CallTimer(timeout, () => {
      const what = `timed out: it ran for longer than its \`timeout\` of ${timeout} s`;
      this.fault ??= () => this.failure(what, 'COMMAND_TIMEOUT');
      terminate();
    });
    const cancel = (): void => {
      if (!isFeed || output) return abandon(call.signal.reason);
      // SIGTERM and not SIGKILL, so that a recorder can finish its file.
      this.fault ??= (): unknown => call.signal.reason;
      terminate();
    };
    const stop = (): void => {
      this.wasStopped = !group.hasExited;
      terminate();
    };
    const unlisten = [listen(call.signal, cancel)];
    if (isFeed) unlisten.push(listen(call.stop, stop));
    if (group.hasExited) timer.cancel();
    else group.child.once('exit', () => timer.cancel());
    for (const stream of output ? [stderr] : [stderr, stdout]) {
      const log = new LineLog(call);
      stream.on('data', (bytes: Buffer) => log.add(bytes)).on('end', () => log.end());
    }
    stdout.on('data', (bytes: Buffer) => {
      try {
        const pause = this.pass(bytes);
        if (pause === undefined) return;
        stdout.pause();
        timer.pauseDuring(pause).then(() => stdout.resume(), abandon);
      } catch (thrown) {
        abandon(thrown);
      }
    });
    // Not awaited: a program may end without reading an input that never ends.
    input.writeTo(stdin, written, timer).catch(abandon);
    const ending = await group.closed;
    clearTimeout(killer);
    for (const each of unlisten) each();
    return ending;
  }

  /** Returns a promise if the reader needs time. */
  private pass(bytes: Buffer): Promise<void> | undefined {
    this.stdoutTail.add(bytes);
    if (!this.output) return undefined;
    if (!this.definition.live && (this.printedBytes += bytes.length) <= MAX_LOGGED_BYTES)
      this.printed.push(bytes);
    return this.output.add(bytes);
  }
}

function listen(signal: AbortSignal, action: () => void): () => void {
  if (signal.aborted) action();
  else signal.addEventListener('abort', action);
  return () => signal.removeEventListener('abort', action);
}

function shown(words: readonly string[]): string {
  const quoted = words.map((word) => (/^[^\s"']+$/.test(word) ? word : JSON.stringify(word)));
  const line = withoutSecrets(quoted.join(' '));
  return line.length > 300 ? `${line.slice(0, 300).toWellFormed()}…` : line;
}

/** Passes on what a command prints besides its result, for `-v` to show. */
class LineLog {
  private readonly splitter = new LineSplitter();
  private size = 0;

  constructor(private readonly call: Call) {}

  add(bytes: Buffer): this {
    if (this.size > MAX_LOGGED_BYTES) return this;
    try {
      this.log(this.splitter.push(bytes));
    } catch {
      // The output is not text.
      this.size = Infinity;
    }
    if ((this.size += bytes.length) > MAX_LOGGED_BYTES)
      this.log(['(the rest of what it prints is not logged)']);
    return this;
  }

  end(): void {
    this.log(this.splitter.end());
  }

  private log(lines: readonly (string | Buffer)[]): void {
    for (const line of lines) if (line.length > 0) this.call.log('info', line.toString());
  }
}

const SHELL_WORD = /^(\|\|?|&&|\d?>>?|<|2>&1)$|^~\/|^\$\{?[A-Z_]+\}?(\/|$)|(^|\/)\*\.\w+$/;
const BRACED = /^\{[\w./#]*\}(\.\w+)?$/;

/** A guess at why a command failed, from what its `run` expects a shell or GNU parallel to do. */
function failureHint(
  { run: [program, ...words], args }: CommandDefinition,
  status: number | undefined,
  said: readonly string[],
): string | undefined {
  if (/^([ef]?grep|rg)$/.test(basename(program)) && status === 1 && said.length === 0) {
    return `${program} ends so when nothing matches; allow that with ok_exit = [0, 1] (under \`each\`, --ok-exit 0,1), or use the bundled \`grep\``;
  }
  if (status === 0) return 'its `ok_exit` (under `each`, --ok-exit) does not list 0';
  // Such words are often meant literally, so only one that the program complains of counts.
  const refused = words.filter((word) => said.some((line) => line.includes(word)));
  const forShell = refused.find((word) => SHELL_WORD.test(word));
  if (forShell !== undefined) {
    return `no shell reads the command, so ${forShell} was passed as it is; for one, write ["sh", "-c", "…"] (under \`each\`, sh -c '…')`;
  }
  const known = [...PLACEHOLDERS, ...Object.keys(args)].map((name) => `{${name}}`);
  const braced = refused.find(
    (word) => BRACED.test(word) && !known.some((it) => word.includes(it)),
  );
  return braced && `${braced} was passed as it is; the placeholders are ${known.join(', ')}`;
}
