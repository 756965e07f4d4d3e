import { resolve } from 'node:path';

import type { Tell } from '../../events/command-events.js';
import { escapeControls } from '../../events/escape.js';
import type { TerminalOutput } from '../../execute/terminal-output.js';
import type { Item, Meta } from '../../stream/item.js';
import type { ReadonlyLoad } from '../../stream/load.js';
import { ignore } from '../../stream/waiting.js';
import type { Outlet } from '../outlet.js';
import { onDisk } from '../paths.js';
import { Draft } from './draft.js';
import { encode, encodeJsonLines, type Terminator } from './encode.js';
import { ItemCounter, type Layout, layoutOf } from './names.js';
import { OlderItems } from './older-items.js';
import { Pace } from './pace.js';
import type { Publisher } from './publisher.js';
import type { Staging } from './staging.js';

interface FileWriterOptions {
  readonly stdout: Outlet;
  /** What ends each path on stdout; nothing if they are not listed. */
  readonly listWith: Terminator | undefined;
  /** The run has a live feed, so what it writes cannot be made again. */
  readonly isLive: boolean;
  /** A file with the right bytes is left alone. */
  readonly keepsEqual: boolean;
  readonly tell: Tell;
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
    first: readonly Item[] | undefined,
    pathOf: (index?: number) => string,
  ): Promise<void> {
    const { tell, isLive } = this.options;
    const layout = layoutOf(delivery.output);
    if (layout === 'items') return this.writeEach(delivery, first, pathOf);
    const meta = layout === 'value' ? (delivery.meta ?? first?.[0]?.meta) : undefined;
    const draft = this.draft(pathOf(), isLive && !delivery.output.perFile, meta);
    await this.inFile(delivery, draft, async () => {
      for (let items: ReadonlyLoad | undefined = first; items; items = await delivery.nextLoad()) {
        await this.pour(delivery, draft, encodeAs(items, layout));
        if (layout !== 'value') tell({ type: 'written', items: items.length });
      }
    });
    if (layout === 'value') tell({ type: 'written', items: 1 });
  }

  /** For a run that ends without waiting for its writers. */
  abandonAll(): void {
    for (const draft of this.drafts) this.abandon(draft);
  }

  /** A file for each item. Once one is new, no file of an older sequence may stay beside it. */
  private async writeEach(
    delivery: TerminalOutput,
    first: readonly Item[] | undefined,
    pathOf: (index: number) => string,
  ): Promise<void> {
    const { tell, keepsEqual } = this.options;
    const older = new Set(this.older.of(pathOf(0)));
    const removeOlder = (): void => {
      for (const path of older) if (older.delete(path)) this.publisher.remove(path);
    };
    const counter = new ItemCounter();
    let hasChanged = false;
    try {
      for (let items = first; items; items = await delivery.nextBatch()) {
        for (const item of items) {
          const draft = this.draft(pathOf(counter.next(item.place)), false, item.meta);
          older.delete(draft.target);
          const fill = (): Promise<void> => this.pour(delivery, draft, encode([item]));
          await this.inFile(delivery, draft, fill, () => (hasChanged = true));
          if (!keepsEqual) removeOlder();
          tell({ type: 'written', items: 1 });
        }
      }
    } catch (thrown) {
      if (hasChanged) removeOlder();
      throw thrown;
    }
    removeOlder();
  }

  private draft(path: string, isRecording: boolean, meta: Meta | undefined): Draft {
    return new Draft(path, isRecording, meta?.executable === true, this.staging, this.publisher);
  }

  private async inFile(
    delivery: TerminalOutput,
    draft: Draft,
    fill: () => Promise<void>,
    onChange = ignore,
  ): Promise<void> {
    const path = draft.target;
    this.drafts.add(draft);
    try {
      await fill();
      if (draft.publish()) onChange();
    } finally {
      this.abandon(draft);
    }
    this.options.tell({ type: 'published', output: delivery.output.name, path });
    this.list(resolve(path));
    if (this.pace.due) await this.pace.wait(delivery);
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
    if (path !== undefined) this.options.tell({ type: 'partial', path });
  }

  private list(path: string): void {
    const { stdout, listWith } = this.options;
    if (listWith === undefined) return;
    stdout.write(stdout.isTerminal ? `${escapeControls(path)}\n` : onDisk(path + listWith));
  }
}

function encodeAs(items: ReadonlyLoad, layout: Layout): Iterable<Buffer> {
  if (layout === 'jsonl') return encodeJsonLines(items);
  return encode(items, layout === 'lines' ? '\n' : undefined);
}
