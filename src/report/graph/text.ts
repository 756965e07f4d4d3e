import { isUtf8Locale } from '../symbols.js';
import { pad, widest } from '../width.js';
import { type Part, type Vertex, verticesOf } from './parts.js';
import { Rails } from './rails.js';

/** More lines than this side by side cannot be followed. The names say the same. */
const MAX_LANES = 16;
const FRAMES = { map: '╔═╗║╚╝', chain: '┌─┐│└┘' };
const IN_ASCII = { '|': '│║', '-': '─', '=': '═', '*': '●', o: '○', '@': '◎' };

interface Row {
  readonly text: string;
  readonly vertex?: Vertex;
}

/** A row for each step, in boxes, beside lines that show what flows where. */
export function drawText(parts: readonly Part[]): string[] {
  const art = isUtf8Locale() ? (lines: string): string => lines : inAscii;

  function rowsOf(part: Part): Row[] {
    if (!('parts' in part)) return [{ text: part.line, vertex: part }];
    const [topLeft, level, topRight, side, bottomLeft, bottomRight] = art(FRAMES[part.kind]);
    const inside = part.parts.flatMap(rowsOf);
    const width = Math.max(widest(inside.map(({ text }) => text)), part.label.length + 2);
    const top = `${level} ${part.label} `.padEnd(width + 2, level);
    return [
      { text: topLeft + top + topRight },
      ...inside.map((row) => ({ ...row, text: `${side} ${pad(row.text, width)} ${side}` })),
      { text: bottomLeft + level!.repeat(width + 2) + bottomRight },
    ];
  }

  const rows = parts.flatMap(rowsOf);
  const rails = new Rails(verticesOf(parts));
  const left: string[] = [];
  for (const { vertex } of rows) {
    left.push(vertex ? rails.through(vertex) : rails.passing());
    if (rails.width > MAX_LANES) return rows.map(({ text }) => text);
  }
  return rows.map(({ text }, at) => `${art(left[at]!.padEnd(2 * rails.width))} ${text}`);
}

function inAscii(lines: string): string {
  const forms = Object.entries(IN_ASCII);
  return lines.replace(/\S/g, (each) => forms.find(([, from]) => from.includes(each))?.[0] ?? '+');
}
