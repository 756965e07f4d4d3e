import { resolve } from 'node:path';

import type { CommandEvent } from '../../events/command-events.js';
import { escapeControls } from '../../events/escape.js';
import type { Emit } from '../../events/events.js';
import type { TerminalOutput } from '../../execute/terminal-output.js';
import { ItemBatch } from '../../values/item-batch.js';
import { Item, type Meta } from '../../values/item.js';
import type { SpoolFolder } from '../../values/spool-folder.js';
import type { OutputStream } from '../output-stream.js';
import { onDisk } from '../paths.js';
import { Appender, type AppendLog } from './appender.js';
import { encode, type Terminator } from './encode.js';
import { encodeAs, ItemCounter, layoutOf } from './file-layout.js';
import { JoinedTable } from './joined-table.js';
import type { NamedLines } from './lines-by-name.js';
import type { ResultNaming } from './naming.js';
import { PendingFile } from './pending-file.js';
import type { ResultPublisher } from './publisher.js';
import type { Staging } from './staging.js';
import { WriteThrottle } from './write-throttle.js';

interface FileWriterOptions {
  readonly stdout: OutputStream;
  /** What ends each path on stdout. Undefined if paths are not listed. */
  readonly listWith: Terminator | undefined;
  /** The run has a live feed, so what it writes cannot be made again. */
  readonly isLive: boolean;
  /** A file with the right bytes is left alone. */
  readonly keepsEqual: boolean;
  readonly emit: Emit<CommandEvent>;
  readonly spools: SpoolFolder;
  readonly journal: AppendLog | undefined;
}

/** A file that is appended to is listed once, unless this many others come between. */
const APPENDED_KEPT = 10_000;

/** The names of one delivery's files. */
export interface FileNames {
  /** The path of the whole, or of one item. `undefined` leaves that out. */
  pathOf(index?: number, item?: Item): string | undefined;
  /** The files of the same sequence that an earlier run has left. */
  older(): readonly string[];
}

interface FileOfSource {
  readonly file: PendingFile;
  readonly table: JoinedTable;
  /** The path of the input that its lines come from, once it has any. */
  source?: string | undefined;
}

/** Writes deliveries to files, and lists each on stdout once it is whole. */
export class FileWriter {
  private readonly pending = new Set<PendingFile>();
  private readonly throttle: WriteThrottle;
  private readonly appender: Appender;
  private readonly appended = new Set<string>();

  constructor(
    private readonly staging: Staging,
    private readonly publisher: ResultPublisher,
    private readonly options: FileWriterOptions,
  ) {
    this.throttle = new WriteThrottle(options.stdout);
    this.appender = new Appender(options.spools, this.throttle, options.journal, (items) =>
      options.emit({ type: 'written', items }),
    );
  }

  /** Like `write`, for an output whose lines are added to its file. */
  async append(
    delivery: TerminalOutput,
    first: ItemBatch | undefined,
    path: string | undefined,
  ): Promise<void> {
    if (path === undefined) return delivery.finish();
    const isNew = this.admitAppended(path);
    let isUntold = isNew && this.options.isLive;
    await this.appender.write(delivery, first, path, () => {
      if (isUntold) this.tellGrowing(delivery, path, path);
      isUntold = false;
    });
    if (isNew) this.announce(delivery, path);
  }

  /** Like `writeSplit`, for lines that are added to their files. */
  async appendSplit(delivery: TerminalOutput, parts: AsyncIterable<NamedLines>): Promise<void> {
    await this.appender.writeSplit(delivery, parts, (path, append) => {
      const isNew = this.admitAppended(path);
      append();
      if (isNew) this.announce(delivery, path);
    });
  }

  /**
   * Writes an output whose items are the lines of a file for each source. Any of those may get
   * another line until the output ends, so none is published before.
   */
  async writeSplit(
    delivery: TerminalOutput,
    parts: AsyncIterable<NamedLines>,
    naming: ResultNaming,
  ): Promise<void> {
    const { output } = delivery;
    const { emit, isLive } = this.options;
    const files = new Map<string, FileOfSource>();
    const open = (path: string): FileOfSource => {
      if (!files.has(path))
        files.set(path, {
          file: this.newFile(path, isLive && !output.perFile, undefined),
          table: new JoinedTable(),
        });
      return files.get(path)!;
    };
    try {
      // An input of which no line is left has an empty result, as it would if it were the only one.
      if (!isLive) for (const path of naming.knownPathsOf(output)) open(path);
      for await (const { path, items } of parts) {
        const [entry, source] = [open(path), items.sourceAt(0)?.path];
        entry.source ??= source;
        if (source !== undefined && entry.source !== source)
          throw naming.clash(entry.source!, source, path);
        const pieces = encodeAs(entry.table.add(delivery, items), layoutOf(output));
        await this.writePieces(delivery, entry.file, pieces);
        emit({ type: 'written', items: items.length });
      }
      for (const { file } of files.values()) {
        this.publish(delivery, file);
        if (this.throttle.due) await this.throttle.wait(delivery);
      }
    } finally {
      for (const { file } of files.values()) this.abandon(file);
    }
  }

