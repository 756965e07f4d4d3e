import { createReadStream, statSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';

import { usage } from '../events/failure.js';
import { pathIn } from '../io/path-in.js';
import { encodedLike } from '../io/rewrite.js';
import { utf16Of } from '../values/text-start.js';
import { existingPathIn, type Files, filesBelow } from './folder.js';

export const SAMPLE_ITEMS = 20;
export const MAX_SAMPLE_BYTES = 16 << 20;
/** A file of a folder is one item, and is cut only if it is larger than this. */
export const MAX_WHOLE_BYTES = 1 << 20;
/** Text that would be broken by a cut. */
const DOCUMENT =
  /\.(x?html?|xml|svg|rss|atom|gpx|ya?ml|toml|ics|eml|pdf|ps|rtf|[mc]?[jt]s|py|sh)$/i;

/** A quote opens a cell only at the cell's start. The group matches a line end. */
const ROW_MARK = /(?<=^|[,;\t|\r\n]|^\xef\xbb\xbf) *"|(\r\n|\n|\r)/g;
const JSON_MARK = /\\.|["[\]{},]/g;
const INDENTED_JSON = /^(\xef\xbb\xbf)?[[{]\r?\n\s*["{[]/;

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
    const start = await startOf(join(folder, pathIn(folder, name)), MAX_SAMPLE_BYTES + 1);
    const bytes = isFolder && start.length <= MAX_WHOLE_BYTES ? start : firstItems(name, start);
    if ((total += bytes.length) > MAX_SAMPLE_BYTES) {
      const message = `the first items of ${given} have more than ${MAX_SAMPLE_BYTES >> 20} MiB`;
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
export function firstItems(name: string, bytes: Buffer, count = SAMPLE_ITEMS): Buffer {
  const utf16 = utf16Of(bytes);
  if (DOCUMENT.test(name) || (!utf16 && bytes.subarray(0, 4096).includes(0))) return bytes;
  const text = utf16 ? new TextDecoder(utf16).decode(bytes) : bytes.toString('latin1');
  const kept =
    /\.(geo)?json$/i.test(name) || INDENTED_JSON.test(text)
      ? firstValues(text, count)
      : firstRows(text, /\.[ct]sv$/i.test(name), count);
  if (kept === text) return bytes;
  return utf16 ? encodedLike(bytes, kept) : Buffer.from(kept, 'latin1');
}

/** A row ends at a line end outside quotes, since any text may be a table. A table has a header too. */
function firstRows(text: string, isTable: boolean, rows: number): string {
  const marks = new RegExp(ROW_MARK);
  let count = rows + Number(isTable);
  for (let mark = marks.exec(text); mark; mark = marks.exec(text)) {
    if (mark[1]) {
      if (--count === 0) return text.slice(0, marks.lastIndex);
      continue;
    }
    let end = text.indexOf('"', marks.lastIndex);
    while (end >= 0 && text[end + 1] === '"') end = text.indexOf('"', end + 2);
    // In other text only a whole cell counts, so that a stray quote joins no lines.
    const isCell = isTable || /^[,;\t|\r\n]?$/.test(text.charAt(end + 1));
    if (end >= 0 && isCell) marks.lastIndex = end + 1;
  }
  return text;
}

/** The first elements of an array, or the first of several values. One object stays whole. */
function firstValues(text: string, count: number): string {
  const isArray = /^[^[{"]*\[/.test(text);
  let [depth, elements, values, isInString] = [0, 0, 0, false];
  for (const { 0: mark, index } of text.matchAll(JSON_MARK)) {
    if (mark === '"') isInString = !isInString;
    else if (isInString) continue;
    else if (mark === '[' || mark === '{') depth++;
    else if (mark === ',') {
      if (isArray && depth === 1 && values === 0 && ++elements === count)
        return `${text.slice(0, index)}]\n`;
    } else if (mark.length === 1 && --depth === 0 && ++values === count)
      return text.slice(index + 1).trim() === '' ? text : `${text.slice(0, index + 1)}\n`;
  }
  return text;
}
