import { type Item, releaseAll, weightOf } from './item.js';
import { Pack } from './pack.js';
import { Packer } from './packer.js';

/** What one read of a flow gives. */
export type Load = Item[] | Pack;
export type ReadonlyLoad = readonly Item[] | Pack;

/** One load of them all. Beside packs, short items are packed too, if each follows the last. */
export function joinLoads(loads: readonly ReadonlyLoad[]): ReadonlyLoad {
  if (loads.length === 1) return loads[0]!;
  const packs = loads.some((load) => load instanceof Pack) ? loads.map(asPack) : [undefined];
  const follows = (pack: Pack | undefined, at: number): pack is Pack => {
    const last = packs[at - 1];
    if (pack === undefined || last === undefined) return pack !== undefined;
    return pack.firstPlace === last.firstPlace + last.length && pack.source === last.source;
  };
  return packs.every(follows) ? Pack.concat(packs) : ([] as Item[]).concat(...loads.map(itemsOf));
}

function asPack(load: ReadonlyLoad): Pack | undefined {
  if (load instanceof Pack) return load;
  const { place, source } = load[0] ?? {};
  if (typeof place !== 'number') return undefined;
  const packer = new Packer();
  const fits = (item: Item, at: number): boolean =>
    item.place === place + at && item.source === source && packer.add(item);
  return load.every(fits) ? packer.take()?.placed(place, source) : undefined;
}

export function itemsOf<Other>(load: Pack | Other): Item[] | Other {
  return load instanceof Pack ? load.open() : load;
}

export function releaseLoad(load: ReadonlyLoad): void {
  if (!(load instanceof Pack)) releaseAll(load);
}

export function weightOfLoad(load: ReadonlyLoad): number {
  return load instanceof Pack ? load.weight : weightOf(load);
}
