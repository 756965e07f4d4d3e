import { createReadStream, statSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';

import { usage } from '../events/failure.js';
import { pathIn } from '../io/path-in.js';
import { encodedLike } from '../io/rewrite.js';
import { utf16Of } from '../values/text-start.js';
import { existingPathIn, type Files, filesBelow } from './folder.js';

export const SAMPLE_ITEMS = 20;
const MAX_BYTES = 16 << 20;
/** A file of a folder is one item, and is cut only if it is larger than this. */
const MAX_WHOLE_BYTES = 1 << 20;
/** Text that would be broken by a cut. */
const DOCUMENT =
  /\.(x?html?|xml|svg|rss|atom|gpx|ya?ml|toml|ics|eml|pdf|ps|rtf|[mc]?[jt]s|py|sh)$/i;

/** A row ends at a line end outside quotes. A quote opens a cell only at the cell's start. */
const CSV_ROW_END = /(?<=^|[,;\t|\r\n]|^\xef\xbb\xbf) *"[^"]*(?:""[^"]*)*"|(\r\n|\n|\r)/g;
const JSON_MARK = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{},]/g;

export interface Sample {
  readonly path: string;
  readonly isFolder: boolean;
  readonly isCut: boolean;
  readonly files: Files;
}

/** The first items of a file or a folder. */
export async function sampleOf(folder: string, given: string): Promise<Sample> {
  const path = existingPathIn(folder, given);
  if (path === '.') throw usage('a sample cannot be the whole working folder', 'name a subfolder');
  const isFolder = statSync(join(folder, path)).isDirectory();
  const names = isFolder ? await filesBelow(join(folder, path)) : [''];
  const files = new Map<string, Buffer>();
  let [isCut, total] = [names.length > SAMPLE_ITEMS, 0];
  for (const name of names.slice(0, SAMPLE_ITEMS).map((each) => join(path, each))) {
    const start = await startOf(join(folder, pathIn(folder, name)), MAX_BYTES + 1);
    const bytes = isFolder && start.length <= MAX_WHOLE_BYTES ? start : firstItems(name, start);
    if ((total += bytes.length) > MAX_BYTES) {
      const message = `the first items of ${given} have more than ${MAX_BYTES >> 20} MiB`;
      throw usage(message, 'use a smaller sample');
    }
    isCut ||= bytes.length < start.length;
    files.set(name, bytes);
  }
  return { path, isFolder, isCut, files };
}

export function startOf(file: string, length: number): Promise<Buffer> {
  return buffer(createReadStream(file, { end: length - 1 }));
}

/** The bytes are cut and never parsed, so that a sample keeps its encoding and its oddities. */
function firstItems(name: string, bytes: Buffer): Buffer {
  const utf16 = utf16Of(bytes);
  if (DOCUMENT.test(name) || (!utf16 && bytes.subarray(0, 4096).includes(0))) return bytes;
  const text = utf16 ? new TextDecoder(utf16).decode(bytes) : bytes.toString('latin1');
  const kept = /\.(geo)?json$/i.test(name)
    ? firstValues(text)
    : /\.[ct]sv$/i.test(name)
      ? upTo(text, CSV_ROW_END, SAMPLE_ITEMS + 1)
      : upTo(text, /(\n)/g, SAMPLE_ITEMS);
  if (kept === text) return bytes;
  return utf16 ? encodedLike(bytes, kept) : Buffer.from(kept, 'latin1');
}

/** The text of the first items. The pattern's group matches an item's end. */
function upTo(text: string, ends: RegExp, count: number): string {
  for (const match of text.matchAll(ends))
    if (match[1] && --count === 0) return text.slice(0, match.index + match[0].length);
  return text;
}

/** The first elements of an array, or the first of several values. One object stays whole. */
function firstValues(text: string): string {
  const isArray = /^[^[{"]*\[/.test(text);
  let [depth, elements, values] = [0, 0, 0];
  for (const { 0: mark, index } of text.matchAll(JSON_MARK)) {
    if (mark === '[' || mark === '{') depth++;
    else if (mark === ',') {
      if (isArray && depth === 1 && values === 0 && ++elements === SAMPLE_ITEMS)
        return `${text.slice(0, index)}]\n`;
    } else if (mark.length === 1 && --depth === 0 && ++values === SAMPLE_ITEMS)
      return text.slice(index + 1).trim() === '' ? text : `${text.slice(0, index + 1)}\n`;
  }
  return text;
}
