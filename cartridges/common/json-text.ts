/* Reads and writes JSON as text. A parsed value rounds long numbers and moves names such as "2024". */

/**
 * Blanks after the JSON of a cell such as "1.200", whose point may mark thousands. They mean nothing
 * to other readers of JSON, and unlike meta they last through maps, batches and `--resume`.
 */
export const AMBIGUOUS = '  ';
export const AMBIGUOUS_END = `"${AMBIGUOUS}`;
const AMBIGUOUS_CELL = new RegExp(`^"[^".]*\\.[^"]*${AMBIGUOUS_END}$`);
const [BLANK, QUOTE, BACKSLASH, FIRST_SURROGATE] = [32, 34, 92, 0xd800];
/** Up to this length, a loop is faster than a regular expression. */
const SHORT_TEXT = 12;
// eslint-disable-next-line no-control-regex -- JSON escapes these
const NEEDS_ESCAPES = /["\\\0-\x1f\ud800-\udfff]/;

/** The JSON of a string, without the quotes around it. */
export function escaped(text: string): string {
  return mayNeedEscapes(text) ? JSON.stringify(text).slice(1, -1) : text;
}

function mayNeedEscapes(text: string): boolean {
  if (text.length > SHORT_TEXT) return NEEDS_ESCAPES.test(text);
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code < BLANK || code === QUOTE || code === BACKSLASH || code >= FIRST_SURROGATE)
      return true;
  }
  return false;
}

/** An object from the JSON of its members. */
export function objectJson(members: Iterable<readonly [string, string]>): string {
  let text = '';
  for (const [name, json] of members) text += `${text ? ',' : ''}"${escaped(name)}":${json}`;
  return `{${text}}`;
}

/** The JSON of each member of a valid object, or of each element of an array under its index. */
export function membersOf(text: string): Map<string, string> {
  const members = new Map<string, string>();
  let name: string | undefined;
  let isArray = false;
  for (let at = 0, depth = 0, start = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') {
      const end = closingQuote(text, at);
      name ??= unquoted(text.slice(at, end + 1));
      at = end;
    } else if (character === '{' || character === '[') {
      if (depth++ === 0 && character === '[') [isArray, name, start] = [true, '0', at + 1];
    } else if (depth > 1) {
      if (character === '}' || character === ']') depth--;
    } else if (character === ':') {
      start = at + 1;
    } else if (
      name !== undefined &&
      (character === ',' || character === '}' || character === ']')
    ) {
      // Between tokens a line break means nothing, but it would split a record in JSON Lines.
      let json = text.slice(start, at).trim();
      if (text[at - 1] === ' ' && AMBIGUOUS_CELL.test(text.slice(start, at))) json += AMBIGUOUS;
      if (json === '') break;
      members.set(name, json.includes('\n') ? json.replace(/\r?\n[ \t]*/g, '') : json);
      name = isArray ? String(members.size) : undefined;
      start = at + 1;
    }
  }
  return members;
}

export function closingQuote(text: string, opening: number): number {
  for (let at = opening; ;) {
    let before = (at = text.indexOf('"', at + 1));
    while (text.charCodeAt(before - 1) === BACKSLASH) before--;
    if ((at - before) % 2 === 0) return at;
  }
}

export function unquoted(json: string): string {
  return json.includes('\\') ? (JSON.parse(json) as string) : json.slice(1, -1);
}
