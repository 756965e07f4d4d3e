import { extname } from 'node:path';

import { MediaUrn } from '../../caps/media-urn.js';
import { isTextualExtension, parseType, typeOfExtension } from '../../caps/shorthand.js';
import { filesOf, type InputPart } from './input.js';

/** Extensions that hold a format under another name than the format's own. */
const FORMATS: Partial<Record<string, string>> = {
  tsv: 'csv',
  jsonl: 'json',
  ndjson: 'json',
  geojson: 'json',
  yml: 'yaml',
  htm: 'html',
  md: 'markdown',
  svg: 'xml',
};

/** The MIME types of files that are text, or may be. */
const NOT_SURELY_BINARY =
  /^(text|message)\/|octet-stream|json|xml$|dtd|yaml|script|tex$|csh|tcl|dart|cert|pgp|mbox|mpegurl|msdownload|msdos/;

/** Binary formats that have no registered MIME type, or only that of any bytes. */
const BINARY = new Set(
  `zst zstd lz4 lz lzma lzo br sz z tgz tbz2 txz tzst parquet orc avro arrow feather npy npz pkl pickle
   sqlite sqlite3 duckdb h5 hdf5 safetensors onnx gguf bam cram`.split(/\s+/),
);

export const TEXT = parseType('text');

/** A path's extension in lower case, or empty if a type could not contain it. */
export function pathExtension(path: string): string {
  return /^\.([a-z0-9]+)$/.exec(extname(path).toLowerCase())?.[1] ?? '';
}

/** The first of a part's files with each extension. */
export function oneOfEachExtension(part: InputPart): Iterable<string> {
  const examples = new Map<string, string>();
  for (const { path } of filesOf([part])) {
    const extension = pathExtension(path);
    if (!examples.has(extension)) examples.set(extension, path);
  }
  return examples.values();
}

/** The type that an extension stands for, if it is a known one. */
export async function knownType(extension: string): Promise<MediaUrn | undefined> {
  if (extension === '') return undefined;
  if (isTextualExtension(extension) || BINARY.has(extension)) return typeOfExtension(extension);
  const mimeType = await mimeTypeOf(extension);
  const known = mimeType !== null && !NOT_SURELY_BINARY.test(mimeType);
  return known ? typeOfExtension(extension) : undefined;
}

/**
 * The type of a value at an input that takes `own`: `given` if that satisfies the input, `own` if
 * `given` is merely less specific, and undefined if they contradict each other.
 */
export async function fit(given: MediaUrn, own: MediaUrn): Promise<MediaUrn | undefined> {
  if (given.isTop) return own;
  if (given.satisfies(own)) return given;
  return (await contradicts(given, own)) ? undefined : own;
}

async function contradicts(given: MediaUrn, own: MediaUrn): Promise<boolean> {
  if (own.has('enc') && !given.has('enc')) return true;
  const [extension, wanted] = [given.value('ext'), own.value('ext')];
  if (extension === undefined) {
    if (excludes(own, 'fmt', given.value('fmt'))) return true;
    return given.has('enc') && !own.has('enc') && (await isBinary(wanted ?? ''));
  }
  if (excludes(own, 'ext', extension)) return !(await areAlike(extension, wanted));
  const formats = [extension, given.value('fmt') ?? FORMATS[extension] ?? extension];
  return !own.has('ext') && formats.every((format) => excludes(own, 'fmt', format));
}

function excludes(type: MediaUrn, key: string, value: string | undefined): boolean {
  if (value === undefined) return false;
  return type.meet(MediaUrn.parse(`media:${key}=${JSON.stringify(value)}`)) === undefined;
}

async function isBinary(extension: string): Promise<boolean> {
  return (await knownType(extension))?.has('enc') === false;
}

/** Whether two extensions name one format, as `jpg` and `jpeg` do. */
async function areAlike(one: string, other: string | undefined): Promise<boolean> {
  const mimeType = await mimeTypeOf(one);
  return other !== undefined && mimeType !== null && mimeType === (await mimeTypeOf(other));
}

async function mimeTypeOf(extension: string): Promise<string | null> {
  return (await import('mime')).default.getType(extension);
}
