import { type ValueBuilder, valueBuilder } from '../stream/builders.js';
import { Item, type Meta } from '../stream/item.js';
import type { SpoolFolder } from '../stream/spool-folder.js';
import type { Whole } from '../stream/value.js';
import type { DeclaredOutput } from './declare.js';
import { requireMayBeEmpty } from './errors.js';
import { valueMeta } from './forms.js';
import type { Outlet } from './outbox.js';

/** Keeps what one run of a batch emits, as a whole value. */
export class Keeper implements Outlet {
  used = false;
  bytes = 0;
  /** Most runs emit one piece, which needs no builder. */
  private only: Item | undefined;
  private builder: ValueBuilder | undefined;
  private meta: Meta | undefined;

  constructor(
    readonly output: DeclaredOutput,
    private readonly folder: SpoolFolder,
  ) {}

  begin(): void {
    this.used = true;
  }

  add(item: Item): void {
    this.bytes += item.roughSize;
    if (!this.used && item.meta) this.meta = valueMeta(item);
    if (!this.used && !this.output.sequence && item.inMemory) this.only = item;
    else this.built().add([this.lasting(item)]);
    this.used = true;
  }

  room(): undefined {}

  value(): Whole | undefined {
    if (this.only !== undefined)
      return this.only.meta ? new Item(this.only.content, 0, undefined, this.meta) : this.only;
    if (!this.used && this.output.optional) return undefined;
    if (!this.used) requireMayBeEmpty(this.output);
    return this.built().finish(this.meta);
  }

  /** After a failure. */
  discard(): void {
    this.builder?.discard();
  }

  /** A file that the function names may be in its scratch space, which goes when it returns. */
  private lasting(item: Item): Item {
    if (item.inMemory || !this.output.sequence) return item;
    const copy = valueBuilder(false, this.folder);
    copy.add([item]);
    return copy.finish(item.meta) as Item;
  }

  private built(): ValueBuilder {
    this.builder ??= valueBuilder(this.output.sequence, this.folder);
    if (this.only !== undefined) this.builder.add([this.only]);
    this.only = undefined;
    return this.builder;
  }
}
