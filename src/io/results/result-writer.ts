import { utimesSync } from 'node:fs';
import { join, relative } from 'node:path';

import { KeyedMutex } from '../../async/keyed-mutex.js';
import type { Scope } from '../../async/scope.js';
import { TimeSlicer } from '../../async/time-slicer.js';
import { Failure, toFailure } from '../../events/failure.js';
import type { OutputWriter, ResultOrigin } from '../../execute/terminal-output.js';
import type { PlannedOutput } from '../../plan/plan.js';
import { ItemBatch } from '../../values/item-batch.js';
import { Item } from '../../values/item.js';
import type { FolderGuard, SpoolFolder } from '../../values/spool-folder.js';
import { type BoundInput, isWatched, pathsIn, onlyFile } from '../inputs/input.js';
import type { SourceNamer } from '../inputs/open.js';
import { tryLock } from '../lock.js';
import { onDisk, statIfExists } from '../paths.js';
import type { AppendLog } from './appender.js';
import { looksBinary } from './encode.js';
import { isOneRecord, layoutOf } from './file-layout.js';
import { InputFiles } from './input-files.js';
import { JoinedTable } from './joined-table.js';
import { linesByName } from './lines-by-name.js';
import type { ResultNaming } from './naming.js';
import { numberedFrom0, OlderItems } from './older-items.js';
import { caseClash, caseless, ResultPublisher, writing, type WrittenFiles } from './publisher.js';
import { Staging } from './staging.js';
import { FileWriter } from './to-files.js';
import { type StdoutOptions, writeToStdout } from './to-stdout.js';
import { UpToDate } from './up-to-date.js';

interface ResultOptions extends StdoutOptions {
  readonly naming: ResultNaming;
  readonly toFiles: boolean;
  readonly inputs: readonly BoundInput[];
  /** What else the run reads, and must not replace: the machine, a list, an argument's file. */
  readonly alsoRead: readonly string[];
  readonly force: boolean;
  /** Given under `--skip-existing`. */
  readonly upToDate: UpToDate | undefined;
  /** Given under `--resume`. */
  readonly written: WrittenFiles | undefined;
  readonly isLive: boolean;
  /** Stdout has another use, so paths are not listed. */
  readonly unlisted: boolean;
  readonly guard: FolderGuard;
  readonly spools: SpoolFolder;
  /** Given under `--watch --resume`. */
  readonly journal: AppendLog | undefined;
}

/** A run that is just ending gets a second to release its lock. */
const RESERVATION = { waitMs: 1000, staleMs: 10_000 };

/** Takes a run's outputs to stdout or to files. */
export class ResultWriter {
  private readonly staging: Staging;
  private readonly publisher: ResultPublisher;
  private readonly files: FileWriter;
  /** The input files of which an item has failed. */
  private readonly incomplete = new Set<string | undefined>();
  private readonly older = new OlderItems();
  private readonly stdoutTurns = new KeyedMutex<'stdout'>();
  private readonly stdoutTable = new JoinedTable();
  private readonly unlocks: (() => void)[] = [];

  constructor(private readonly options: ResultOptions) {
    const { inputs, alsoRead, force, guard, unlisted, terminator } = options;
    const parts = inputs.flatMap((input) => input.parts);
    const watched = parts.flatMap((part) => (part.kind === 'watched' ? part.listings : []));
    // A watched file may be deleted, and its inode given to a result.
    const fixed = pathsIn(inputs.filter((input) => !isWatched(input)));
    this.staging = new Staging(guard);
    this.publisher = new ResultPublisher(
      this.staging,
      new InputFiles([
        alsoRead,
        fixed,
        watched.length > 0 ? [] : (options.upToDate?.skipped ?? []),
      ]),
      {
        force,
        isListOpen: parts.some(({ kind }) => kind === 'list'),
        isWatched:
          watched.length > 0 ? (path) => watched.some(({ covers }) => covers(path)) : undefined,
        written: options.written,
        clashHint: options.naming.clashHint,
      },
    );
    const listWith = unlisted ? undefined : terminator;
    this.files = new FileWriter(this.staging, this.publisher, {
      ...options,
      listWith,
      keepsEqual: options.written !== undefined,
    });
  }

  /** Keeps results from replacing a file that a step has opened. */
  protect(path: string): void {
    this.publisher.admit(path);
  }

