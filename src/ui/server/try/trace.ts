import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

import { ROOT_ROW } from '../../../execute/observer.js';
import type { Place } from '../../../values/item.js';
import type { Refusal } from '../../api/endpoint.js';
import {
  type CallEnd,
  RECORDS_FILE,
  type TracedNode,
  type TracedStep,
  type TraceRecord,
} from '../../try/format.js';

/** One whole value, or one item of a sequence. */
export interface RecordedValue {
  readonly id: number;
  readonly node: TracedNode;
  readonly call: RecordedCall;
  /** Its position, if it is an item. */
  readonly index: number | undefined;
  /** Where its bytes are in the try's file. */
  readonly ranges: (readonly [offset: number, size: number])[];
  readonly digest: string;
  readonly file: string | undefined;
}

export interface RecordedCall {
  readonly step: RecordedStep;
  readonly row: RecordedRow;
  readonly outputs: RecordedValue[];
  readonly printed: string[];
  /** Undefined if it was cut short. */
  end?: CallEnd | undefined;
  /** A step such as `take` had enough of its results, so it may not have seen all of its input. */
  isUnwanted?: boolean;
  failure?: Refusal | undefined;
}

export interface RecordedStep extends TracedStep {
  readonly calls: Map<RecordedRow, RecordedCall>;
  reused: number;
}

export interface RecordedRow {
  readonly id: string;
  readonly outer: RecordedRow | undefined;
  readonly depth: number;
  /** What it iterates, by node. */
  readonly items: ReadonlyMap<string, RecordedValue>;
  /** The rows inside it, by map and in order. */
  readonly inner: Map<number, RecordedRow[]>;
  isDropped?: boolean;
}

type RecordOf<Type> = Extract<TraceRecord, { type: Type }>;

/** What one try has made: its rows, the calls in them, and their values. */
export class Trace {
  readonly root: RecordedRow = {
    id: ROOT_ROW,
    outer: undefined,
    depth: 0,
    items: new Map(),
    inner: new Map(),
  };
  readonly values: RecordedValue[] = [];
  readonly notes: string[] = [];
  readonly problems: Refusal[] = [];
  readonly nodes = new Map<string, TracedNode>();
  steps: readonly RecordedStep[] = [];
  private readonly makers = new Map<string, RecordedStep>();
  private readonly rows = new Map([[ROOT_ROW, this.root]]);
  /** By outer row, map and place. */
  private readonly rowsAt = new Map<string, RecordedRow>();
  /** By row, node and place. */
  private readonly valuesAt = new Map<string, RecordedValue>();
  private readonly lengths = new Map<string, number>();

  static async read(folder: string): Promise<Trace> {
    const trace = new Trace();
    const input = createReadStream(join(folder, RECORDS_FILE));
    for await (const line of createInterface({ input })) trace.add(JSON.parse(line) as TraceRecord);
    return trace;
  }

  /** What a step in this row reads of a node. Rows that were dropped give nothing, unless `all`. */
  valuesOf(name: string, row: RecordedRow, all = false): RecordedValue[] {
    const node = this.nodes.get(name)!;
    const own = (each: RecordedRow): RecordedValue[] =>
      this.makers
        .get(name)!
        .calls.get(each)
        ?.outputs.filter((value) => value.node === node) ?? [];
    return this.rowsIn(row, node.maps, all).flatMap(own);
  }

  /** The rows of the innermost of these maps that are inside a row, in order. */
  rowsIn(row: RecordedRow, maps: readonly number[], all: boolean): RecordedRow[] {
    if (row.depth >= maps.length) return [row];
    return (row.inner.get(maps[row.depth]!) ?? [])
      .filter(({ isDropped }) => all || !isDropped)
      .flatMap((inner) => this.rowsIn(inner, maps, all));
  }

  private add(record: TraceRecord): void {
    switch (record.type) {
      case 'plan':
        for (const node of record.nodes) this.nodes.set(node.name, node);
        this.steps = record.steps.map((step) => ({ ...step, calls: new Map(), reused: 0 }));
        for (const step of this.steps) for (const node of step.targets) this.makers.set(node, step);
        return;
      case 'row':
        return this.addRow(record);
      case 'dropped':
        return void (this.rows.get(record.row)!.isDropped = true);
      case 'unwanted':
        return void (this.callOf(this.makers.get(record.node)!, record.row).isUnwanted = true);
      case 'value':
        return this.addValue(record);
      case 'call': {
        const call = this.callOf(this.steps[record.step]!, record.row);
        if (record.printed !== undefined) call.printed.push(record.printed);
        call.end ??= record.end;
        call.failure ??= record.failure;
        return;
      }
      case 'reused':
        return void (this.steps[record.step]!.reused = record.calls);
      case 'note':
        return void this.notes.push(record.text);
      case 'problem':
        return void this.problems.push(record.problem);
    }
  }

  private addRow({ id, map, place, ...record }: RecordOf<'row'>): void {
    const outer = this.rows.get(record.outer)!;
    const items = new Map(
      record.items.map(([node, from, at]) => [node, this.itemAt(from, outer, at)]),
    );
    const row: RecordedRow = { id, outer, depth: outer.depth + 1, items, inner: new Map() };
    this.rows.set(id, row);
    this.rowsAt.set(`${outer.id} ${map} ${[place].join()}`, row);
    if (outer.inner.get(map)?.push(row) === undefined) outer.inner.set(map, [row]);
  }

  /** An item that has left some maps has the places of its rows there, and then its own. */
  private itemAt(name: string, outside: RecordedRow, place: Place): RecordedValue {
    let [row, rest] = [outside as RecordedRow | undefined, [place].flat()];
    for (const map of this.nodes.get(name)!.maps.slice(outside.depth)) {
      const rowAt = (length: number): RecordedRow | undefined =>
        this.rowsAt.get(`${row?.id} ${map} ${rest.slice(0, length).join()}`);
      const length = rest.findIndex((_, at) => rowAt(at + 1)) + 1;
      [row, rest] = [rowAt(length), rest.slice(length)];
    }
    const item = this.valuesAt.get(`${row?.id} ${name} ${rest.join()}`);
    if (item === undefined) throw new Error(`a try has lost track of an item of ${name}`);
    return item;
  }

  private addValue({ row, place, range, digest, file, ...record }: RecordOf<'value'>): void {
    const node = this.nodes.get(record.node)!;
    const whole = `${row} ${node.name} `;
    const earlier = node.isSequence ? undefined : this.valuesAt.get(whole);
    if (earlier) return void earlier.ranges.push(range);
    const index = node.isSequence ? (this.lengths.get(whole) ?? 0) : undefined;
    if (index !== undefined) this.lengths.set(whole, index + 1);
    const call = this.callOf(this.makers.get(node.name)!, row);
    const value = { id: this.values.length, node, call, index, ranges: [range], digest, file };
    this.values.push(value);
    call.outputs.push(value);
    this.valuesAt.set(node.isSequence ? whole + [place].join() : whole, value);
  }

  private callOf(step: RecordedStep, rowId: string): RecordedCall {
    const row = this.rows.get(rowId)!;
    const end = step.alias === undefined ? 'left' : undefined;
    if (!step.calls.has(row)) step.calls.set(row, { step, row, outputs: [], printed: [], end });
    return step.calls.get(row)!;
  }
}
