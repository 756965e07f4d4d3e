import type { Scanner } from './scanner.js';

const TOKEN = /"(?:[^"\\\r\n]|\\.){0,10000}"?|[\w-]+>?|[^]/uy;
const NAME = /[A-Za-z_][\w-]{0,255}[ \t]*/.source;
const SOURCES = /\((?:[^()"\r\n]|"[^"\r\n]{0,200}"){0,200}\)[ \t]*/.source;
const POLICY = /(?:\{[^{}\r\n]{0,200}\}[ \t]*)?/.source;
const ARROW = /-{1,9}>[ \t]*/.source;
/** The start of a header, or a wiring up to its second arrow. Neither is the rest of a statement. */
const SURE_START = new RegExp(
  `(?:\\[[ \\t]*)?(?:(?:${NAME}|${SOURCES})${ARROW}${NAME}${POLICY}${ARROW}|${NAME}(?:cap:|machine[ \\t]+"))`,
  'y',
);

/**
 * Takes the tokens of a statement that cannot be parsed. The notation has no mark for a statement's
 * end, so it is taken to end with its line or its brackets, unless the tokens there say otherwise.
 */
export function skipStatement(scanner: Scanner): void {
  let depth = 0;
  for (;;) {
    const last = scanner.match(TOKEN)!.at(-1)!;
    if ('({'.includes(last)) depth++;
    else if (')}'.includes(last)) depth = Math.max(0, depth - 1);
    // No arrow is inside parentheses, so these were never closed.
    else if (last === '>') depth = 0;
    if (scanner.ended) return;
    const isAtBracket = scanner.sees('[');
    if (!isAtBracket && !scanner.startsLine) continue;
    const goesOn = depth > 0 || '>,=['.includes(last) || scanner.peek(/[-=>,{)\]}"]/y);
    if (!goesOn && (scanner.startsLine || last === ']')) return;
    if (last !== '[' && scanner.peek(SURE_START)) return;
  }
}
