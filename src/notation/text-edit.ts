import type { Span } from '../events/failure.js';
import type { MachineSyntax } from './syntax.js';

/* Changes to a machine's tokens that leave its comments, and the other blanks, as they are. */

/** Puts `text` in place of a stretch. The changes of one edit all have offsets into the old text. */
export interface TextChange {
  readonly start: number;
  readonly end: number;
  readonly text: string;
}

/** The sources, the targets or the policy of a wiring. `at` has the brackets, if there are any. */
export interface WrittenList {
  readonly at: Span;
  readonly items: readonly Span[];
}

/** In order, with those that touch joined, and a blank wherever two words would run together. */
export function tidied(text: string, changes: readonly TextChange[]): TextChange[] {
  const joined: TextChange[] = [];
  const real = changes.filter((change) => change.text !== text.slice(change.start, change.end));
  for (const change of real.sort((a, b) => a.start - b.start || a.end - b.end)) {
    const last = joined.at(-1);
    if (!last || last.end < change.start) joined.push(change);
    else joined.splice(-1, 1, { ...last, end: change.end, text: last.text + change.text });
  }
  const gap = (left = '', right = ''): string => (/^(\w\w|-[\w-])$/.test(left + right) ? ' ' : '');
  return joined.map(({ start, end, text: put }) => {
    const [before, after] = [text[start - 1], text[end]];
    const spaced = put && gap(before, put[0]) + put;
    return { start, end, text: spaced + gap(put.at(-1) ?? before, after) };
  });
}

export const spanText = ({ source, start, end }: Span): string => source.text.slice(start, end);
export const insert = (at: number, text: string): TextChange => ({ start: at, end: at, text });

export function lineEndOf(text: string): string {
  return /\r\n?|\n/.exec(text)?.[0] ?? '\n';
}

/** The blanks before an offset, or undefined if its line has more than blanks there. */
export function indentAt(text: string, offset: number): string | undefined {
  const start = offset - blanksBefore(text, offset);
  return /^[\r\n\ufeff]?$/.test(text[start - 1] ?? '') ? text.slice(start, offset) : undefined;
}

/** Where the line ends, if it has only blanks or a comment from this offset on. */
export function endOfLineAfter(text: string, offset: number): number | undefined {
  const rest = matchAt(/[ \t]*(?:#[^\r\n]*)?(?![^\r\n])/y, text, offset);
  return rest === undefined ? undefined : offset + rest.length;
}

export function tokensIn({ tokens }: MachineSyntax, { start, end }: Span): Span[] {
  return tokens.filter((token) => token.start >= start && token.end <= end);
}

/** Replaces a span. Comments inside it come after the new text. */
export function replace({ source, comments }: MachineSyntax, at: Span, text: string): TextChange {
  const inside = comments.filter(({ start }) => start > at.start && start < at.end);
  const kept = inside.map((comment) => ` ${spanText(comment)}${lineEndOf(source.text)}`);
  return { start: at.start, end: at.end, text: text + kept.join('') };
}

/** Removes tokens, with the blanks that only set them apart, and any line that they leave empty. */
export function erase(syntax: MachineSyntax, tokens: readonly Span[]): TextChange[] {
  const { text } = syntax.source;
  const endsInComment = matchAt(/[ \t]*#/y, text, tokens.at(-1)?.end ?? 0) !== undefined;
  // A comment at the end of a line must not move up to another.
  const blanks = endsInComment ? /^[ \t]*$/ : /^\s*$/;
  const runs: [start: number, end: number][] = [];
  for (const { start, end } of tokens) {
    const last = runs.at(-1);
    if (last && blanks.test(text.slice(last[1], start))) last[1] = end;
    else runs.push([start, end]);
  }
  return runs.map(([start, end]) => {
    const [before, after] = [blanksBefore(text, start), matchAt(/[ \t]*/y, text, end)!.length];
    const lineEnd = matchAt(/\r\n?|\n|$/y, text, end + after);
    const startsLine = indentAt(text, start) !== undefined;
    if (lineEnd !== undefined && startsLine)
      return { start: start - before, end: end + after + lineEnd.length, text: '' };
    if (lineEnd !== undefined) return { start: start - before, end, text: '' };
    const isApart = startsLine || before > 0 || '({'.includes(text[start - 1]!);
    return { start, end: isApart ? end + after : end, text: '' };
  });
}

/** Adds an item after the others, on a line of its own if the last of them has one. */
export function addItem({ at, items }: WrittenList, item: string, isFirst = false): TextChange[] {
  const { text } = at.source;
  const last = items.at(-1);
  if (last === undefined)
    return [
      spanText(at) === '()' && isName(item)
        ? { ...span(at), text: item }
        : insert(at.start + 1, item),
    ];
  const neighbour = isFirst ? items[0]! : last;
  const isBare = last.end === at.end;
  const indent = isBare ? undefined : indentAt(text, neighbour.start);
  const gap = indent === undefined ? ' ' : lineEndOf(text) + indent;
  const end = indent === undefined ? last.end : (endOfLineAfter(text, last.end) ?? last.end);
  const added = isFirst
    ? [insert(neighbour.start, `${item},${gap}`)]
    : [insert(last.end, ','), insert(end, gap + item)];
  return isBare ? [insert(at.start, '('), ...added, insert(at.end, ')')] : added;
}

/** Removes items with their commas, and the brackets too if they are no longer needed. */
export function removeItems(
  syntax: MachineSyntax,
  { at, items }: WrittenList,
  removed: readonly Span[],
): TextChange[] {
  if (removed.length === 0) return [];
  if (items[0]!.start === at.start) return [{ ...span(at), text: '()' }];
  const tokens = tokensIn(syntax, at);
  const kept = items.filter((item) => !removed.includes(item));
  if (kept.length === 0 && spanText(tokens[0]!) === '{') return erase(syntax, tokens);
  const [only] = kept;
  if (kept.length === 1 && isName(spanText(only!)) && !/[\r\n]/.test(spanText(at)))
    return [
      { start: at.start, end: only!.start, text: '' },
      { start: only!.end, end: at.end, text: '' },
    ];
  const gone = items.flatMap((item, index) => {
    const isKept = kept.includes(item);
    const losesComma = index < items.length - 1 && (!isKept || item === kept.at(-1));
    const comma = losesComma ? [tokens.find(({ start }) => start >= item.end)!] : [];
    return isKept ? comma : [...tokensIn(syntax, item), ...comma];
  });
  return erase(syntax, gone);
}

export function isName(text: string): boolean {
  return /^[A-Za-z_][\w-]*$/.test(text);
}

const span = ({ start, end }: Span): Pick<Span, 'start' | 'end'> => ({ start, end });

function blanksBefore(text: string, offset: number): number {
  let start = offset;
  while (text[start - 1] === ' ' || text[start - 1] === '\t') start--;
  return offset - start;
}

function matchAt(sticky: RegExp, text: string, offset: number): string | undefined {
  sticky.lastIndex = offset;
  return sticky.exec(text)?.[0];
}
