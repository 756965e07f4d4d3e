import { withoutSecrets } from '../events/credentials.js';
import type { Failure } from '../events/failure.js';
import type { Read, ScopePlan } from '../plan/plan.js';
import type { Argument } from '../relay/request-input.js';
import { Stored } from '../stream/disk.js';
import type { Item, Source } from '../stream/item.js';
import { Pack } from '../stream/pack.js';
import { collateral, Scope } from '../stream/scope.js';
import { ignore } from '../stream/waiting.js';
import { Cell } from './cell.js';
import type { RunContext } from './context.js';
import type { Address } from './options.js';
import type { Rows } from './rows.js';
import type { Waitlist } from './waitlist.js';

/** What makes a batch a part of a map. */
interface Placing {
  readonly outer: Batch;
  /** The run of `outer` that the map is in. */
  readonly outerRun: number;
  readonly rows: Rows;
  /** Each run's part of all the work of its steps; 0 while the length is unknown. */
  readonly share: number;
  readonly scope: Scope;
  onFailure(batch: Batch, run: number, failure: Failure): void;
}

const PREVIEW_CHARACTERS = 60;
const SCANNED_CHARACTERS = 1024;

/**
 * Runs of one scope that go through its units together: the machine's only run, or consecutive
 * runs of a map. Each has its own values and its own fate.
 */
export class Batch {
  readonly scope: Scope;
  readonly size: number;
  readonly runs: readonly number[];
  readonly share: number;
  /** The runs that have failed, and those never made because an earlier map dropped their item. */
  readonly lost = new Set<number>();
  /** What its one run has made so far has left its map, so the run can no longer be dropped. */
  isPassedOn = false;
  onEnded = ignore;
  /** For each run, how many units it has yet to leave. */
  private readonly unitsLeft: number[];
  private readonly cells = new Map<string, Cell>();

  constructor(
    readonly context: RunContext,
    readonly plan: ScopePlan,
    readonly placing?: Placing,
  ) {
    this.scope = placing ? new Scope(placing.scope) : context.scope;
    this.size = placing?.rows.size ?? 1;
    this.runs = countTo(this.size);
    this.unitsLeft = new Array<number>(this.size).fill(plan.units.length);
    this.share = placing?.share ?? 1;
    this.scope.onCancel((reason) => {
      for (const cell of this.cells.values()) cell.interrupt(reason);
    });
  }

  cell(slot: string): Cell {
    let cell = this.cells.get(slot);
    if (cell === undefined) {
      this.cells.set(slot, (cell = new Cell(this.plan.readers.get(slot) ?? [], this.size)));
    }
    return cell;
  }

  /** Answers once each of these reads has been produced, is absent, or has begun to flow. */
  async settled(reads: readonly Read[]): Promise<void> {
    for (const read of reads) {
      const cell = this.cell(read.slot);
      while (!cell.has(read) && !this.scope.reason) await cell.changed.wait();
    }
    this.scope.throwIfCancelled();
  }

  /** The next runs of the list for which these reads are settled. */
  async ready(reads: readonly Read[], waitlist: Waitlist): Promise<readonly number[]> {
    if (this.size === 1) await this.settled(reads);
    for (;;) {
      this.scope.throwIfCancelled();
      const open = reads.filter((read) => !this.cell(read.slot).has(read));
      if (open.length === 0) return waitlist.takeAll();
      const cells = open.map(({ slot }) => this.cell(slot));
      const runs = waitlist.take((run) => cells.every((cell) => cell.isSet(run)));
      if (runs.length > 0) return runs;
      await Promise.race(cells.map(({ changed }) => changed.wait()));
    }
  }

  /** A unit has given these runs all of its values, and can no longer fail them. */
  leave(runs: readonly number[]): void {
    if (countDown(this.unitsLeft, runs)) this.onEnded();
  }

  /** Only chains and forwards are left run by run. A body with other units has batches of one. */
  hasEnded(run: number): boolean {
    return this.unitsLeft[run] === 0;
  }

