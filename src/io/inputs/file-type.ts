import { extname } from 'node:path';

import { MediaUrn } from '../../caps/media-urn.js';
import { isTextualExtension, parseType, typeOfExtension } from '../../caps/shorthand.js';

/** Extensions that hold a format under another name than the format's own. */
const FORMATS: Readonly<Record<string, string>> = {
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

export const TEXT = parseType('text');

/** Its extension in lower case, if that could stand in a type. */
export function extensionOf(path: string): string {
  return /^\.([a-z0-9]+)$/.exec(extname(path).toLowerCase())?.[1] ?? '';
}

/** The type that an extension stands for, if it is a known one. */
export async function knownType(extension: string): Promise<MediaUrn | undefined> {
  if (extension === '') return undefined;
  if (isTextualExtension(extension)) return typeOfExtension(extension);
  const mimeType = await mimeTypeOf(extension);
  const known = mimeType !== null && !NOT_SURELY_BINARY.test(mimeType);
  return known ? typeOfExtension(extension) : undefined;
}

/**
 * The type that a value of type `given` has at an input that takes `own`: its own if that satisfies
 * the input, and the input's if it merely says less. Nothing if the two contradict each other.
 */
export async function fit(given: MediaUrn, own: MediaUrn): Promise<MediaUrn | undefined> {
  if (given.isTop) return own;
  if (given.satisfies(own)) return given;
  const [extension, wanted] = [given.value('ext'), own.value('ext')];
  if (own.has('enc') && !given.has('enc')) return undefined;
  if (extension === undefined) {
    const wantsBinary = wanted !== undefined && !own.has('enc') && (await isBinary(wanted));
    return (wantsBinary && given.has('enc')) || excludes(own, 'fmt', given.value('fmt'))
      ? undefined
      : own;
  }
  if (excludes(own, 'ext', extension) && !(await areAlike(extension, wanted))) return undefined;
  const isOtherFormat =
    excludes(own, 'fmt', extension) &&
    excludes(own, 'fmt', given.value('fmt') ?? FORMATS[extension] ?? extension);
  return isOtherFormat && !own.has('ext') ? undefined : own;
}

function excludes(type: MediaUrn, key: string, value: string | undefined): boolean {
  if (value === undefined) return false;
  return type.meet(MediaUrn.parse(`media:${key}=${JSON.stringify(value)}`)) === undefined;
}

async function isBinary(extension: string): Promise<boolean> {
  return (await knownType(extension))?.has('enc') === false;
}

/** As `jpg` and `jpeg` are. */
async function areAlike(one: string, other: string | undefined): Promise<boolean> {
  const mimeType = await mimeTypeOf(one);
  return other !== undefined && mimeType !== null && mimeType === (await mimeTypeOf(other));
}

async function mimeTypeOf(extension: string): Promise<string | null> {
  return (await import('mime')).default.getType(extension);
}