  /** Writes an output whose first batch has been read. */
  async write(
    delivery: TerminalOutput,
    first: ItemBatch | undefined,
    names: FileNames,
  ): Promise<void> {
    const { emit, isLive } = this.options;
    const layout = layoutOf(delivery.output);
    if (layout === 'items') return this.writeEach(delivery, first, names);
    const path = names.pathOf();
    if (path === undefined) return delivery.finish();
    const meta = layout === 'value' ? (delivery.meta ?? first?.at(0)?.meta) : undefined;
    const file = this.newFile(path, isLive && !delivery.output.perFile, meta);
    const table = new JoinedTable();
    try {
      for (let items = first; items; items = await delivery.read()) {
        await this.writePieces(delivery, file, encodeAs(table.add(delivery, items), layout));
        if (layout !== 'value') emit({ type: 'written', items: items.length });
      }
      this.publish(delivery, file);
    } finally {
      this.abandon(file);
    }
    if (this.throttle.due) await this.throttle.wait(delivery);
    if (layout === 'value') emit({ type: 'written', items: 1 });
  }

  /** For a run that ends without waiting for its writers. */
  abandonAll(): void {
    for (const file of this.pending) this.abandon(file);
  }

  /** Throws unless lines may be added there. Returns whether the file has yet to be listed. */
  private admitAppended(path: string): boolean {
    const isNew = !this.appended.has(path);
    if (isNew) this.publisher.checkAppended(path);
    if (this.appended.size >= APPENDED_KEPT) this.appended.clear();
    this.appended.add(path);
    return isNew;
  }

  /** A file for each item. Once one is new, no file of an older sequence may stay beside it. */
  private async writeEach(
    delivery: TerminalOutput,
    first: ItemBatch | undefined,
    names: FileNames,
  ): Promise<void> {
    const { emit, keepsEqual } = this.options;
    const older = new Set(names.older());
    const removeOlder = (): void => {
      const paths = [...older];
      older.clear();
      this.publisher.remove(paths);
    };
    // If any edited file differs, the sequence is refused. So nothing is published until all match.
    const edited = new Set([...older].filter((path) => !this.publisher.mayReplace(path)));
    const waiting: PendingFile[] = [];
    const counter = new ItemCounter();
    let hasChanged = false;
    const publishWaiting = async (): Promise<void> => {
      for (const file of waiting) {
        if (this.publish(delivery, file)) hasChanged = true;
        older.delete(file.target);
        if (!keepsEqual) removeOlder();
        emit({ type: 'written', items: 1 });
        if (this.throttle.due) await this.throttle.wait(delivery);
      }
      waiting.length = 0;
    };
    try {
      for (let items = first; items; items = await delivery.read()) {
        for (const item of items) {
          const path = names.pathOf(counter.next(item.place), item);
          if (path === undefined) continue;
          const file = this.newFile(path, false, item.meta, edited.size > 0);
          waiting.push(file);
          await this.writePieces(delivery, file, encode(ItemBatch.of([item])));
          if (edited.delete(file.target)) file.requireEqual();
          if (edited.size === 0) await publishWaiting();
        }
      }
      // Throws for edited files that the new sequence lacks, unless they have been deleted
      // meanwhile.
      this.publisher.remove([...edited]);
      await publishWaiting();
    } catch (thrown) {
      for (const file of waiting) this.abandon(file);
      if (hasChanged) removeOlder();
      throw thrown;
    }
    removeOlder();
  }

  private newFile(
    path: string,
    isRecording: boolean,
    meta: Meta | undefined,
    mustWait = false,
  ): PendingFile {
    const isExecutable = meta?.executable === true;
    const mayBeEqual = this.options.keepsEqual && !isRecording && !isExecutable && !mustWait;
    const file = new PendingFile(
      path,
      isRecording,
      isExecutable,
      this.staging,
      this.publisher,
      mayBeEqual,
    );
    this.pending.add(file);
    return file;
  }

  /** Returns false if the target already had the same bytes. */
  private publish(delivery: TerminalOutput, file: PendingFile): boolean {
    const isChange = file.publish();
    this.pending.delete(file);
    if (delivery.source) this.publisher.attribute(file.target, delivery.source.path);
    this.announce(delivery, file.target);
    return isChange;
  }

  private announce({ output }: TerminalOutput, path: string): void {
    this.options.emit({ type: 'published', output: output.name, path });
    this.list(resolve(path));
  }

  private tellGrowing({ output }: TerminalOutput, path: string, target: string): void {
    this.options.emit({ type: 'growing', output: output.name, path, target });
  }

  private async writePieces(
    delivery: TerminalOutput,
    file: PendingFile,
    pieces: Iterable<Buffer>,
  ): Promise<void> {
    for (const bytes of pieces) {
      const hadBegun = file.recording !== undefined;
      file.write(bytes);
      if (!hadBegun && file.recording) this.tellGrowing(delivery, file.recording, file.target);
      if (this.throttle.due) await this.throttle.wait(delivery);
    }
  }

  private abandon(file: PendingFile): void {
    this.pending.delete(file);
    const path = file.abandon();
    if (path !== undefined) this.options.emit({ type: 'partial', path });
  }

  private list(path: string): void {
    const { stdout, listWith } = this.options;
    if (listWith === undefined) return;
    stdout.write(stdout.isTerminal ? `${escapeControls(path)}\n` : onDisk(path + listWith));
  }
}
