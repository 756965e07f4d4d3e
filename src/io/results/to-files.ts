import { resolve } from 'node:path';

import type { CommandEvent } from '../../events/command-events.js';
import { escapeControls } from '../../events/escape.js';
import type { Emit } from '../../events/events.js';
import type { TerminalOutput } from '../../execute/terminal-output.js';
import { ItemBatch } from '../../values/item-batch.js';
import type { Meta } from '../../values/item.js';
import type { OutputStream } from '../output-stream.js';
import { onDisk } from '../paths.js';
import { Draft } from './draft.js';
import { encode, encodeJsonLines, type Terminator } from './encode.js';
import { ItemCounter, type Layout, layoutOf } from './names.js';
import { OlderItems } from './older-items.js';
import { Pace } from './pace.js';
import type { Publisher } from './publisher.js';
import type { Staging } from './staging.js';

interface FileWriterOptions {
  readonly stdout: OutputStream;
  /** What ends each path on stdout; nothing if they are not listed. */
  readonly listWith: Terminator | undefined;
  /** The run has a live feed, so what it writes cannot be made again. */
  readonly isLive: boolean;
  /** A file with the right bytes is left alone. */
  readonly keepsEqual: boolean;
  readonly emit: Emit<CommandEvent>;
}

/** Writes deliveries to files, and lists each on stdout once it is whole. */
export class FileWriter {
  private readonly drafts = new Set<Draft>();
  private readonly pace: Pace;

  constructor(
    private readonly staging: Staging,
    private readonly publisher: Publisher,
    private readonly older: OlderItems,
    private readonly options: FileWriterOptions,
  ) {
    this.pace = new Pace(options.stdout);
  }

  /** Takes a delivery whose first batch has been read. `pathOf` names the file for an index. */
  async write(
    delivery: TerminalOutput,
    first: ItemBatch | undefined,
    pathOf: (index?: number) => string,
  ): Promise<void> {
    const { emit, isLive } = this.options;
    const layout = layoutOf(delivery.output);
    if (layout === 'items') return this.writeEach(delivery, first, pathOf);
    const meta = layout === 'value' ? (delivery.meta ?? first?.at(0)?.meta) : undefined;
    const draft = this.draft(pathOf(), isLive && !delivery.output.perFile, meta);
    try {
      for (let items = first; items; items = await delivery.read()) {
        await this.pour(delivery, draft, encodeAs(items, layout));
        if (layout !== 'value') emit({ type: 'written', items: items.length });
      }
      this.publish(delivery, draft);
    } finally {
      this.abandon(draft);
    }
    if (this.pace.due) await this.pace.wait(delivery);
    if (layout === 'value') emit({ type: 'written', items: 1 });
  }

  /** For a run that ends without waiting for its writers. */
  abandonAll(): void {
    for (const draft of this.drafts) this.abandon(draft);
  }

  /** A file for each item. Once one is new, no file of an older sequence may stay beside it. */
  private async writeEach(
    delivery: TerminalOutput,
    first: ItemBatch | undefined,
    pathOf: (index: number) => string,
  ): Promise<void> {
    const { emit, keepsEqual } = this.options;
    const older = new Set(this.older.of(pathOf(0)));
    const removeOlder = (): void => {
      const paths = [...older];
      older.clear();
      this.publisher.remove(paths);
    };
    // Any of these may yet refuse the sequence, so its drafts wait until all have proved equal.
    const edited = new Set([...older].filter((path) => !this.publisher.mayReplace(path)));
    const waiting: Draft[] = [];
    const counter = new ItemCounter();
    let hasChanged = false;
    const publishWaiting = async (): Promise<void> => {
      for (const draft of waiting) {
        if (this.publish(delivery, draft)) hasChanged = true;
        older.delete(draft.target);
        if (!keepsEqual) removeOlder();
        emit({ type: 'written', items: 1 });
        if (this.pace.due) await this.pace.wait(delivery);
      }
      waiting.length = 0;
    };
    try {
      for (let items = first; items; items = await delivery.read()) {
        for (const item of items) {
          const draft = this.draft(pathOf(counter.next(item.place)), false, item.meta);
          waiting.push(draft);
          await this.pour(delivery, draft, encode(ItemBatch.of([item])));
          if (edited.delete(draft.target)) draft.requireEqual();
          if (edited.size === 0) await publishWaiting();
        }
      }
      // This refuses, unless they have gone meanwhile.
      this.publisher.remove([...edited]);
      await publishWaiting();
    } catch (thrown) {
      for (const draft of waiting) this.abandon(draft);
      if (hasChanged) removeOlder();
      throw thrown;
    }
    removeOlder();
  }

  private draft(path: string, isRecording: boolean, meta: Meta | undefined): Draft {
    const isExecutable = meta?.executable === true;
    const draft = new Draft(path, isRecording, isExecutable, this.staging, this.publisher);
    this.drafts.add(draft);
    return draft;
  }

  /** Says whether it has changed what stands under that name. */
  private publish({ output }: TerminalOutput, draft: Draft): boolean {
    const isChange = draft.publish();
    this.drafts.delete(draft);
    this.options.emit({ type: 'published', output: output.name, path: draft.target });
    this.list(resolve(draft.target));
    return isChange;
  }

  private async pour(
    delivery: TerminalOutput,
    draft: Draft,
    pieces: Iterable<Buffer>,
  ): Promise<void> {
    for (const bytes of pieces) {
      draft.write(bytes);
      if (this.pace.due) await this.pace.wait(delivery);
    }
  }

  private abandon(draft: Draft): void {
    this.drafts.delete(draft);
    const path = draft.abandon();
    if (path !== undefined) this.options.emit({ type: 'partial', path });
  }

  private list(path: string): void {
    const { stdout, listWith } = this.options;
    if (listWith === undefined) return;
    stdout.write(stdout.isTerminal ? `${escapeControls(path)}\n` : onDisk(path + listWith));
  }
}

function encodeAs(items: ItemBatch, layout: Layout): Iterable<Buffer> {
  if (layout === 'jsonl') return encodeJsonLines(items);
  return encode(items, layout === 'lines' ? '\n' : undefined);
}