  /** What a read gives each run. */
  reader(read: Read): (run: number) => Argument | undefined {
    const { placing } = this;
    if (placing !== undefined && read.depth < this.plan.depth) {
      const value = placing.outer.reader(read)(placing.outerRun);
      return () => value;
    }
    if (read.as === 'item') {
      const column = placing?.rows.columns.get(read.node) ?? [];
      return (run) => column.at(run);
    }
    const cell = this.cell(read.slot);
    return (run) => cell.get(read, run);
  }

  /** The same for several runs at once, if they are all alive and their values are packed. */
  packOf(read: Read, runs: readonly number[]): Pack | undefined {
    if (this.lost.size > 0 || read.depth < this.plan.depth) return undefined;
    if (read.as !== 'item') return this.cell(read.slot).packOf(runs);
    const column = this.placing?.rows.columns.get(read.node);
    return column instanceof Pack && runs.length === this.size ? column : undefined;
  }

  isAlive(run: number): boolean {
    return this.lost.size === 0 || !this.lost.has(run);
  }

  /** A run has failed for good. Its map decides how far that reaches. */
  fail(run: number, cause: Failure): void {
    if (this.scope.reason !== undefined || this.lost.has(run)) return;
    const failure = this.locate(run, cause);
    this.lost.add(run);
    if (this.placing === undefined) return this.scope.fail(failure);
    this.placing.onFailure(this, run, failure);
    if (this.lost.size === this.size) this.scope.cancel(collateral(failure));
  }

  /** Adds the run's item and source, unless a map further in has or another run may be at fault. */
  locate(run: number, failure: Failure): Failure {
    if (failure.item !== undefined || failure.shared || this.placing === undefined) return failure;
    return failure.with(this.whereIs(run));
  }

  whereIs(run: number): { item: number | undefined; source: string | undefined } {
    const item = this.placing?.rows.itemOf(run);
    const source = this.fileOf(run)?.path ?? (item && preview(item));
    return { item: this.placing?.rows.indexOf(run), source };
  }

  addressOf(run: number): Address {
    if (this.placing === undefined) return [];
    const { outer, outerRun, rows } = this.placing;
    return [...outer.addressOf(outerRun), rows.indexOf(run)];
  }

  fileOf(run: number): Source | undefined {
    const { placing } = this;
    return placing && (placing.rows.sourceOf(run) ?? placing.outer.fileOf(placing.outerRun));
  }

  get weight(): number {
    let total = 0;
    for (const cell of this.cells.values()) total += cell.weight;
    return total;
  }

  /** Lets go of what these runs have made, ahead of the others. */
  forget(runs: readonly number[]): void {
    for (const cell of this.cells.values()) cell.forget(runs);
  }

  dispose(): void {
    for (const cell of this.cells.values()) cell.dispose();
    this.placing?.rows.release();
    this.scope.close();
  }
}

function countTo(size: number): number[] {
  const numbers = new Array<number>(size);
  for (let at = 0; at < size; at++) numbers[at] = at;
  return numbers;
}

/** Answers whether any of these counts has come to 0. */
function countDown(counts: number[], positions: readonly number[]): boolean {
  let hasRunOut = false;
  for (let at = 0; at < positions.length; at++)
    if (--counts[positions[at]!]! === 0) hasRunOut = true;
  return hasRunOut;
}

function preview({ content }: Item): string | undefined {
  if (content instanceof Stored) return undefined;
  const start =
    typeof content === 'string' ? content : content.toString('utf8', 0, SCANNED_CHARACTERS);
  if (start.includes('\0')) return undefined;
  // Items are often URLs, and a preview ends up in logs.
  const shown = withoutSecrets(start.slice(0, SCANNED_CHARACTERS));
  // The copy lets go of the whole batch of text that `content` may be a slice of.
  const characters = [...shown];
  const more = characters.length > PREVIEW_CHARACTERS ? '…' : '';
  return characters.slice(0, PREVIEW_CHARACTERS).join('') + more;
}
