import type { Relation } from '../../api/try.js';
import type { TraceLineage } from './lineage.js';
import type { RecordedCall, RecordedRow, RecordedStep, RecordedValue } from './trace.js';

type Later = Exclude<Relation, 'source'>;

/** One item of a try, with all that was made from it and all that went into it. */
export class Followed {
  readonly relations = new Map<RecordedValue, Relation>();
  /** The calls that were given the item, or something that was made from it. */
  readonly calls = new Set<RecordedCall>();
  /** By step, how many of its own items a filter left out. */
  readonly leftOut = new Map<RecordedStep, number>();
  /** The calls that ended early, perhaps before they had dealt with the item. */
  readonly cutShort = new Set<RecordedCall>();
  private readonly ofSequences = new Map<readonly RecordedValue[], Later | undefined>();

  constructor(
    private readonly lineage: TraceLineage,
    readonly item: RecordedValue,
  ) {
    this.relations.set(item, 'own');
    // Producers come before their readers.
    for (const step of lineage.trace.steps) {
      const calls = [...step.calls.values()];
      const inOwnRows = calls.filter(({ row }) => this.isOwn(row));
      for (const call of inOwnRows.length > 0 ? inOwnRows : calls) this.markResults(call);
    }
    this.markSources();
  }

  private isOwn(row: RecordedRow | undefined): boolean {
    if (row === undefined) return false;
    const hasOwnItem = [...row.items.values()].some((item) => this.relations.get(item) === 'own');
    return hasOwnItem || this.isOwn(row.outer);
  }

  private markResults(call: RecordedCall): void {
    const { lineage, relations } = this;
    const isInOwnRow = this.isOwn(call.row);
    const relation = isInOwnRow ? 'own' : this.relationOf(call);
    if (relation === undefined) return;
    this.calls.add(call);
    const given = lineage.isLinked(call) ? lineage.mainItemsOf(call) : [];
    const waiting = new Set(given.filter((value) => relations.get(value) === 'own'));
    const isByItem = !isInOwnRow && given.some((value) => relations.has(value));
    for (const value of call.outputs) {
      const earlier = lineage.earlierFormOf(value);
      if (earlier) waiting.delete(earlier);
      const own = earlier && isByItem ? relations.get(earlier) : relation;
      if (own) relations.set(value, own);
    }
    if (call.end === undefined) this.cutShort.add(call);
    if (call.end !== 'left') return;
    if (call.isUnwanted) {
      const last = call.outputs.at(-1);
      const seen = last ? given.indexOf(lineage.earlierFormOf(last)!) + 1 : 0;
      for (const value of given.slice(seen)) if (waiting.delete(value)) this.cutShort.add(call);
    }
    this.leftOut.set(call.step, (this.leftOut.get(call.step) ?? 0) + waiting.size);
  }

  /** The rows of other items do not count just because they read a total that this one is part of. */
  private relationOf(call: RecordedCall): Later | undefined {
    const inputs = this.lineage.inputsOf(call).filter(({ values }) => values.length > 0);
    const main = inputs.filter(({ isMain }) => isMain).map(({ values }) => this.relationIn(values));
    if (main.length > 0 && main.every((each) => each === 'own')) return 'own';
    const counting = inputs.filter(({ isMain }) => isMain || call.row.depth === 0);
    return counting.some(({ values }) => this.relationIn(values)) ? 'shared' : undefined;
  }

  private relationIn(values: readonly RecordedValue[]): Later | undefined {
    if (!this.ofSequences.has(values)) {
      const all = values.map((value) => this.relations.get(value));
      const relation = all.every((each) => each === 'own') ? 'own' : all.find(Boolean) && 'shared';
      this.ofSequences.set(values, relation);
    }
    return this.ofSequences.get(values);
  }

  /**
   * All that the item was made from, and the single values that it met, such as its partner in a
   * zip. A total that it met stands for itself, and not for all the items that were counted.
   */
  private markSources(): void {
    const { lineage, relations } = this;
    const seen = new Set<RecordedCall | readonly RecordedValue[]>();
    const open: [value: RecordedValue, ledToItem: boolean][] = [[this.item, true]];
    const mark = (values: readonly RecordedValue[], ledToItem: boolean): void => {
      for (const value of values.filter((each) => !relations.has(each))) {
        relations.set(value, 'source');
        open.push([value, ledToItem]);
      }
    };
    const markInputs = (call: RecordedCall, ledToItem: boolean): void => {
      if (seen.has(call)) return;
      seen.add(call);
      for (const { isMain, isSequence, values } of lineage.inputsOf(call)) {
        if (seen.has(values) || (isSequence && !(ledToItem && isMain))) continue;
        seen.add(values);
        mark(values, ledToItem && isMain);
      }
    };
    const markOpen = (): void => {
      for (let next; (next = open.pop());) {
        const [value, ledToItem] = next;
        const earlier = lineage.earlierFormOf(value);
        if (earlier) mark([earlier], ledToItem);
        else markInputs(value.call, ledToItem);
      }
    };
    markOpen();
    for (const call of this.calls) if (this.isOwn(call.row)) markInputs(call, false);
    markOpen();
  }
}
