import type { RecordedCall, RecordedRow, Trace, RecordedValue } from './trace.js';

/** What a call was given of one node. */
export interface Input {
  readonly isMain: boolean;
  readonly isSequence: boolean;
  /** Calls that read the same sequence have the same array. */
  readonly values: readonly RecordedValue[];
}

/** Which values of a try each value was made from. */
export class TraceLineage {
  private readonly read = new Map<string, readonly RecordedValue[]>();
  /** For each item that a step such as `grep` or `pick` gave, the item that it was given. */
  private readonly earlier = new Map<RecordedValue, RecordedValue>();
  private readonly linked = new Set<RecordedCall>();

  constructor(readonly trace: Trace) {
    for (const { items, calls } of trace.steps)
      if (items) for (const call of calls.values()) this.link(call);
  }

  inputsOf({ step, row }: RecordedCall): Input[] {
    // A step whose map was skipped has a call in the row outside.
    if (row.depth < step.depth) return [];
    return step.reads.map(({ node, as, depth, isMain }) => {
      const holder = rowAt(row, depth);
      if (as === 'item') return { isMain, isSequence: false, values: [holder.items.get(node)!] };
      const key = `${holder.id} ${node}`;
      if (!this.read.has(key)) this.read.set(key, this.trace.valuesOf(node, holder));
      const { isSequence, maps } = this.trace.nodes.get(node)!;
      return { isMain, isSequence: isSequence || maps.length > depth, values: this.read.get(key)! };
    });
  }

  mainItemsOf(call: RecordedCall): RecordedValue[] {
    return this.inputsOf(call).flatMap(({ isMain, values }) => (isMain ? values : []));
  }

  /** Whether each item that it gave is known to come from one that it was given. */
  isLinked(call: RecordedCall): boolean {
    return this.linked.has(call);
  }

  earlierFormOf(value: RecordedValue): RecordedValue | undefined {
    return this.earlier.get(value);
  }

  /** The item that a value stands for, where it first was one. */
  itemOf(value: RecordedValue): RecordedValue {
    for (let item = value; ;) {
      const ofRow = item.index === undefined ? firstItemOf(item.call.row) : undefined;
      const earlier = this.earlier.get(item) ?? ofRow;
      if (earlier === undefined) return item;
      item = earlier;
    }
  }

  /** A wrong link would be worse than none, so a call gets all of its links or none. */
  private link(call: RecordedCall): void {
    const { items, targets } = call.step;
    const given = this.mainItemsOf(call);
    const gave = call.outputs.filter(({ node }) => node.name === targets[0]);
    const equals = new Map<string, RecordedValue[]>();
    for (const value of given.toReversed())
      if (equals.get(value.digest)?.push(value) === undefined) equals.set(value.digest, [value]);
    if (items === 'merged' && equals.size < given.length) return;
    const from = gave.map(({ digest }, at) =>
      items === 'one for one' ? given[at] : equals.get(digest)?.pop(),
    );
    if (from.includes(undefined)) return;
    gave.forEach((value, at) => this.earlier.set(value, from[at]!));
    this.linked.add(call);
  }
}

export function firstItemOf(row: RecordedRow): RecordedValue | undefined {
  return row.items.values().next().value;
}

function rowAt(row: RecordedRow, depth: number): RecordedRow {
  return row.depth > depth ? rowAt(row.outer!, depth) : row;
}
