import { isUtf8 } from 'node:buffer';

import { escapeControls } from '../events/escape.js';
import { counted } from '../report/format.js';
import { utf16Of } from '../values/text-start.js';
import type { Files } from './folder.js';

const MAX_RESULT_CHARACTERS = 6000;
const MAX_FILES_SHOWN = 6;

/** The start of a text, in whole lines where it can be. */
export function clipped(text: string, length: number): string {
  if (text.length <= length) return text;
  const end = text.lastIndexOf('\n', length);
  const kept = text.slice(0, end > length / 2 ? end : length).toWellFormed();
  return `${kept}\n[${counted(text.length - kept.length, 'more character')} not shown]`;
}

/** Undefined for bytes that are not text. */
export function textOf(bytes: Buffer): string | undefined {
  const utf16 = utf16Of(bytes);
  return !utf16 && bytes.includes(0) ? undefined : new TextDecoder(utf16).decode(bytes);
}

/** A file between marks that its own text cannot close. */
export function asData(name: string, bytes: Buffer, length: number): string {
  const text = textOf(bytes);
  const note = utf16Of(bytes) || text === undefined || isUtf8(bytes) ? '' : ' note="not UTF-8"';
  const body = clipped(text?.replace(/\n$/, '') ?? `[${bytes.length} bytes, not text]`, length);
  const unmarked = (part: string): string => part.replace(/<(?=\s*\/?\s*data\b)/gi, '&lt;');
  const lines = unmarked(body).split('\n').map(escapeControls);
  return [`<data file=${unmarked(JSON.stringify(name))}${note}>`, ...lines, '</data>'].join('\n');
}

export function allAsData(files: Files): string {
  const shown = [...files].slice(0, MAX_FILES_SHOWN);
  const blocks = shown.map(([name, bytes]) =>
    asData(name, bytes, Math.floor(MAX_RESULT_CHARACTERS / shown.length)),
  );
  const rest = files.size - shown.length;
  return [...blocks, ...(rest > 0 ? [`and ${counted(rest, 'more file')}`] : [])].join('\n');
}
