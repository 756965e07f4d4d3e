import type { Origin, Read } from '../plan/plan.js';
import type { ItemSources } from '../values/item-batch.js';
import { Item, type Source } from '../values/item.js';
import { Batch } from './batch.js';

/* Which file a value came from. `plan/layout/sources.ts` has worked out where to look. */

export function sourceAt(
  batch: Batch,
  origins: readonly Origin[] | undefined,
  row: number,
): Source | undefined {
  for (const { kind, node, depth } of origins ?? []) {
    const [holder, own] = rowAt(batch, depth, row);
    const source =
      kind === 'item'
        ? holder.mapContext!.items.of(node).sourceAt(own)
        : holder.files.get(node)?.[own];
    if (source !== undefined) return source;
  }
}

/** The source of a node's value, as the scope of the batch sees it. */
export function sourceOfNode(
  batch: Batch,
  { node, as, depth }: Pick<Read, 'node' | 'as' | 'depth'>,
  row: number,
): Source | undefined {
  const outer = batch.context.plan.sources?.origins
    .get(node)
    ?.filter((each) => each.depth <= depth - Number(as === 'item'));
  return sourceAt(
    batch,
    as === 'item' ? [{ kind: 'item', node, depth }, ...(outer ?? [])] : outer,
    row,
  );
}

/** Returns what gives the items that leave a map their sources. Each keeps the stem that names its row's results. */
export function exportedSources(
  batch: Batch,
  node: string,
): (rows: readonly number[]) => ItemSources {
  const { plan, options } = batch.context;
  const origins = plan.sources?.origins.get(node)?.filter(({ depth }) => depth <= batch.plan.depth);
  if (origins === undefined) return (rows) => batch.filesOf(rows);
  // An input's source need not be carried, since it can be looked up wherever it is needed.
  const inMaps = origins.filter(({ depth }) => depth > 0);
  const isFromFile = origins.some(
    ({ kind, node: input, depth }) =>
      kind === 'file' && depth === 0 && options.sources?.get(input)?.isList === false,
  );
  const tagsLines = options.tagsLines && batch.plan.depth === 1 && !isFromFile;
  function sourceOf(row: number): Source | undefined {
    const [own, file] = [sourceAt(batch, inMaps, row), batch.fileOf(row)];
    if (own !== undefined)
      return file && file.stem !== own.stem ? { ...own, stem: file.stem } : own;
    if (!tagsLines) return file;
    const line = firstLine(batch.mapContext!.items.itemOf(row));
    return { ...(sourceAt(batch, origins, row) ?? { path: '-', stem: '' }), line };
  }
  return (rows) => {
    const all = rows.map(sourceOf);
    return all.every((source) => source === all[0]) ? all[0] : all;
  };
}

/** The batch at this depth that a row belongs to, and its row there. */
function rowAt(batch: Batch, depth: number, row: number): [Batch, number] {
  const { mapContext, plan } = batch;
  return plan.depth > depth
    ? rowAt(mapContext!.outer, depth, mapContext!.items.outerRowOf(row))
    : [batch, row];
}

function firstLine(item: Item): string {
  const [start = ''] = item.pieces();
  return start.toString().split(/\r?\n/, 1)[0]!;
}
