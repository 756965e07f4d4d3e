import { appendFileSync, existsSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { Failure } from '../../../events/failure.js';
import { pathExtension } from '../../../io/inputs/file-type.js';
import { encodeJsonLines } from '../../../io/results/encode.js';
import { size } from '../../../report/format.js';
import { DiskFile, Stored } from '../../../values/disk.js';
import { ItemBatch } from '../../../values/item-batch.js';
import { Item } from '../../../values/item.js';
import type { FollowedItem, ItemAtStep, StepValues, Tried, TriedValue } from '../../api/try.js';
import { BYTES_FILE } from '../../try/format.js';
import { Followed } from './followed.js';
import { firstItemOf, TraceLineage } from './lineage.js';
import type { RecordedCall, RecordedStep, Trace, RecordedValue } from './trace.js';

const PAGE = 100;
const PREVIEW_BYTES = 400;
const PRINTED_LINES = 200;

/** Answers the page's questions about a try that has ended. */
export class FinishedTry {
  private readonly lineage: TraceLineage;
  private readonly bytes: DiskFile;
  private followed: Followed | undefined;

  constructor(
    readonly folder: string,
    private readonly trace: Trace,
  ) {
    this.lineage = new TraceLineage(trace);
    this.bytes = new DiskFile(join(folder, BYTES_FILE), false);
  }

  summary(): Omit<Tried, 'id'> {
    const { problems, notes } = this.trace;
    const steps = this.trace.steps.map(({ name, alias, depth, reused, alwaysRuns, ...step }) => {
      const calls = [...step.calls.values()];
      const values = calls.reduce((sum, { outputs }) => sum + outputs.length, 0);
      const [done, failed, skipped] = [
        count(calls, 'left'),
        count(calls, 'failed'),
        count(calls, 'skipped'),
      ];
      return { name, alias, depth, values, done, reused, failed, skipped, alwaysRuns };
    });
    return { steps, problems, notes };
  }

  follow(valueId: number): FollowedItem {
    const followed = this.followedFrom(valueId);
    const steps = this.trace.steps.map((step): ItemAtStep => {
      const values = this.valuesOf(step).filter((value) => followed.relations.has(value));
      const calls = [...step.calls.values()].filter((call) => followed.calls.has(call));
      const gaveNothing = calls.filter(
        (call) => !call.outputs.length && !this.lineage.isLinked(call),
      );
      return {
        first: values[0] && this.shown(values[0], followed),
        values: values.length,
        leftOut: followed.leftOut.get(step) ?? 0,
        failed: count(calls, 'failed'),
        skipped: count(calls, 'skipped'),
        empty: count(gaveNothing, 'left'),
        unfinished: calls.filter((call) => followed.cutShort.has(call)).length,
      };
    });
    return { item: this.shown(followed.item, followed), steps };
  }

  list(place: number, valueId: number | undefined, wanted: number | undefined): StepValues {
    const step = found(this.trace.steps[place], 'step');
    const followed = valueId === undefined ? undefined : this.followedFrom(valueId);
    const all = this.valuesOf(step);
    const clicked = all.findIndex(({ id }) => id === valueId);
    const first = clicked >= 0 ? clicked : all.findIndex((each) => followed?.relations.has(each));
    const page = wanted ?? Math.max(0, Math.floor(first / PAGE));
    const calls = [...step.calls.values()]
      .filter((call) => call.failure ?? call.printed.length > 0)
      .filter((call) => !followed || followed.calls.has(call))
      .sort((a, b) => Number(!a.failure) - Number(!b.failure));
    return {
      values: all.slice(page * PAGE, (page + 1) * PAGE).map((each) => this.shown(each, followed)),
      page,
      pages: Math.ceil(all.length / PAGE),
      calls: calls.slice(0, PAGE).map(({ row, failure, printed }) => {
        const item = firstItemOf(row);
        return { item: item && this.shown(item), failure, printed: printed.slice(-PRINTED_LINES) };
      }),
      table: this.recordsOf(step).length > 1 ? `step-${place}` : undefined,
    };
  }

  /** The path of a file with one value, or with a step's records. It is made when first wanted. */
  fileOf(id: string): string {
    const [, isTable, number] = found(/^(step-)?(\d+)$/.exec(id), 'value');
    if (isTable) {
      const step = found(this.trace.steps[Number(number)], 'step');
      return this.made(id, `${step.name}.jsonl`, () => this.jsonLinesOf(this.recordsOf(step)));
    }
    const value = found(this.trace.values[Number(number)], 'value');
    const { name, extension, isText } = value.node;
    const own = isText ? 'txt' : pathExtension(value.file ?? '') || 'bin';
    return this.made(id, `${name}.${extension ?? own}`, () => this.piecesOf(value));
  }

  private made(id: string, name: string, pieces: () => Iterable<Buffer>): string {
    // A node of an included machine has a slash in its name.
    const path = join(this.folder, id, name.replaceAll('/', '-').slice(-200));
    if (existsSync(path)) return path;
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(`${path}.tmp`, '');
    for (const piece of pieces()) appendFileSync(`${path}.tmp`, piece);
    renameSync(`${path}.tmp`, path);
    return path;
  }

  private *piecesOf({ ranges }: RecordedValue): Generator<Buffer> {
    for (const range of ranges) yield* new Stored(this.bytes, ...range).open().pieces;
  }

  private *jsonLinesOf(values: readonly RecordedValue[]): Generator<Buffer> {
    for (let at = 0; at < values.length; at += PAGE) {
      const items = values
        .slice(at, at + PAGE)
        .map((value) => new Item(Buffer.concat([...this.piecesOf(value)])));
      yield* encodeJsonLines(ItemBatch.of(items));
    }
  }

  private followedFrom(valueId: number): Followed {
    const item = this.lineage.itemOf(found(this.trace.values[valueId], 'value'));
    if (this.followed?.item !== item) this.followed = new Followed(this.lineage, item);
    return this.followed;
  }

  private valuesOf({ targets }: RecordedStep): RecordedValue[] {
    return targets.flatMap((node) => this.trace.valuesOf(node, this.trace.root, true));
  }

  private recordsOf({ targets: [node] }: RecordedStep): RecordedValue[] {
    const isJson = node !== undefined && this.trace.nodes.get(node)!.extension === 'json';
    return isJson ? this.trace.valuesOf(node, this.trace.root, true) : [];
  }

  private shown(value: RecordedValue, followed?: Followed): TriedValue {
    const { id, node, call } = value;
    return {
      id,
      label: this.labelOf(value),
      node: call.step.targets.length > 1 ? node.name : undefined,
      preview: this.previewOf(value),
      relation: followed?.relations.get(value),
    };
  }

  private labelOf(value: RecordedValue): string {
    const { index, file, call } = this.lineage.itemOf(value);
    const outer = firstItemOf(call.row);
    const own =
      call.step.alias === undefined && file ? file : index === undefined ? '' : `${index}`;
    return [outer && this.labelOf(outer), own].filter(Boolean).join(' › ');
  }

  private previewOf({ ranges }: RecordedValue): string {
    const total = ranges.reduce((sum, [, length]) => sum + length, 0);
    const start = Buffer.concat(
      ranges
        .slice(0, PREVIEW_BYTES)
        .map(([offset, length]) => this.bytes.read(offset, Math.min(length, PREVIEW_BYTES))),
    ).subarray(0, PREVIEW_BYTES);
    if (start.includes(0)) return `(${size(total)})`;
    // A character that the cut has split is held back.
    const text = new TextDecoder().decode(start, { stream: total > start.length });
    return total > start.length ? `${text}…` : text;
  }
}

function count(calls: readonly RecordedCall[], end: RecordedCall['end']): number {
  return calls.filter((call) => call.end === end).length;
}

function found<T>(thing: T | null | undefined, what: string): T {
  if (thing) return thing;
  throw new Failure({ kind: 'NotFound', message: `this try has no such ${what}` });
}
