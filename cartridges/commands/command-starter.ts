import type { Socket } from 'node:net';

import {
  CapError,
  type Finished,
  PIPE_BYTES,
  type ProgramEnvironment,
  ProgramStarter,
  type Running,
} from 'capdag/sdk';

import type { CommandInput } from './command-input.js';
import { tooLong } from './command-line.js';
import type { CommandDefinition } from './definition.js';
import { ownVariables, requireVariable, workingFolder } from './environment.js';

/** A program that ends this soon needs no streams. Any other is read and timed only from then on. */
const QUICK_MS = 10;
/** A program that fills a pipe stands still until it is read, so this many after it are read at once. */
const READ_AFTER_FULL_PIPE = 16;

/** Starts the programs of one command. */
export class CommandStarter {
  private environment: ProgramEnvironment | undefined;
  private toReadAtOnce = 0;

  constructor(
    private readonly definition: CommandDefinition,
    private readonly programs: ProgramStarter,
  ) {}

  /** With `isWatched`, the program can be read and signalled from its start. */
  async start(
    [program = '', ...args]: readonly string[],
    input: CommandInput,
    isWatched: boolean,
    onStart: () => void,
  ): Promise<Finished | Running> {
    try {
      const environment = (this.environment ??= environmentOf(this.definition));
      const waitMs = this.toReadAtOnce-- > 0 || isWatched ? 0 : QUICK_MS;
      const { ready: stdin, isAllReady: isAllInput } = input;
      const launch = { program, args, environment, stdin, isAllInput, waitMs };
      const started = await this.programs.start(launch, onStart);
      if ('group' in started) this.noteSize(started);
      return started;
    } catch (thrown) {
      input.close();
      throw thrown instanceof CapError ? thrown : notStarted(thrown as Error, program);
    }
  }

  private noteSize({ group: { child } }: Running): void {
    for (const pipe of [child.stdout, child.stderr] as Socket[]) {
      pipe.once('end', () => {
        if (pipe.bytesRead > PIPE_BYTES / 2) this.toReadAtOnce = READ_AFTER_FULL_PIPE;
      });
    }
  }
}

function environmentOf(definition: CommandDefinition): ProgramEnvironment {
  const cwd = workingFolder(definition);
  const own = ownVariables(definition, requireVariable);
  return ProgramStarter.environment(cwd, { ...process.env, PWD: cwd, ...own });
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
