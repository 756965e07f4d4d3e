import { TimeSlicer } from '../../async/time-slicer.js';
import { ignore } from '../../async/waiting.js';
import type { CommandEvent } from '../../events/command-events.js';
import type { Emit } from '../../events/events.js';
import { type Failure, toFailure } from '../../events/failure.js';
import type { InputValue } from '../../execute/options.js';
import { materialize, valueBuilder } from '../../values/builders.js';
import { Stored } from '../../values/disk.js';
import { type Feed, isFeed, stopOf } from '../../values/feed.js';
import { ItemBatch } from '../../values/item-batch.js';
import type { ItemStream } from '../../values/item-stream.js';
import { type Content, Item, ITEM_OVERHEAD, type Source } from '../../values/item.js';
import { linesOf } from '../../values/lines.js';
import { Sequence, streamOf, type Value } from '../../values/value.js';
import type { ByteSource } from '../byte-source.js';
import { onDisk } from '../paths.js';
import type { Journal } from '../watch/journal.js';
import type { Repeats } from '../watch/watcher.js';
import { factsOf } from './file-facts.js';
import {
  type BoundInput,
  filesOf,
  fits,
  type InputFile,
  type InputPart,
  isFed,
  isWatched,
  metaOf,
  type OnUnreadable,
  type WatchedPart,
} from './input.js';
import { type InputContext, namedFile } from './parts.js';
import { PathSplitter } from './path-list.js';
import type { FilesUnderWay } from './under-way.js';
import { WholeLines } from './whole-lines.js';

/** Names the results of an input's files. */
export interface SourceNamer {
  sourceOf(file: InputFile): Source;
  /** For a file that was not known before the run: false leaves it out, and a throw refuses it. */
  admit(file: InputFile): boolean;
  /** A watched file is long gone. */
  forget?(path: string): void;
}

export interface ReadOptions {
  /** A step makes items of the input, so half a line would pass for one. */
  readonly isSplit: boolean;
  /** Each line is to have the source of its file. */
  readonly keepsSources: boolean;
  readonly emit: Emit<CommandEvent>;
  readonly underWay?: FilesUnderWay | undefined;
  readonly journal?: Journal | undefined;
  /** For the folders below a watched one. It is told again at each listing. */
  readonly onUnreadable?: OnUnreadable | undefined;
  readonly repeats?: Repeats;
  /** Given if the run goes on without a file that comes during it and is refused. */
  readonly drop?: ((file: InputFile, index: number, failure: Failure) => void) | undefined;
}

const BATCH_ITEMS = 256;
const SHOWN_BYTES = 200;

/** The value that the executor is given. Files are opened only when they are read. */
export async function openInput(
  input: BoundInput,
  namer: SourceNamer,
  context: InputContext,
  options: ReadOptions,
): Promise<InputValue> {
  const [first, second] = input.parts;
  if (first?.kind === 'live') return first.reference;
  const items = new InputItems(input, namer, context, options);
  let value: Value;
  if (first?.kind === 'stream' && second === undefined)
    value = openStream(first.source, input, options);
  else if (isWatched(input) || input.parts.some((part) => 'source' in part))
    value = items.asStream();
  else if (input.shape.sequence && input.parts.every(hasFilesInMemory))
    value = items.ofFiles([...filesOf(input.parts)]);
  else if (input.shape.sequence) value = await items.asSequence();
  else value = (await items.batches().next()).value![0]!;
  return input.lines
    ? { ...linesOf(streamOf(value), options.keepsSources), ...stopOf(value) }
    : value;
}

/** A list on disk is not, and may have changed by the time that its files are read. */
function hasFilesInMemory(part: InputPart): boolean {
  return part.kind === 'file' || (part.kind === 'files' && Array.isArray(part.files));
}

function openStream(
  source: ByteSource,
  { isText, lines }: BoundInput,
  { isSplit, emit }: ReadOptions,
): ItemStream {
  const stream = source.open();
  if (!isText || !isFeed(stream)) return stream;
  const holds = lines ? 'always' : isSplit ? 'unless JSON' : 'blocks';
  return new WholeLines(stream, holds, (start) => {
    const shown = JSON.stringify(start.toString('utf8', 0, SHOWN_BYTES));
    emit({
      type: 'note',
      message: `the stop cut a line of ${source.name} short, so it is left out: ${shown}`,
    });
  });
}

/** The items of an input's parts, in order. */
class InputItems {
  private count = 0;
  private state: 'open' | 'stopped' | 'closed' = 'open';
  private reading: (Pick<ItemStream, 'close'> & Partial<Pick<Feed, 'stop'>>) | undefined;

  constructor(
    private readonly input: BoundInput,
    private readonly namer: SourceNamer,
    private readonly context: InputContext,
    private readonly options: ReadOptions,
  ) {}

  async asSequence(): Promise<Value> {
    const builder = valueBuilder(true, this.context.folder);
    const slicer = new TimeSlicer();
    for await (const items of this.batches()) {
      builder.add(ItemBatch.of(items));
      if (slicer.due) await slicer.rest();
      this.context.scope.throwIfCancelled();
    }
    return builder.finish();
  }

