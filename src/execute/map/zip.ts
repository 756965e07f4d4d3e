import { Failure } from '../../events/failure.js';
import type { ItemStream } from '../../values/item-stream.js';
import { ItemBatch } from '../../values/item-batch.js';
import { comparePlaces, type Item, releaseAll } from '../../values/item.js';
import { streamOf, Sequence } from '../../values/value.js';
import { isWideGap, Rows } from './rows.js';

export interface ZipSource {
  readonly node: string;
  readonly value: Sequence | ItemStream;
}

/** Where a pass of a map gets its rows. */
export interface RowSource {
  readonly unbounded: boolean;
  /** How many rows there will be, if that can be known. */
  length(): Promise<number | undefined>;
  read(): Promise<Rows | undefined>;
  close(): void;
}

class Side {
  readonly stream: ItemStream;
  items: readonly Item[] = [];
  at = 0;
  ended = false;
  seen = 0;

  constructor(readonly source: ZipSource) {
    this.stream = streamOf(source.value);
  }

  get head(): Item | undefined {
    return this.items[this.at];
  }

  async refill(): Promise<void> {
    [this.items, this.at] = [[], 0];
    const items = await this.stream.read();
    if (this.ended) return items?.release();
    [this.items, this.ended] = [items?.items ?? [], items === undefined];
    this.seen += this.items.length;
  }
}

type State = 'ready' | 'ended' | Side;

/**
 * Reads a map's sequences as rows. The sides of one group pair by place, and a place that one of
 * them lacks is passed over. Groups pair by count, and must be equally long.
 */
export class Zip implements RowSource {
  private readonly groups: Side[][];
  private readonly sides: Side[];
  private count = 0;

  constructor(
    private readonly sources: readonly (readonly ZipSource[])[],
    private readonly outerRow: number,
  ) {
    this.groups = sources.map((group) => group.map((source) => new Side(source)));
    this.sides = this.groups.flat();
    this.holdBack(true);
  }

  get unbounded(): boolean {
    return this.sides.some(({ stream }) => stream.unbounded);
  }

  /** How many rows there will be, if that can be known. Unequal lengths fail here, before any run. */
  async length(): Promise<number | undefined> {
    const [first, ...others] = this.sides.map(({ source }) => source.value);
    if (!(first instanceof Sequence) || !others.every((value) => value instanceof Sequence)) return;
    if (others.length === 0) return first.length;
    const trial = new Zip(this.sources, this.outerRow);
    let total = 0;
    try {
      for (let rows; (rows = await trial.read()); rows.release()) total += rows.size;
    } finally {
      trial.close();
    }
    return total;
  }

  async read(): Promise<Rows | undefined> {
    const [only] = this.sides;
    if (only !== undefined && this.sides.length === 1) {
      const items = await only.stream.read();
      return items && this.rows([items]);
    }
    for (;;) {
      const rows = this.pairUp();
      if (rows.size > 0) return rows;
      const states = this.groups.map(align);
      const lacking = states.find((state) => state instanceof Side);
      const unsure = this.sideOutOfStep();
      if (unsure !== undefined) throw outOfStep(unsure.source.node);
      if (states.includes('ended') && states.includes('ready')) throw this.mismatch();
      if (lacking !== undefined) await this.waitFor(lacking);
      else if (states.includes('ended')) return undefined;
    }
  }

  close(): void {
    for (const side of this.sides) {
      releaseAll(side.items.slice(side.at));
      side.items = [];
      side.ended = true;
      side.stream.close();
    }
  }

  /** Takes rows for as long as no side has to be waited for. */
  private pairUp(): Rows {
    const columns = this.sides.map((): Item[] => []);
    while (this.groups.every((group) => align(group) === 'ready') && !this.sideOutOfStep()) {
      this.sides.forEach((side, index) => columns[index]?.push(side.items[side.at++] as Item));
    }
    return this.rows(columns.map((items) => ItemBatch.of(items)));
  }

  /** Nobody knows how many items a wide gap stands for, so no count can be trusted past it. */
  private sideOutOfStep(): Side | undefined {
    return this.groups.length > 1 ? this.sides.find(isAtWideGap) : undefined;
  }

  private rows(columns: readonly ItemBatch[]): Rows {
    const named = this.sides.map(({ source }, index) => [source.node, columns[index]!] as const);
    const rows = new Rows(new Map(named), this.count, this.groups.length > 1, this.outerRow);
    this.count += rows.size;
    return rows;
  }

  /** The other sides go to disk meanwhile: the awaited one may depend on their producer. */
  private async waitFor(side: Side): Promise<void> {
    this.holdBack(false);
    await side.refill();
    this.holdBack(true);
  }

  private holdBack(on: boolean): void {
    for (const { stream } of this.sides) stream.holdBack?.(on);
  }

  private mismatch(): Failure {
    const lengths = this.sides.map(({ source: { node, value }, seen, ended }) => {
      if (value instanceof Sequence) return `${node} has ${value.length}`;
      return `${node} ${ended ? 'ended after' : 'has at least'} ${seen}`;
    });
    return new Failure({
      kind: 'ZipLengthMismatch',
      message: `sequences that are paired item by item differ in length: ${lengths.join(', ')}`,
      hint: 'make them equally long, or give one to an argument that takes a whole sequence',
    });
  }
}

function isAtWideGap({ head }: Side): boolean {
  return isWideGap(head);
}

function outOfStep(node: string): Failure {
  return new Failure({
    kind: 'ZipLengthMismatch',
    message: `${node} cannot be paired item by item: a dropped item owed it an unknown number of items`,
    hint: 'mend or remove the item that failed',
  });
}

/** Brings a group's sides to the same place, or says which must be read first. */
function align(group: readonly Side[]): State {
  for (;;) {
    const lacking = group.find((side) => !side.head && !side.ended);
    if (lacking !== undefined) return lacking;
    const places = group.flatMap(({ head }) => (head ? [head.place] : []));
    if (places.length === 0) return 'ended';
    const furthest = places.reduce((a, b) => (comparePlaces(a, b) < 0 ? b : a));
    const isBehind = ({ head }: Side): boolean =>
      !!head && (places.length < group.length || comparePlaces(head.place, furthest) < 0);
    const behind = group.filter(isBehind);
    if (behind.length === 0) return 'ready';
    for (const side of behind) side.items[side.at++]?.release();
  }
}