  /** Finds out before any work is done whether its results could be written. */
  async prepare(scope: Scope): Promise<void> {
    const { naming, toFiles } = this.options;
    if (!toFiles) return;
    if (statIfExists(naming.folder)?.isDirectory() === false) {
      const message = `cannot write into ${naming.folder}, which is not a folder`;
      const hint = '-o names a folder; to put one output in a file, redirect stdout with >';
      throw new Failure({ kind: 'ResultNameClash', message, hint });
    }
    writing(naming.folder, () => this.staging.pathFor(join(naming.folder, 'result')));
    const slicer = new TimeSlicer();
    const spellings = new Map<string, string>();
    for (const [output, path] of naming.knownPaths()) {
      const isOneRecording = this.options.isLive && !output.perFile && !output.naming?.splitsBy;
      if (isOneRecording && !naming.isAppended(output)) await this.reserve(path);
      this.check(output, path);
      this.refuseCaseClash(spellings.get(caseless(path)), path);
      spellings.set(caseless(path), path);
      if (slicer.due) await scope.race(slicer.rest());
    }
  }

  namerFor(input: string): SourceNamer {
    const { naming, upToDate, inputs } = this.options;
    const watches = inputs.some((each) => each.name === input && isWatched(each));
    return {
      sourceOf: (file) => naming.sourceOf(input, file),
      admit: (file) => {
        if (!watches) this.publisher.admit(file.path);
        const isAgain = this.publisher.hasResultsOf(file.path);
        if (isAgain) this.older.listAnew();
        this.publisher.outdate(file.path);
        this.incomplete.delete(file.path);
        naming.add(input, file);
        // A file that changed during its last turn is older than the results of that turn.
        if (!(watches && isAgain) && upToDate?.has(input, file)) return false;
        for (const [output, path] of naming.pathsOf(input, file)) this.check(output, path);
        return true;
      },
      forget: (path) => {
        naming.forget(input, path);
        this.publisher.forget(path);
        this.incomplete.delete(path);
        this.older.listAnew();
      },
    };
  }

  readonly write: OutputWriter = async (delivery) => {
    const { naming, toFiles, stdout, emit } = this.options;
    const { output, origin } = delivery;
    const isNamedByItself =
      !output.isSequence && naming.templates.get(output.name)?.parts.nodes.includes(output.name);
    const isAppendedRecord = toFiles && naming.isAppended(output) && isOneRecord(output);
    const whole =
      isNamedByItself || isAppendedRecord
        ? new Item((await delivery.collect())[0]!, 0, undefined, delivery.meta)
        : undefined;
    const first = whole ? ItemBatch.of([whole]) : await delivery.read();
    if (!toFiles && output.inParts) {
      // A part counts as delivered when this returns, so it must have left the process.
      return this.stdoutTurns.run('stdout', delivery.scope, async () => {
        await writeToStdout(delivery, first, this.stdoutTable, this.options);
        await delivery.scope.race(stdout.flushed());
        if (stdout.failure) throw stdout.failure;
      });
    }
    if (!toFiles) {
      const garbles =
        stdout.isTerminal && !output.isSequence && first && looksBinary(first.at(0)!, output.type);
      if (!garbles) return writeToStdout(delivery, first, this.stdoutTable, this.options);
      emit({ type: 'note', message: `${output.name} is not text, so it goes to a file` });
    }
    const pathOf = (index?: number, item = whole): string | undefined => {
      try {
        return naming.pathOf(output, origin, index, item);
      } catch (thrown) {
        const source = (item?.source ?? origin.source)?.path;
        delivery.drop(
          toFailure(thrown).with({
            item: index ?? (output.perFile ? origin.index : undefined),
            source,
          }),
        );
      }
    };
    if (output.naming?.splitsBy) {
      const parts = linesByName(delivery, first, pathOf);
      if (naming.isAppended(output)) return this.files.appendSplit(delivery, parts);
      return this.files.writeSplit(delivery, parts, naming);
    }
    if (naming.isAppended(output)) return this.files.append(delivery, first, pathOf());
    await this.files.write(delivery, first, {
      pathOf,
      older: () => this.olderFiles(output, origin),
    });
    if (this.incomplete.size > 0) this.dateIfIncomplete(output, origin);
  };

