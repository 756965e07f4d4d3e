import { isUtf8 } from 'node:buffer';

import { escapeControls } from '../events/escape.js';
import { counted } from '../report/format.js';
import { utf16Of } from '../values/text-start.js';
import type { Files } from './folder.js';
import { concealed } from './secrets.js';

const MAX_RESULT_CHARACTERS = 6000;
const MAX_FILES_SHOWN = 6;

/** The start of a text, in whole lines where it can be. */
export function clipped(whole: string, length: number): string {
  // Half a secret could no longer be found.
  const text = concealed(whole);
  if (text.length <= length) return text;
  const end = text.lastIndexOf('\n', length);
  const kept = text.slice(0, end > length / 2 ? end : length).toWellFormed();
  return `${kept}\n[${counted(text.length - kept.length, 'more character')} not shown]`;
}

/** Undefined for bytes that are not text. */
export function decodeIfText(bytes: Buffer): string | undefined {
  const utf16 = utf16Of(bytes);
  return !utf16 && bytes.includes(0) ? undefined : new TextDecoder(utf16).decode(bytes);
}

/** A file between marks that its own text cannot close. */
export function asData(name: string, bytes: Buffer, length: number): string {
  const text = decodeIfText(bytes);
  const note = utf16Of(bytes) || text === undefined || isUtf8(bytes) ? '' : ' note="not UTF-8"';
  const body = text === undefined ? describeBytes(bytes) : clipped(text.replace(/\n$/, ''), length);
  const unmarked = (part: string): string => part.replace(/<(?=\s*\/?\s*data\b)/gi, '&lt;');
  const lines = unmarked(body).split('\n').map(escapeControls);
  return [`<data file=${unmarked(JSON.stringify(name))}${note}>`, ...lines, '</data>'].join('\n');
}

function describeBytes(bytes: Buffer): string {
  const image = imageOf(bytes);
  const what = image ? `a ${image[0]} image of ${image[1]} x ${image[2]} pixels` : 'not text';
  return `[${bytes.length} bytes, ${what}]`;
}

function imageOf(bytes: Buffer): [format: string, width: number, height: number] | undefined {
  const start = bytes.toString('latin1', 0, 4);
  if (bytes.length < 24) return undefined;
  if (start === '\x89PNG') return ['PNG', bytes.readUInt32BE(16), bytes.readUInt32BE(20)];
  if (start === 'GIF8') return ['GIF', bytes.readUInt16LE(6), bytes.readUInt16LE(8)];
  if (!start.startsWith('\xff\xd8')) return undefined;
  // A JPEG is a list of segments, and that which starts the frame has the size.
  for (let at = 2; at + 9 <= bytes.length; at += 2 + bytes.readUInt16BE(at + 2))
    if ([0xffc0, 0xffc1, 0xffc2].includes(bytes.readUInt16BE(at)))
      return ['JPEG', bytes.readUInt16BE(at + 7), bytes.readUInt16BE(at + 5)];
}

export function allAsData(files: Files): string {
  const shown = [...files].slice(0, MAX_FILES_SHOWN);
  const blocks = shown.map(([name, bytes]) =>
    asData(name, bytes, Math.floor(MAX_RESULT_CHARACTERS / shown.length)),
  );
  const rest = files.size - shown.length;
  return [...blocks, ...(rest > 0 ? [`and ${counted(rest, 'more file')}`] : [])].join('\n');
}
