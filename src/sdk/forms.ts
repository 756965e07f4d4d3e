import { constants } from 'node:buffer';

import type { MediaUrn } from '../caps/media-urn.js';
import { Stored } from '../values/disk.js';
import { Item, itemOf, type Meta, type Source, type TextOrItem } from '../values/item.js';
import { WORTH_SENDING_ALONE } from '../values/join.js';
import { preview } from '../values/preview.js';
import { decodeUtf8 } from '../values/utf8.js';
import { CapError, defect } from './errors.js';
import { parseJson, toJson } from './json.js';
import type { Form } from './spec.js';

/* Converts between bytes on the wire and the values that functions see. */

export function formOf(type: MediaUrn): Form {
  if (type.value('fmt') === 'json') return 'json';
  return type.has('enc') ? 'text' : 'bytes';
}

const SEARCHED_BYTES = 1 << 20;

/** Shows the line of `bytes` that is at fault, unless they are no text at all. */
export function notUtf8(bytes?: Buffer): CapError {
  const lines = bytes?.toString('utf8', 0, SEARCHED_BYTES).split(/\r?\n/);
  const line = lines?.find((each) => each.includes('\ufffd'));
  const shown = line && !bytes!.includes(0) && preview(new Item(line));
  const message = `the input is not UTF-8 text${shown ? `: ${JSON.stringify(shown)}` : ''}`;
  const hint = 'convert it first, with the `encoding` of `lines` or with iconv';
  return new CapError(message, { code: 'NOT_UTF8', hint });
}

/** An item's text. Bytes that are not UTF-8 are an error, never replaced. */
export function textOf(item: TextOrItem): string {
  if (typeof item === 'string') return item;
  const { content } = item;
  if (typeof content === 'string') return content;
  if (content instanceof Stored && (content.size ?? 0) > constants.MAX_STRING_LENGTH) {
    const message = `a value of ${content.size} bytes is too large to be taken as one text`;
    throw new CapError(message, { code: 'TOO_LARGE', hint: 'split it first, with `lines`' });
  }
  const bytes = item.bytes();
  const text = decodeUtf8(bytes);
  if (text === undefined) throw notUtf8(bytes);
  return text;
}

export function isTextual(form: Form): boolean {
  return form === 'text' || form === 'json';
}

export type Decode = (item: TextOrItem) => unknown;

export const DECODERS: Readonly<Record<Form, Decode>> = {
  text: textOf,
  json: (item) => parseJson(textOf(item)),
  bytes: (item) => itemOf(item).bytes(),
  item: itemOf,
};

/** Bytes and items pass as they are, whatever the type. */
export function encode(value: unknown, form: Form): TextOrItem {
  if (typeof value === 'string' && form !== 'json') {
    if (value.isWellFormed()) return value;
    throw defect('the function gave half of a character', 'cut a text by characters: [...text]');
  }
  if (value instanceof Item) return value.retain();
  // A copy, since it is sent later, and the function may fill the same buffer again meanwhile.
  if (value instanceof Uint8Array) return new Item(copyOf(value));
  if (typeof value === 'number' || typeof value === 'bigint' || typeof value === 'boolean') {
    if (form !== 'json') return String(value);
  }
  const json = form === 'json' ? toJson(value) : undefined;
  if (json !== undefined) return json;
  const what = Array.isArray(value) ? 'an array' : value === null ? 'null' : typeof value;
  const hint =
    form === 'json' || typeof value !== 'object'
      ? undefined
      : "for JSON, declare `out: 'json'`; for a sequence, write a generator function";
  throw defect(`the function gave ${what.replace(/^object$/, 'an object')} for ${form}`, hint);
}

const HALF_A_PAGE = 2048;

/**
 * Large copies are offset by half a page. Some processors copy four times slower between buffers at
 * nearly the same page offset, which pieces of whole pages would otherwise have.
 */
function copyOf(bytes: Uint8Array): Buffer {
  const offset = bytes.length < WORTH_SENDING_ALONE ? 0 : HALF_A_PAGE;
  const copy = Buffer.allocUnsafe(offset + bytes.length).subarray(offset);
  copy.set(bytes);
  return copy;
}

/** An item that is already encoded: it is sent as it is, uncopied, even to a JSON output. */
export function rawItem(content: string | Buffer, meta?: Meta, source?: Source): Item {
  return new Item(content, 0, source, meta);
}

/** A file's bytes, read a piece at a time as they are sent. */
export function fileItem(path: string | Buffer, meta?: Meta): Item {
  return new Item(Stored.at(path), 0, undefined, meta);
}

/** The meta that a value keeps from its first piece. A file name may not be true of the whole. */
export function valueMeta({ meta }: Item): Meta | undefined {
  return meta?.executable === true ? { executable: true } : undefined;
}
