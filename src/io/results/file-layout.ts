import type { MediaUrn } from '../../caps/media-urn.js';
import { extensionOf, suitsLines } from '../../caps/shorthand.js';
import type { PlannedOutput } from '../../plan/plan.js';
import type { ItemBatch } from '../../values/item-batch.js';
import type { Place } from '../../values/item.js';
import { encode, encodeJsonLines, encodePrinted } from './encode.js';

/** How a delivery is laid out in files: as it is, an item a line, as a command printed it, or a file for each item. */
export type FileLayout = 'value' | 'lines' | 'jsonl' | 'printed' | 'items';

export function isText(type: MediaUrn): boolean {
  return type.has('enc');
}

export function layoutOf({ isSequence, type, naming, asPrinted }: PlannedOutput): FileLayout {
  if (!isSequence) return 'value';
  if (naming?.perItem) return 'items';
  if (!suitsLines(type)) return 'items';
  if (asPrinted) return 'printed';
  return extensionOf(type) === 'json' ? 'jsonl' : 'lines';
}

export function isOneRecord({ isSequence, type }: PlannedOutput): boolean {
  return !isSequence && extensionOf(type) === 'json';
}

/** Whether the output's file is lines of plain text or of JSON, so that more can be added to it. */
export function isAppendable(output: PlannedOutput): boolean {
  const { type } = output;
  const layout = layoutOf(output);
  if (layout !== 'value') return layout !== 'items';
  // By default one record or one table is a whole `.json` or `.csv` file.
  if (isOneRecord(output) || output.hasHeader) return output.naming !== undefined;
  return isText(type) && /^(txt|text|log|md|jsonl|ndjson)$/.test(extensionOf(type));
}

export function encodeAs(items: ItemBatch, layout: FileLayout): Iterable<Buffer> {
  if (layout === 'jsonl') return encodeJsonLines(items);
  if (layout === 'printed') return encodePrinted(items);
  return encode(items, layout === 'lines' ? '\n' : undefined);
}

/** `STEM.OUTPUT.EXT`, or `STEM.OUTPUT.INDEX.EXT` for a file that holds one item of many. */
export function resultName(
  stem: string,
  output: PlannedOutput,
  index: number | string = 0,
): string {
  const layout = layoutOf(output);
  const extension = extensionOf(output.type);
  const name = `${stem}.${output.name}`;
  if (layout === 'items') return `${name}.${index}.${extension}`;
  return `${name}.${layout === 'jsonl' ? layout : extension}`;
}

/** Numbers the items of one delivery from 0, with a gap for each that was dropped. */
export class ItemCounter {
  private index = -1;
  private last: readonly number[] = [];

  next(place: Place): number {
    if (typeof place === 'number') return (this.index = place);
    const sameCall =
      this.last.length > 0 && place.slice(0, -1).every((at, level) => at === this.last[level]);
    this.index += Math.max(1, (place.at(-1) ?? 0) - (sameCall ? this.last.at(-1)! : -1));
    this.last = place;
    return this.index;
  }
}
