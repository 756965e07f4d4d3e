import { escapeControls } from '../events/escape.js';
import { pad, widest } from './width.js';

/** Rows with their columns lined up. Columns from `figuresFrom` on are right-aligned. */
export function table(rows: readonly (readonly string[])[], figuresFrom = Infinity): string[] {
  const cells = rows.map((row) => row.map(escapeControls));
  const widths = cells[0]?.map((_, at) => widest(cells.map((row) => row[at] ?? ''))) ?? [];
  return cells.map((row) =>
    row
      .map((cell, at) => pad(cell, widths[at] ?? 0, at < figuresFrom ? 'end' : 'start'))
      .join('  ')
      .trimEnd(),
  );
}
