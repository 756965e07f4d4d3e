import { join } from 'node:path';

import type { Tell } from '../../events/command-events.js';
import { Failure } from '../../events/failure.js';
import type { OutputWriter } from '../../execute/terminal-output.js';
import type { Scope } from '../../stream/scope.js';
import type { FolderGuard } from '../../stream/spool-folder.js';
import { Breather } from '../../stream/breather.js';
import { type BoundInput, filesOf } from '../inputs/input.js';
import type { SourceNamer } from '../inputs/open.js';
import type { Outlet } from '../outlet.js';
import { lookAt } from '../paths.js';
import type { Terminator } from './encode.js';
import { InputFiles } from './input-files.js';
import type { ResultNaming } from './naming.js';
import { Publisher, writing } from './publisher.js';
import { Staging } from './staging.js';
import { FileWriter } from './to-files.js';
import { looksBinary, writeToStdout } from './to-stdout.js';

interface ResultOptions {
  readonly naming: ResultNaming;
  readonly toFiles: boolean;
  readonly inputs: readonly BoundInput[];
  /** What else the run reads, and must not replace: the machine, a list, an argument's file. */
  readonly alsoRead: readonly string[];
  readonly force: boolean;
  /** An existing result with the same bytes is left as it is. */
  readonly keepsEqual: boolean;
  readonly isLive: boolean;
  readonly stdout: Outlet;
  readonly terminator: Terminator;
  /** Stdout has another use, so paths are not listed. */
  readonly unlisted: boolean;
  readonly guard: FolderGuard;
  readonly tell: Tell;
}

/** Takes a run's outputs to stdout or to files. */
export class Results {
  private readonly staging: Staging;
  private readonly publisher: Publisher;
  private readonly files: FileWriter;

  constructor(private readonly options: ResultOptions) {
    const { inputs, alsoRead, force, guard, unlisted, terminator } = options;
    const parts = inputs.flatMap((input) => input.parts);
    function* inputPaths(): Generator<string> {
      for (const { path } of filesOf(parts)) yield path;
    }
    const inputsArrive = parts.some(({ kind }) => kind === 'list');
    this.staging = new Staging(guard);
    this.publisher = new Publisher(
      this.staging,
      new InputFiles([alsoRead, inputPaths()]),
      force,
      inputsArrive,
      options.keepsEqual,
    );
    const listWith = unlisted ? undefined : terminator;
    this.files = new FileWriter(this.staging, this.publisher, { ...options, listWith });
  }

  /** Finds out before any work is done whether its results could be written. */
  async prepare(scope: Scope): Promise<void> {
    const { naming, toFiles } = this.options;
    if (!toFiles) return;
    if (lookAt(naming.folder)?.isDirectory() === false) {
      const message = `cannot write into ${naming.folder}, which is not a folder`;
      const hint = '-o names a folder; to put one output in a file, redirect stdout with >';
      throw new Failure({ kind: 'ResultNameClash', message, hint });
    }
    const breather = new Breather();
    for (const path of naming.knownPaths()) {
      this.publisher.check(path);
      if (breather.due) await scope.race(breather.rest());
    }
    writing(naming.folder, () => this.staging.pathFor(join(naming.folder, 'result')));
  }

  namerFor(input: string): SourceNamer {
    const { naming } = this.options;
    return {
      sourceOf: (file) => naming.sourceOf(input, file),
      admit: (file) => {
        this.publisher.admit(file.path);
        naming.add(input, file);
        for (const path of naming.pathsOf(input, file)) this.publisher.check(path);
      },
    };
  }

  readonly write: OutputWriter = async (delivery) => {
    const { naming, toFiles, stdout, tell } = this.options;
    const { output, source } = delivery;
    const first = await delivery.nextBatch();
    if (!toFiles) {
      const garbles =
        stdout.isTerminal && !output.isSequence && first?.[0] && looksBinary(first[0], output.type);
      if (!garbles) return writeToStdout(delivery, first, this.options);
      tell({ type: 'note', message: `${output.name} is not text, so it goes to a file` });
    }
    const stem = output.perFile ? source?.stem : undefined;
    await this.files.write(delivery, first, (index) => naming.pathOf(output, stem, index));
  };

  /** Removes whatever is unfinished, apart from recordings. */
  close(): void {
    this.files.abandonAll();
    this.staging.remove();
  }
}
