import { isUtf8Locale } from '../symbols.js';
import { pad, widest } from '../width.js';
import { type DiagramElement, type DiagramVertex, verticesOf } from './elements.js';
import { EdgeLanes } from './lanes.js';

/** With more lanes than this, none are drawn: they would be unreadable, and the names suffice. */
const MAX_LANES = 16;
const FRAMES = { map: '╔═╗║╚╝', chain: '┌─┐│└┘' };
const IN_ASCII = { '|': '│║', '-': '─', '=': '═', '*': '●', o: '○', '@': '◎' };

interface TextRow {
  readonly text: string;
  readonly vertex?: DiagramVertex;
}

/** A row for each step, in boxes, beside lines that show what flows where. */
export function drawText(elements: readonly DiagramElement[]): string[] {
  const art = isUtf8Locale() ? (lines: string): string => lines : inAscii;

  function rowsOf(element: DiagramElement): TextRow[] {
    if (!('elements' in element)) return [{ text: element.line, vertex: element }];
    const [topLeft, level, topRight, side, bottomLeft, bottomRight] = art(FRAMES[element.kind]);
    const inside = element.elements.flatMap(rowsOf);
    const width = Math.max(widest(inside.map(({ text }) => text)), element.label.length + 2);
    const top = `${level} ${element.label} `.padEnd(width + 2, level);
    return [
      { text: topLeft + top + topRight },
      ...inside.map((row) => ({ ...row, text: `${side} ${pad(row.text, width)} ${side}` })),
      { text: bottomLeft + level!.repeat(width + 2) + bottomRight },
    ];
  }

  const rows = elements.flatMap(rowsOf);
  const lanes = new EdgeLanes(verticesOf(elements));
  const left: string[] = [];
  for (const { vertex } of rows) {
    left.push(vertex ? lanes.through(vertex) : lanes.passing());
    if (lanes.width > MAX_LANES) return rows.map(({ text }) => text);
  }
  return rows.map(({ text }, at) => `${art(left[at]!.padEnd(2 * lanes.width))} ${text}`);
}

function inAscii(lines: string): string {
  const forms = Object.entries(IN_ASCII);
  return lines.replace(/\S/g, (each) => forms.find(([, from]) => from.includes(each))?.[0] ?? '+');
}
