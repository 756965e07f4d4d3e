import { eastAsianWidth } from 'get-east-asian-width';

/** The number of terminal columns that a text takes. */
export function widthOf(text: string): number {
  if (/^[ -~]*$/.test(text)) return text.length;
  let width = 0;
  for (const character of text.replace(/[\p{Mn}\p{Me}\p{Cf}]/gu, '')) {
    width += eastAsianWidth(character.codePointAt(0)!);
  }
  return width;
}

/** The text if it fits, and otherwise as much as does with `mark` at its end. */
export function clip(text: string, width: number, mark = '…'): string {
  if (widthOf(text) <= width) return text;
  let [kept, room] = ['', width - widthOf(mark)];
  if (room < 0) return '';
  for (const character of text) {
    if ((room -= widthOf(character)) < 0) break;
    kept += character;
  }
  return kept + mark;
}

export function pad(text: string, width: number, side: 'start' | 'end' = 'end'): string {
  const blanks = ' '.repeat(Math.max(0, width - widthOf(text)));
  return side === 'end' ? text + blanks : blanks + text;
}

export function widest(texts: readonly string[]): number {
  return texts.reduce((max, text) => Math.max(max, widthOf(text)), 0);
}
