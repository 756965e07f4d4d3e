import { isUtf8 } from 'node:buffer';

import { formatPatch, OMIT_HEADERS, structuredPatch } from 'diff';

import { escapeControls } from '../events/escape.js';
import type { Paint, Style } from './colors.js';

/** The search for a short diff takes time in the square of the number of changes. */
const MAX_CHANGES = 1000;
const MAX_TEXT_BYTES = 1 << 26;
const MAX_LINES = 200;
const MAX_COLUMNS = 2000;
const STYLES: Partial<Record<string, Style>> = { '-': 'red', '+': 'green', '@': 'cyan' };

export interface DiffSide {
  readonly name: string;
  readonly bytes: Buffer;
}

/**
 * A unified diff of two values that differ. For bytes that are not text, it says where they part.
 * With `maxLines` of `Infinity`, no changed line is left out.
 */
export function diffLines(old: DiffSide, now: DiffSide, maxLines = MAX_LINES): string[] {
  const head = [`--- ${old.name}`, `+++ ${now.name}`];
  const isText = ({ bytes }: DiffSide): boolean =>
    bytes.length <= MAX_TEXT_BYTES && isUtf8(bytes) && !bytes.includes(0);
  if (!isText(old) || !isText(now)) {
    const sizes = `${old.bytes.length} bytes, and then ${now.bytes.length}`;
    return [...head, `${sizes}; they differ from byte ${commonLength(old, now) + 1}`];
  }
  const [before, after] = [old.bytes.toString(), now.bytes.toString()];
  const patch = structuredPatch('', '', before, after, undefined, undefined, {
    context: 3,
    maxEditLength: MAX_CHANGES,
  });
  const body = patch
    ? formatPatch(patch, OMIT_HEADERS).split('\n').slice(0, -1)
    : firstDifference(before.split('\n'), after.split('\n'), maxLines < Infinity ? 10 : Infinity);
  const rest = body.length > maxLines ? [`and ${body.length - maxLines} more lines`] : [];
  return [...head, ...body.slice(0, maxLines), ...rest];
}

/** The lines of a diff as text for a terminal. */
export function paintedDiff(
  lines: readonly string[],
  paint: Paint,
  maxColumns = MAX_COLUMNS,
): string {
  const shown = lines.map((whole) => {
    const line = escapeControls(whole);
    const cut = line.length > maxColumns ? `${line.slice(0, maxColumns)}…` : line;
    return `${paint(STYLES[line.charAt(0)], cut)}\n`;
  });
  return shown.join('');
}

function commonLength({ bytes: one }: DiffSide, { bytes: other }: DiffSide): number {
  let length = 0;
  while (length < one.length && one[length] === other[length]) length++;
  return length;
}

function firstDifference(
  before: readonly string[],
  after: readonly string[],
  count: number,
): string[] {
  const found = before.findIndex((line, at) => line !== after[at]);
  const at = found < 0 ? before.length : found;
  return [
    `@@ more than ${MAX_CHANGES} lines differ, from line ${at + 1} @@`,
    ...before.slice(at, at + count).map((line) => `-${line}`),
    ...after.slice(at, at + count).map((line) => `+${line}`),
  ];
}
