/* JSON is shown from its text and is never parsed into values, so numbers keep all their digits. */

import { membersOf, unquoted } from '../../../../cartridges/common/json-text.js';
import type { Format, ScannedRow, PageTable } from './format.js';

const STRING = String.raw`"[^"\\\n]*(?:\\.[^"\\\n]*)*"`;
const BLANKS = String.raw`[ \t\r\n]*`;
const MEMBER = String.raw`(?:${STRING}|${BLANKS}:${BLANKS}|[^"[\]{},:\n]+)*`;
/** A quote after a member starts a string that has no end. */
const ENDING = String.raw`(?:(?=("))|\[${BLANKS}\]|\{${BLANKS}\}|([[{])|)`;
/** What stands on one line of indented JSON, and the blanks after it. */
const LINE = new RegExp(`${BLANKS}(?:([\\]}])|${MEMBER}${ENDING})(?:${BLANKS},)?${BLANKS}`, 'y');
/** A string; a colon; blanks that mean nothing; and blanks between two words, as in a comment. */
const SPACING = new RegExp(
  String.raw`(${STRING})|(:)${BLANKS}|^[ \t\r\n]+|[ \t\r\n]+(?=[,:\]}]|$)|([ \t\r\n]+)`,
  'g',
);
const MAX_INDENT = 40;

/** Any JSON values, indented. One of any size can be read from the middle, given the depth. */
export const INDENTED_JSON: Format = {
  start: 0,
  *rows(text, isEnd, depth): Generator<ScannedRow> {
    for (let at = 0; at < text.length;) {
      LINE.lastIndex = at;
      const [line, closer, openString, opener] = LINE.exec(text)!;
      at += line.length;
      if (openString || (at === text.length && !isEnd)) return;
      if (closer) depth = Math.max(0, depth - 1);
      const indent = Math.min(depth, MAX_INDENT);
      if (opener) depth++;
      yield { end: at, depth, cells: () => ['  '.repeat(indent) + evenlySpaced(line)] };
    }
  },
};

function evenlySpaced(line: string): string {
  return line.replace(
    SPACING,
    (_, string?: string, colon?: string, gap?: string) => string ?? (colon ? ': ' : gap ? ' ' : ''),
  );
}

/** JSON Lines of records. A page has the columns of its own rows. */
export const RECORDS: Format = {
  start: 0,
  *rows(text, isEnd): Generator<ScannedRow> {
    for (let at = 0; at < text.length;) {
      const end = text.indexOf('\n', at) + 1 || (isEnd ? text.length : 0);
      if (end === 0) return;
      const line = text.slice(at, (at = end));
      yield { end, cells: /\S/.test(line) ? () => [line] : undefined };
    }
  },
  table(rows, decode): PageTable | undefined {
    const lines = rows.map(([line]) => decode(line!));
    if (!lines.every(isRecord)) return undefined;
    const records = lines.map(membersOf);
    const columns = [...new Set(records.flatMap((record) => [...record.keys()]))];
    const cellOf = (json: string | undefined): string | null =>
      json?.startsWith('"') ? unquoted(json.trim()) : (json ?? null);
    return { columns, rows: records.map((each) => columns.map((name) => cellOf(each.get(name)))) };
  },
};

export function isRecord(line: string): boolean {
  try {
    JSON.parse(line);
    return line.trimStart().startsWith('{');
  } catch {
    return false;
  }
}
