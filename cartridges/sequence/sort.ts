import { cap, type Item, rawItem } from 'capdag/sdk';

import { compareNumbers, isNumber } from '../common/decimal.js';
import { emitPaced } from '../common/emit.js';
import { Field } from '../common/field.js';
import { isLocalNumber } from '../common/local-number.js';
import { withPaths } from '../common/paths.js';
import { JsonRecord } from '../common/record.js';
import { contentOf } from '../common/strings.js';
import { ExternalSort } from './external-sort.js';

/**
 * The strings are Latin-1, one byte for each character, so that any bytes survive and `<` gives the
 * order of code points.
 */
interface SortEntry {
  readonly bytes: string;
  /** Left out when the whole item is the key. */
  readonly key: string | undefined;
  /** The nearest double, if the key is a number. */
  readonly near: number | undefined;
  /** The first bytes of a key that is text, as a number, which settles most comparisons far faster. */
  readonly start: number;
  readonly source: Item['source'];
}

export const sort = cap<Item, { by?: string; descending: boolean }>({
  description: 'Sorts text, or records by a field: numbers numerically, and equal items in order.',
  in: { type: 'bytes', as: 'item', sequence: true, streaming: true },
  out: { type: 'same', sequence: true },
  args: {
    by: { description: 'The field to sort records by.' },
    descending: { default: false, description: 'Put the greatest first.' },
  },
  start({ by, descending }, call) {
    const field = by === undefined ? undefined : new Field(by);
    const sorter = new ExternalSort(ordering(descending), weightOf, call);
    return withPaths(field ? [field] : [], call, {
      item: (item) => sorter.add(entryOf(item, field)),
      end() {
        field?.checkFound();
        return emitPaced(call, sorter.sorted(), itemOf);
      },
    });
  },
});

function entryOf(item: Item, field: Field | undefined): SortEntry {
  const [bytes, source] = [asBytes(contentOf(item)), item.source];
  if (field === undefined)
    return { bytes, key: undefined, near: nearest(bytes), start: startOf(bytes), source };
  const record = new JsonRecord(item);
  const name = field.nameIn(record);
  const cell = name === undefined ? '' : record.cell(name);
  const trimmed = cell.trim();
  if (name === undefined || trimmed === '')
    return { bytes, key: '', near: undefined, start: 0, source };
  const near = nearest(trimmed);
  // `numberIn` throws for these: as text, 10,5 would come before 9,5.
  if (record.isAmbiguous(name) || (near === undefined && isLocalNumber(cell))) {
    field.numberIn(record, name);
  }
  const key = near === undefined ? asBytes(cell) : trimmed;
  return { bytes, key, near, start: startOf(key), source };
}

/** Six bytes fit a double. */
function startOf(key: string): number {
  let start = 0;
  for (let at = 0; at < 6; at++) start = start * 256 + (at < key.length ? key.charCodeAt(at) : 0);
  return start;
}

/** Finite, because JSON has no infinity. */
function nearest(key: string): number | undefined {
  if (!isNumber(key)) return undefined;
  return Math.max(-Number.MAX_VALUE, Math.min(Number(key), Number.MAX_VALUE));
}

/** Records with nothing in the field come last in either direction. */
function ordering(descending: boolean): (a: SortEntry, b: SortEntry) => number {
  return (a, b) => {
    if (a.key === '' || b.key === '') return Number(a.key === '') - Number(b.key === '');
    return descending ? ascending(b, a) : ascending(a, b);
  };
}

function ascending(a: SortEntry, b: SortEntry): number {
  const left = a.key ?? a.bytes;
  const right = b.key ?? b.bytes;
  if (a.near === undefined) {
    if (b.near !== undefined) return 1;
    if (a.start !== b.start) return a.start < b.start ? -1 : 1;
    return left < right ? -1 : left === right ? 0 : 1;
  }
  return b.near === undefined ? -1 : compareNumbers(left, a.near, right, b.near);
}

function weightOf({ bytes, key = '' }: SortEntry): number {
  return 96 + bytes.length + key.length;
}

const isAscii = (text: string): boolean => !/[\u0080-\uffff]/.test(text);

function asBytes(content: string | Buffer): string {
  if (typeof content !== 'string') return content.toString('latin1');
  return isAscii(content) ? content : Buffer.from(content).toString('latin1');
}

function itemOf({ bytes, source }: SortEntry): Item {
  return rawItem(isAscii(bytes) ? bytes : Buffer.from(bytes, 'latin1'), undefined, source);
}
