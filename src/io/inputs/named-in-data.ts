import { basename, dirname, isAbsolute, join, resolve } from 'node:path';

import { Failure } from '../../events/failure.js';
import { Stored } from '../../values/disk.js';
import { Item, type Source } from '../../values/item.js';
import { below, onDisk, statIfExists } from '../paths.js';
import { bareStem } from '../results/stems.js';
import { metaOf } from './input.js';

/** The file that `open` was given the path of. A relative path starts at the folder of its table. */
export function openNamedFile(written: string, table: Source | undefined): Item {
  const folder = table && table.path !== '-' ? dirname(table.path) : '.';
  const path = isAbsolute(written) ? written : join(folder, written);
  const stats = written.includes('\0') ? undefined : statIfExists(path);
  if (!stats?.isFile()) {
    const message = stats ? `${path} is not a file` : `there is no file ${path}`;
    const hint =
      isAbsolute(written) || folder === '.'
        ? undefined
        : `paths start at the folder of ${table!.path}`;
    throw new Failure({ kind: 'InputNotFound', code: 'NO_SUCH_FILE', message, hint });
  }
  const file = { path, name: below(resolve(folder), resolve(path)) ?? basename(path) };
  return new Item(Stored.at(onDisk(path)), 0, { ...file, stem: bareStem(file.name) }, metaOf(file));
}
