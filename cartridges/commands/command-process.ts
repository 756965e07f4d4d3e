import { basename } from 'node:path';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';

import {
  type Call,
  CapError,
  type Command,
  describeEnding,
  type Item,
  LineSplitter,
  ProcessGroup,
  type Reaper,
  Tail,
  withoutSecrets,
} from 'capdag/sdk';

import { CallTimer } from '../common/call-timer.js';
import type { CommandDefinition } from './definition.js';
import type { Output } from './output.js';
import { PLACEHOLDERS, tooLong } from './command-line.js';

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
  private killer: NodeJS.Timeout | undefined;
  private readonly timer: CallTimer;
  private readonly stdoutTail = new Tail();
  /** The start of a result on stdout. It is logged if the command fails, since it may say why. */
  private readonly printed: Buffer[] = [];
  private printedBytes = 0;

  private constructor(
    private readonly group: ProcessGroup,
    private readonly definition: CommandDefinition,
    private readonly call: Call,
  ) {
    call.started();
    const timeout = call.timeout ?? definition.timeout;
    this.timer = new CallTimer(timeout, () => {
      const what = `timed out: it ran for longer than its \`timeout\` of ${timeout} s`;
      this.fault ??= () => this.failure(what, 'COMMAND_TIMEOUT');
      this.terminate();
    });
  }

  static async start(
    command: Command,
    definition: CommandDefinition,
    call: Call,
    reaper: Reaper,
  ): Promise<CommandProcess> {
    call.signal.throwIfAborted();
    try {
      return new CommandProcess(await ProcessGroup.start(command, reaper), definition, call);
    } catch (thrown) {
      throw notStarted(thrown as NodeJS.ErrnoException, command.program);
    }
  }

  /** Writes `input` to stdin, passes stdout to `output`, and resolves if the command succeeds. */
  async finish(input: AsyncIterable<Item> | undefined, output: Output | undefined): Promise<void> {
    const { group, call } = this;
    const { child } = group;
    const isFeed = this.definition.live && this.definition.in.type === 'void';
    const cancel = (): void => {
      if (!isFeed || output) return this.abandon(call.signal.reason);
      // SIGTERM and not SIGKILL, so that a recorder can finish its file.
      this.fault ??= (): unknown => call.signal.reason;
      this.terminate();
    };
    const unlisten = [listen(call.signal, cancel)];
    if (isFeed) unlisten.push(listen(call.stop, () => this.stop()));
    child.once('exit', () => this.timer.cancel());
    logLines(child.stderr, call);
    child.stdout.on('data', (bytes: Buffer) => this.stdoutTail.add(bytes));
    if (output === undefined) logLines(child.stdout, call);
    else child.stdout.on('data', (bytes: Buffer) => this.pass(bytes, output));
    // Not awaited: a program may end without reading an input that never ends.
    this.feed(input).catch((thrown) => this.abandon(thrown));
    const ending = await group.closed;
    const status = ending.how === 'exited' ? ending.status : undefined;
    const wasTerminated = ending.how === 'signalled' ? ending.signal === 'SIGTERM' : status === 143;
    if (wasTerminated && !this.wasStopped && !this.fault) {
      await sleep(HOST_DELAY_MS, undefined, { signal: call.signal }).catch(() => undefined);
      this.wasStopped = isFeed && call.stop.aborted;
    }
    clearTimeout(this.killer);
    for (const each of unlisten) each();
    if (this.fault) throw this.fault();
    this.wasCutOff = this.wasStopped && (wasTerminated || ending.how === 'signalled');
    const { okExit = [0] } = this.definition;
    if (this.wasStopped || (status !== undefined && okExit.includes(status))) return;
    const hint = failureHint(this.definition, status, group.stderrTail());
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
      ...this.group.stderrTail(),
    ];
    return new CapError(`${run[0]} ${what}`, { class: 'environment', code, context, hint });
  }

  private async feed(input: AsyncIterable<Item> | undefined): Promise<void> {
    const { stdin } = this.group.child;
    const items = input?.[Symbol.asyncIterator]();
    try {
      for (let next; items && (next = await this.timer.pauseDuring(items.next())).done !== true;) {
        for (const piece of next.value.pieces()) {
          if (await new Promise((written) => stdin.write(piece, written))) return;
        }
      }
      stdin.end();
    } finally {
      await items?.return?.();
    }
  }

  private pass(bytes: Buffer, output: Output): void {
    const { stdout } = this.group.child;
    if (!this.definition.live && (this.printedBytes += bytes.length) <= MAX_LOGGED_BYTES)
      this.printed.push(bytes);
    try {
      const pause = output.add(bytes);
      if (pause === undefined) return;
      stdout.pause();
      this.timer.pauseDuring(pause).then(
        () => stdout.resume(),
        (thrown) => this.abandon(thrown),
      );
    } catch (thrown) {
      this.abandon(thrown);
    }
  }

  private stop(): void {
    const { exitCode, signalCode } = this.group.child;
    this.wasStopped = exitCode === null && signalCode === null;
    this.terminate();
  }

  private terminate(): void {
    if (this.killer !== undefined) return;
    this.group.signal('SIGTERM');
    this.killer = setTimeout(() => this.group.signal('SIGKILL'), GRACE_MS);
  }

  /** Kills the process, and discards the rest of its output. */
  private abandon(reason: unknown): void {
    this.fault ??= () => reason;
    this.group.signal('SIGKILL');
    this.group.child.stdout.destroy();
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

function notStarted({ code, message }: NodeJS.ErrnoException, program: string): CapError {
  if (code === 'E2BIG') return tooLong();
  if (code === 'EMFILE' || code === 'ENFILE') {
    const hint = 'run fewer at once with -j, or allow more with `ulimit -n`';
    return new CapError(`cannot start ${program}: too many open files`, {
      class: 'resource',
      code,
      hint,
    });
  }
  const hint =
    'if it is a script, its first line must name a program that exists, and not end in CRLF';
  return new CapError(`cannot start ${program}: ${message}`, {
    class: 'environment',
    code: 'COMMAND_UNAVAILABLE',
    hint: code === 'ENOENT' ? hint : undefined,
  });
}

/** Passes on what a command prints besides its result, for `-v` to show. */
function logLines(stream: Readable, call: Call): void {
  const splitter = new LineSplitter();
  let size = 0;
  const log = (lines: readonly (string | Buffer)[]): void => {
    for (const line of lines) if (line.length > 0) call.log('info', line.toString());
  };
  stream.on('data', (bytes: Buffer) => {
    if (size > MAX_LOGGED_BYTES) return;
    try {
      log(splitter.push(bytes));
    } catch {
      // The output is not text.
      size = Infinity;
    }
    if ((size += bytes.length) > MAX_LOGGED_BYTES)
      log(['(the rest of what it prints is not logged)']);
  });
  stream.on('end', () => log(splitter.end()));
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
    return `${program} ends so when nothing matches; allow that with ok_exit = [0, 1], or use the bundled \`grep\``;
  }
  if (status === 0) return 'its `ok_exit` does not list 0';
  // Such words are often meant literally, so only one that the program complains of counts.
  const refused = words.filter((word) => said.some((line) => line.includes(word)));
  const forShell = refused.find((word) => SHELL_WORD.test(word));
  if (forShell !== undefined) {
    return `no shell reads \`run\`, so ${forShell} was passed as it is; for one, write ["sh", "-c", "…"]`;
  }
  const known = [...PLACEHOLDERS, ...Object.keys(args)].map((name) => `{${name}}`);
  const braced = refused.find(
    (word) => BRACED.test(word) && !known.some((it) => word.includes(it)),
  );
  return braced && `${braced} was passed as it is; the placeholders are ${known.join(', ')}`;
}
