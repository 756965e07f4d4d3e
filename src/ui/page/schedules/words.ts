/* A list of arguments as one line to type. Quotes keep a word together, and nothing else is special. */

const WORD = /(?:[^\s'"]|'[^']*'|"[^"]*")+/g;

export function joinWords(words: readonly string[]): string {
  return words
    .map((word) => (/^[^\s'"]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`))
    .join(' ');
}

/** Undefined if a quote is not closed. */
export function splitWords(line: string): string[] | undefined {
  if (line.replace(WORD, '').trim() !== '') return undefined;
  return (line.match(WORD) ?? []).map((word) => word.replace(/'([^']*)'|"([^"]*)"/g, '$1$2'));
}
