import type { SourceText, Span } from '../events/failure.js';
import { parseMachine } from './parse.js';
import type { Statement } from './syntax.js';

const INDENT = '  ';
const LINE_END = /\r\n?|\n/g;

/** A line of the result. `start` and `end` are where its tokens or its comment stood in the source. */
interface Line {
  readonly indent: number;
  text: string;
  readonly start: number;
  end: number;
  /** A comment that follows the tokens. */
  comment?: string;
}

/**
 * Lays a machine out. Only blanks, the length of arrows and the brackets around statements change,
 * so the plan cannot. Throws if the text has a syntax error.
 */
export function formatMachine(source: SourceText): string {
  const { statements, tokens, comments } = parseMachine(source);
  let next = 0;
  const code = statements.flatMap((statement) => {
    const first = next;
    while (next < tokens.length && tokens[next]!.end <= statement.at.end) next++;
    return linesOf(statement, tokens.slice(first, next));
  });
  const lines = withComments(code, comments, source.text);
  const lineEnd = /^[^\n]*\r\n/.test(source.text) ? '\r\n' : '\n';
  return render(lines, source.text).join(lineEnd) + lineEnd;
}

const textOf = ({ source, start, end }: Span): string => source.text.slice(start, end);
const opens = (token: string): boolean => /^[([{]$/.test(token);
const closes = (token: string): boolean => /^[)\]}]$/.test(token);

function linesOf(statement: Statement, all: readonly Span[]): Line[] {
  const tokens = textOf(all[0]!) === '[' ? all.slice(1, -1) : all;
  const spread = spreadLists(tokens);
  const policyStart = statement.kind === 'wiring' ? statement.writtenPolicy?.at.start : undefined;
  const lines: Line[] = [];
  /** For each list that is open, whether it has a line for each item. */
  const open: boolean[] = [];
  let before = '';
  for (const token of tokens) {
    const text = textOf(token).replace(/^-+>$/, '->');
    const breaks = closes(text) ? open.pop() : (opens(before) || before === ',') && open.at(-1);
    const line = lines.at(-1);
    if (line === undefined || breaks) {
      const indent = open.filter(Boolean).length;
      lines.push({ indent, text, start: token.start, end: token.end });
    } else {
      const isJoined =
        opens(before) || before === '=' || /^[)\]},:=]$/.test(text) || token.start === policyStart;
      line.text += isJoined ? text : ` ${text}`;
      line.end = token.end;
    }
    if (opens(text)) open.push(spread.has(token));
    before = text;
  }
  return lines;
}

/** The opening brackets of the lists that have items, and are written on more than one line. */
function spreadLists(tokens: readonly Span[]): Set<Span> {
  const spread = new Set<Span>();
  const open: { token: Span; hasBreak: boolean }[] = [];
  tokens.forEach((token, at) => {
    const [text, previous, list] = [textOf(token), tokens[at - 1], open.at(-1)];
    if (list) list.hasBreak ||= /[\r\n]/.test(token.source.text.slice(previous!.end, token.start));
    if (opens(text)) open.push({ token, hasBreak: false });
    if (!closes(text) || !open.pop()!.hasBreak || list!.token === previous) return;
    spread.add(list!.token);
    if (open.length > 0) open.at(-1)!.hasBreak = true;
  });
  return spread;
}

/** A comment stays after the token that it followed if that ends a line. Otherwise it goes above. */
function withComments(code: readonly Line[], comments: readonly Span[], source: string): Line[] {
  const lines: Line[] = [];
  let next = 0;
  const place = (line: Line | undefined): void => {
    for (; next < comments.length && comments[next]!.start < (line?.end ?? Infinity); next++) {
      const { start, end } = comments[next]!;
      const text = source.slice(start, end).trimEnd();
      const last = lines.at(-1);
      if (last && /^[ \t\]]*$/.test(source.slice(last.end, start))) {
        Object.assign(last, { comment: text, end });
        continue;
      }
      const indent = line ? line.indent + Number(closes(line.text[0]!)) : 0;
      const isInside = line !== undefined && start > line.start;
      const span = isInside ? { start: line.start, end: line.start } : { start, end };
      lines.push({ indent, text, ...span });
    }
  };
  for (const line of code) {
    place(line);
    lines.push(line);
  }
  place(undefined);
  return lines;
}

/** Keeps one empty line where there were any, and lines up the comments of neighbouring lines. */
function render(lines: readonly Line[], source: string): string[] {
  const rendered: string[] = [];
  let commented: [code: string, comment: string][] = [];
  const align = (): void => {
    const width = commented.reduce((widest, [code]) => Math.max(widest, code.length), 0);
    for (const [code, comment] of commented) rendered.push(`${code.padEnd(width)}  ${comment}`);
    commented = [];
  };
  lines.forEach(({ indent, text, start, comment }, at) => {
    const gap = source.slice(lines[at - 1]?.end ?? start, start);
    const followsEmptyLine = /\n[ \t]*\n/.test(gap.replace(LINE_END, '\n'));
    if (followsEmptyLine || comment === undefined) align();
    if (followsEmptyLine) rendered.push('');
    const code = INDENT.repeat(indent) + text;
    if (comment === undefined) rendered.push(code);
    else commented.push([code, comment]);
  });
  align();
  return rendered;
}
