import {
  appendFileSync,
  closeSync,
  openSync,
  readSync,
  existsSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
} from 'node:fs';
import { join } from 'node:path';

import { Failure, toFailure } from '../events/failure.js';
import type { CaptureUnit } from '../plan/plan.js';
import { type DiskFile, Stored } from '../values/disk.js';
import { Item, releaseAll } from '../values/item.js';
import { Spool } from '../values/spool.js';
import { batchesIn, type WholeValue } from '../values/value.js';
import type { Batch } from './batch.js';

const PROVENANCE = 'provenance.json';
export const CAPTURE_FILES = ['data', PROVENANCE];
const FORMAT_VERSION = 1;

/** Publishes a node as `ROOT/NODE/{data,provenance.json}`, by renaming a finished folder. */
export async function runCapture({ read }: CaptureUnit, batch: Batch): Promise<void> {
  const { options, plan } = batch.context;
  const value = batch.valueOf(read, 0) as WholeValue | undefined;
  if (value === undefined || options.transientRoot === undefined) return;
  const { node } = read;
  const path = captureFolder(options.transientRoot, node);
  try {
    publish(value, path, { node, media_urn: plan.machine.nodes.get(node)?.type });
    await batch.scope.race(Promise.resolve(options.onTransientArtifact?.({ node, path })));
  } catch (thrown) {
    throw toFailure(thrown, `cannot keep ${node} in ${path}`);
  }
}

export function captureFolder(root: string, node: string): string {
  return join(root, node.replaceAll('/', '%2F'));
}

/** The folders that earlier runs have left in `root`, finished or not. Anything else there is the user's. */
export function earlierCaptures(root: string): string[] {
  return readdirSync(root, { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map(({ name }) => join(root, name))
    .filter((path) =>
      path.endsWith('.tmp')
        ? isCapture(path, [])
        : isCapture(path, CAPTURE_FILES) && hasOurProvenance(path),
    );
}

/** Reads only the start, since the rest may list millions of items. */
function hasOurProvenance(folder: string): boolean {
  const [start, file] = [Buffer.alloc(32), openSync(join(folder, PROVENANCE), 'r')];
  try {
    readSync(file, start);
    return /^\{"version":\d+,"node":"/.test(start.toString());
  } finally {
    closeSync(file);
  }
}

function isCapture(path: string, required: readonly string[]): boolean {
  if (!statSync(path).isDirectory()) return false;
  const entries = readdirSync(path, { withFileTypes: true });
  return (
    entries.every((entry) => entry.isFile() && CAPTURE_FILES.includes(entry.name)) &&
    required.every((name) => entries.some((entry) => entry.name === name))
  );
}

function publish(value: WholeValue, path: string, facts: object): void {
  const staging = `${path}.tmp`;
  refuseForeign(path, [PROVENANCE]);
  refuseForeign(staging, []);
  rmSync(staging, { recursive: true, force: true });
  mkdirSync(staging, { recursive: true });
  const spool = spoolOf(value);
  const spoolPath = spool?.path;
  try {
    const adopted = spool !== undefined && adopt(spool, join(staging, 'data'));
    write(value, staging, facts, adopted);
    rmSync(path, { recursive: true, force: true });
    renameSync(staging, path);
    if (adopted) spool.path = join(path, 'data');
  } catch (thrown) {
    if (spool && spoolPath && spool.path !== spoolPath) adopt(spool, spoolPath);
    rmSync(staging, { recursive: true, force: true });
    throw thrown;
  }
}

/** Only what an earlier capture has left may be replaced, and that has the `required` files. */
function refuseForeign(path: string, required: readonly string[]): void {
  if (!existsSync(path) || isCapture(path, required)) return;
  const message = `${path} exists, and is not an intermediate of an earlier run`;
  throw new Failure({ kind: 'IoError', message, hint: 'move it, or choose another folder' });
}

/** The temporary file that holds exactly the value's bytes, if there is one. */
function spoolOf(value: WholeValue): DiskFile | undefined {
  if (!(value instanceof Item)) {
    const { store } = value;
    return store instanceof Spool && store.selfContained ? store.data : undefined;
  }
  const { content } = value;
  if (!(content instanceof Stored) || !content.file.temporary) return undefined;
  return statSync(content.file.path).size === content.size ? content.file : undefined;
}

/** Moves it, so that readers go on from its new place. Across file systems it must be copied. */
function adopt(spool: DiskFile, path: string | Buffer): boolean {
  try {
    renameSync(spool.path, path);
  } catch (thrown) {
    if ((thrown as NodeJS.ErrnoException).code === 'EXDEV') return false;
    throw thrown;
  }
  [spool.path, spool.temporary] = [path, false];
  return true;
}

/** The index is written a batch at a time, since it may list millions of items. */
function write(value: WholeValue, folder: string, facts: object, hasData: boolean): void {
  const [data, provenance] = [join(folder, 'data'), join(folder, PROVENANCE)];
  const single = value instanceof Item;
  const head = JSON.stringify({ version: FORMAT_VERSION, ...facts, is_sequence: !single });
  appendFileSync(provenance, head.slice(0, -1) + (single ? '' : ',"items":['));
  appendFileSync(data, '');
  let [offset, separator] = [0, ''];
  for (const { items } of batchesIn(value)) {
    const entries = items.map((item) => {
      const size = item.content instanceof Stored ? item.content.open().size : item.bytes().length;
      return `[${(offset += size) - size},${size}]`;
    });
    if (!hasData) append(data, items);
    if (!single) appendFileSync(provenance, separator + entries.join(','));
    separator = ',';
    releaseAll(items);
  }
  appendFileSync(provenance, `${single ? '' : ']'},"bytes":${offset}}\n`);
}

function append(path: string, items: readonly Item[]): void {
  if (items.every(({ content }) => !(content instanceof Stored))) {
    return appendFileSync(path, Buffer.concat(items.map((item) => item.bytes())));
  }
  for (const item of items) for (const piece of item.pieces()) appendFileSync(path, piece);
}
