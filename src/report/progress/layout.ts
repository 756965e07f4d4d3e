import { escapeControls } from '../../events/escape.js';
import type { Paint, Style } from '../colors.js';
import type { Symbols } from '../symbols.js';
import { clip, pad, widest } from '../width.js';
import type { ProgressRow } from './rows.js';

const LOOKS: Record<
  ProgressRow['state'],
  readonly [mark: keyof Symbols, style: Style, word?: string]
> = {
  feed: ['arrow', 'cyan'],
  ended: ['done', 'green'],
  waiting: ['dot', 'dim'],
  running: ['running', 'cyan'],
  done: ['done', 'green'],
  skipped: ['dot', 'dim'],
  failed: ['failed', 'red'],
  'failed (tolerated)': ['tolerated', 'yellow', 'tolerated'],
  'not run': ['dot', 'dim'],
  cancelled: ['stopped', 'yellow'],
  aborted: ['stopped', 'yellow'],
};

const COLUMNS = ['name', 'state', 'bar', 'count', 'rate', 'left', 'remarks'] as const;
type ProgressColumn = (typeof COLUMNS)[number];

/** The columns to shrink in a narrow window, in order, each with its minimum width. */
const CUTS: readonly (readonly [ProgressColumn, number])[] = [
  ['name', 24],
  ['bar', 10],
  ['state', 0],
  ['name', 14],
  ['bar', 0],
  ['rate', 0],
  ['left', 0],
  ['remarks', 12],
  ['remarks', 0],
  ['name', 4],
  ['count', 0],
];
const BAR_WIDTH = 24;
const GAP = '  ';

/** Rows as lines of at most `width` cells, with their columns lined up. */
export function layOut(
  rows: readonly ProgressRow[],
  width: number,
  marks: Symbols,
  paint: Paint,
): string[] {
  const texts = rows.map((row) => ({
    ...row,
    name: escapeControls(row.name),
    state: LOOKS[row.state][2] ?? row.state,
    bar: row.fraction === undefined ? '' : ' '.repeat(BAR_WIDTH),
  }));
  const widths = new Map(COLUMNS.map((key) => [key, widest(texts.map((text) => text[key]))]));
  const shown = (): ProgressColumn[] => COLUMNS.filter((key) => widths.get(key)! > 0);
  const excess = (): number =>
    shown().reduce((sum, key) => sum + widths.get(key)! + GAP.length, 0) - width;
  for (const [key, least] of CUTS) {
    const now = widths.get(key)!;
    if (excess() > 0) widths.set(key, least && Math.min(now, Math.max(least, now - excess())));
  }
  if (excess() > 0) return [];

  return rows.map(({ state, fraction }, at) => {
    const [mark, style] = LOOKS[state];
    const styles: Partial<Record<ProgressColumn, Style>> = {
      state: style,
      rate: 'dim',
      remarks: 'yellow',
    };
    const cells = shown().map((key) => {
      const room = widths.get(key)!;
      if (key === 'bar' && fraction !== undefined) {
        const full = Math.floor(fraction * room);
        return (
          paint(style, marks.full.repeat(full)) + paint('dim', marks.empty.repeat(room - full))
        );
      }
      const text = clip(texts[at]![key], room, marks.more);
      const side = key === 'count' || key === 'rate' || key === 'left' ? 'start' : 'end';
      return paint(text ? styles[key] : undefined, pad(text, room, side));
    });
    return `${paint(style, marks[mark].at(-1)!)} ${cells.join(GAP)}`.trimEnd();
  });
}