  /** An item has been dropped or tolerated. */
  noteFailure({ input }: Failure): void {
    if (this.options.toFiles)
      this.incomplete.add(input && 'path' in input ? input.path : undefined);
  }

  /** An older result must not pass for that of an output which is absent this time. */
  readonly removeOlder = (output: PlannedOutput, origin: ResultOrigin): void => {
    const { toFiles, force, written, naming } = this.options;
    if (!toFiles || naming.isAppended(output)) return;
    if (force || written) this.publisher.remove(this.olderFiles(output, origin));
    else if (origin.file && this.publisher.hasResultsOf(origin.file.path))
      this.publisher.remove(
        this.olderFiles(output, origin).filter((path) => this.publisher.mayReplace(path)),
      );
  };

  /** Removes whatever is unfinished, apart from recordings. */
  close(): void {
    this.files.abandonAll();
    this.staging.remove();
    for (const unlock of this.unlocks.splice(0)) unlock();
  }

  /** Makes a result that lacks items older than its input, so that `--skip-existing` does not take it for finished. */
  private dateIfIncomplete(output: PlannedOutput, origin: ResultOrigin): void {
    const { naming, inputs } = this.options;
    const isOneRow = inputs.length > 0 && inputs.every(onlyFile);
    const input = isOneRow ? onlyFile(inputs[0]!)!.path : origin.file?.path;
    const isKnown =
      naming.inputNaming(output) !== undefined || (isOneRow && naming.isFixed(output));
    if (input === undefined || !isKnown || layoutOf(output) === 'items') return;
    const [path, stats] = [naming.pathOf(output, origin), statIfExists(input)];
    if (!(isOneRow || this.incomplete.has(input)) || !stats || !statIfExists(path)) return;
    // Some volumes keep times to two seconds.
    writing(path, () => utimesSync(onDisk(path), new Date(), new Date(stats.mtimeMs - 2000)));
    this.publisher.attribute(path, input);
  }

  /** Where an earlier run would have put this delivery, as far as that can be told without its value. */
  private olderFiles(output: PlannedOutput, origin: ResultOrigin): readonly string[] {
    const { naming } = this.options;
    const pathOf = (index?: number): string => naming.pathOf(output, origin, index);
    const isNumbered = layoutOf(output) === 'items';
    if (output.naming?.splitsBy) return naming.knownPathsOf(output);
    if (!output.naming) {
      if (output.perFile && !origin.file) return [];
      return isNumbered ? this.older.of(pathOf()) : [pathOf()];
    }
    try {
      if (!isNumbered) return [pathOf()];
      return pathOf(0) === pathOf(1) ? [] : numberedFrom0(pathOf);
    } catch (thrown) {
      if (toFailure(thrown).kind === 'BadResultName') return [];
      throw thrown;
    }
  }

  private check(output: PlannedOutput, path: string): void {
    if (this.options.naming.isAppended(output)) return this.publisher.checkAppended(path);
    const isNumbered = layoutOf(output) === 'items';
    const isLive = this.options.isLive && !output.perFile;
    this.publisher.check(path, isLive && !isNumbered);
    // A feed's items cannot wait to see whether they equal an edited file.
    for (const older of isNumbered ? this.older.of(path) : [])
      this.publisher.check(older, isLive && !this.publisher.mayReplace(older));
  }

  private refuseCaseClash(earlier: string | undefined, path: string): void {
    const [one, other] = [earlier?.split('/') ?? [], path.split('/')];
    const at = one.findIndex((name, level) => name !== other[level]);
    if (at >= 0 && this.staging.areOneName(this.options.naming.folder, one[at]!, other[at]!)) {
      throw caseClash(earlier!, path);
    }
  }

  /** Locks a recording's name, since a second run with the same name would lose its recording. */
  private async reserve(path: string): Promise<void> {
    const { naming, guard } = this.options;
    const { crc32 } = process.getBuiltinModule('node:zlib');
    const name = `.capdag-${crc32(relative(naming.folder, path)).toString(16)}`;
    const unlock = await tryLock(join(naming.folder, name), guard, RESERVATION);
    if (unlock !== undefined) return void this.unlocks.push(unlock);
    const message = `another run is recording to ${path}`;
    const hint = 'choose another folder with -o; if that run was killed just now, wait ten seconds';
    throw new Failure({ kind: 'ResultNameClash', message, hint });
  }
}