  /** The items are made as they are read, which costs less than to keep them in a spool. */
  ofFiles(files: readonly InputFile[]): Sequence {
    const itemAt = this.itemAt.bind(this);
    function* batches(): Generator<ItemBatch, void> {
      let place = 0;
      for (const some of inBatches(files))
        yield ItemBatch.of(some.map((file) => itemAt(place++, file)));
    }
    return new Sequence({ length: files.length, weight: ITEM_OVERHEAD, batches, release: ignore });
  }

  asStream(): ItemStream | Feed {
    const batches = this.batches();
    const unbounded = isFed(this.input);
    const read = async (): Promise<ItemBatch | undefined> => {
      const { value } = await batches.next();
      return this.state === 'closed' ? undefined : value && ItemBatch.of(value);
    };
    const close = (): void => {
      this.state = 'closed';
      this.reading?.close();
      this.options.underWay?.changed.notify();
    };
    const stop = (): void => {
      if (this.state === 'open') this.state = 'stopped';
      this.reading?.stop?.();
    };
    return { isSequence: true, unbounded, read, close, ...(unbounded && { stop }) };
  }

  async *batches(): AsyncGenerator<Item[], undefined> {
    for (const part of this.input.parts) {
      if (this.state !== 'open') return;
      for await (const items of this.itemsOf(part)) if (items.length > 0) yield items;
    }
  }

  private async *itemsOf(part: InputPart): AsyncGenerator<Item[]> {
    if (part.kind === 'text') yield [new Item(part.text, this.count++)];
    else if (part.kind === 'file') yield [this.fileItem(part.file)];
    else if (part.kind === 'list') yield* this.listed(part.source, part.nul);
    else if (part.kind === 'watched') yield* this.watched(part);
    else if (part.kind === 'stream') {
      const whole = await materialize((this.reading = part.source.open()), this.context.folder);
      yield [this.fileItem(part.file, (whole as Item).content)];
    } else if (part.kind === 'files') {
      for (const files of inBatches(part.files)) yield files.map((file) => this.fileItem(file));
    }
  }

  private async *listed(source: ByteSource, nul: boolean): AsyncGenerator<Item[]> {
    const splitter = new PathSplitter(source.name, nul);
    const list = (this.reading = source.open());
    for (let pieces; (pieces = await list.read());) {
      yield* this.admitted(pieces.items.flatMap((piece) => splitter.push(piece.bytes())));
    }
    // After a stop, the last path may be only the start of one.
    if (this.state === 'open') yield* this.admitted(splitter.end());
  }

  private async *admitted(paths: readonly string[]): AsyncGenerator<Item[]> {
    const { underWay } = this.options;
    const items: Item[] = [];
    try {
      for (const file of paths.map(namedFile)) {
        if (underWay?.has(file.path)) yield items.splice(0);
        while (underWay?.has(file.path) && this.state !== 'closed') await underWay.changed.wait();
        if (this.state === 'closed') return;
        const typed = this.input.checkType(file.path).then(() => true);
        if (!(await typed.catch((thrown) => this.drop(file, thrown)))) continue;
        if (!this.namer.admit(file)) continue;
        underWay?.add(file.path);
        items.push(this.fileItem(file));
      }
    } finally {
      // The files listed before a refused one are still processed.
      yield items;
    }
  }

  private async *watched(part: WatchedPart): AsyncGenerator<Item[]> {
    const { Watcher } = await import('../watch/watcher.js');
    if (this.state !== 'open') return;
    const { underWay, journal, repeats, onUnreadable, emit } = this.options;
    const watcher = new Watcher(part, {
      underWay,
      journal,
      repeats,
      onUnreadable,
      forget: (path) => this.namer.forget?.(path),
      note: (message) => emit({ type: 'note', message }),
    });
    const close = (): void => watcher.close();
    this.reading = { close, stop: close };
    for (let files; (files = await watcher.read());) {
      const items: Item[] = [];
      for (const file of files) {
        const admitted = fits(this.input, file).then(
          async (fit) => fit && (await watcher.begin(file)) && this.namer.admit(file),
        );
        if (await admitted.catch((thrown) => this.drop(file, thrown)))
          items.push(this.fileItem({ ...file, facts: undefined }));
        else underWay?.end(file.path);
      }
      yield items;
    }
  }

  /** Leaves out a file that is refused, or throws if the run may not. */
  private drop(file: InputFile, thrown: unknown): false {
    if (this.options.drop === undefined) throw thrown;
    this.options.drop(file, this.count++, toFailure(thrown));
    return false;
  }

  private fileItem(file: InputFile, content?: Content): Item {
    return this.itemAt(this.count++, file, content);
  }

  private itemAt(place: number, file: InputFile, content?: Content): Item {
    content ??= Stored.at(onDisk(file.path), factsOf(file).size);
    return new Item(content, place, this.namer.sourceOf(file), metaOf(file));
  }
}

function* inBatches(files: Iterable<InputFile>): Generator<InputFile[]> {
  let batch: InputFile[] = [];
  for (const file of files) {
    if (batch.push(file) < BATCH_ITEMS) continue;
    yield batch;
    batch = [];
  }
  if (batch.length > 0) yield batch;
}
