import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

import type { Scope } from '../../async/scope.js';
import type { CallContext } from '../../sdk/call.js';
import { fileItem } from '../../sdk/forms.js';
import { NO_VALUE } from '../../values/column.js';
import type { ItemBatch } from '../../values/item-batch.js';
import { Item } from '../../values/item.js';
import { removeTree } from '../../values/remove-tree.js';
import type { ValueKind, Kinds } from './messages.js';

/* Values cross to Python and back as bytes, but for a `Path`, which crosses as the name of a file. */

/** Writes a private copy into a new folder, and gives its path. */
export function asFile(item: Item, folder: string, otherName: string): Item {
  const { filename } = item.meta ?? {};
  const path = join(folder, typeof filename === 'string' ? basename(filename) : otherName);
  mkdirSync(folder);
  writeFileSync(path, '');
  for (const piece of item.pieces()) appendFileSync(path, piece);
  return new Item(path);
}

/** An argument's file outlasts its requests, until many others have been wanted since. */
const MAX_UNUSED_FILES = 8;

/** The files of `Path` arguments. The calls that share a value share one copy. */
export class ArgumentFiles {
  private readonly files = new Map<Item, { readonly path: Item; readonly users: Set<Scope> }>();

  pathOf(item: Item, name: string, { folder, scope }: CallContext): Item {
    const file = this.files.get(item) ?? {
      path: asFile(item, folder.newPath(), name),
      users: new Set(),
    };
    this.files.delete(item);
    this.files.set(item, file);
    if (!file.users.has(scope)) {
      file.users.add(scope);
      scope.onCancel(() => file.users.delete(scope) && this.prune());
    }
    return file.path;
  }

  private prune(): void {
    const unused = [...this.files].filter(([, { users }]) => users.size === 0);
    for (const [item, { path }] of unused.slice(0, -MAX_UNUSED_FILES)) {
      this.files.delete(item);
      removeTree(dirname(path.content as string));
    }
  }
}

/** An argument is an `Item` if the engine has sent it, and else its default. */
export function argumentItem(value: unknown, kind: ValueKind): Item {
  if (value instanceof Item) return value;
  return new Item(typeof value === 'string' && kind !== 'json' ? value : JSON.stringify(value));
}

export function resultsIn(values: ItemBatch, { output }: Kinds): readonly Item[] {
  return output === 'path' ? values.items.map((path) => fileItem(path.bytes())) : values.items;
}

/** For each item of a batch: its value, the items of its sequence, or nothing. */
export function batchResults(
  values: ItemBatch,
  counts: readonly number[],
  kinds: Kinds,
): unknown[] {
  const items = resultsIn(values, kinds);
  let at = 0;
  return counts.map((count) => {
    if (count === NO_VALUE) return undefined;
    return kinds.isSequence ? items.slice(at, (at += count)) : items[at++];
  });
}
